#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/cluster/record_comparison.h"
#include "core/search/segment.h"

namespace nearwell {

// An item's ordinal in an ItemOrdinalMap.
using Node = uint32_t;
inline constexpr Node kNoNode = UINT32_MAX;

// Numbers a snapshot's slots consecutively across segments, so that arrays can be indexed by item.
class ItemOrdinalMap {
 public:
  // Items are compared by the snapshot's selected field, unless `comparison` is given.
  explicit ItemOrdinalMap(std::shared_ptr<const Snapshot> snapshot,
                          std::shared_ptr<const RecordComparison> comparison = nullptr);

  // Returns a map with the same ordinals, whose items are compared by `field` alone.
  ItemOrdinalMap SelectField(uint32_t field) const;
  ItemOrdinalMap WithComparison(std::shared_ptr<const RecordComparison> comparison) const {
    return ItemOrdinalMap(snapshot_, std::move(comparison));
  }
  const RecordComparison* comparison() const { return comparison_.get(); }
  // These are as in Space. For a comparison, they bound the distance of any related pair.
  double GetDisjointDistance() const;
  double GetDefaultRadius() const;

  const Snapshot& snapshot() const { return *snapshot_; }
  const Space& space() const { return snapshot_->space(); }
  // Returns the number of nodes, including those of deleted items.
  Node size() const { return segment_offsets_.back(); }

  Node ToNode(ItemRef item) const { return segment_offsets_[item.segment] + item.slot; }
  ItemRef ToItemRef(Node node) const {
    const auto start = std::ranges::upper_bound(segment_offsets_, node) - 1;
    return {static_cast<uint32_t>(start - segment_offsets_.begin()), node - *start};
  }
  bool IsLive(Node node) const {
    const ItemRef item = ToItemRef(node);
    return snapshot_->segments[item.segment].IsLive(item.slot);
  }
  StatusOr<PinnedSlice> ReadObject(Node node) const;
  // Returns nullopt if the item lacks `field` or has a blank object.
  StatusOr<std::optional<PinnedSlice>> ReadNonBlankObject(Node node, uint32_t field) const;
  // Returns equal hashes for items that the comparison cannot distinguish.
  StatusOr<ContentHash> HashContent(Node node) const;
  // Hashes the attributes of RecordComparison::same. Returns nullopt if the item lacks any.
  StatusOr<std::optional<ContentHash>> HashSameAttributes(Node node) const;

  // Returns the live nodes in ascending order, in which an index has placed similar items together.
  std::vector<Node> ListLiveNodes() const;
  // Returns the live items that can be in no pair, for lack of an object or an attribute.
  StatusOr<std::vector<Node>> FindBlanks(const TaskContext& task) const;
  StatusOr<ItemOrdinalMap> ExcludeBlanks(const TaskContext& task) const;
  // Returns a map with the same ordinals, in which `nodes` are deleted.
  ItemOrdinalMap ExcludeNodes(std::span<const Node> nodes) const;

 private:
  StatusOr<std::vector<Node>> FindIncompleteRecords(const TaskContext& task) const;

  std::shared_ptr<const Snapshot> snapshot_;
  std::shared_ptr<const RecordComparison> comparison_;
  std::vector<Node> segment_offsets_ = {0};  // The first node of each segment, followed by size().
};

}  // namespace nearwell
