#include "core/cluster/item_ordinal_map.h"

#include <cmath>

#include "core/attributes/value_key.h"

namespace nearwell {

ItemOrdinalMap::ItemOrdinalMap(std::shared_ptr<const Snapshot> snapshot,
                               std::shared_ptr<const RecordComparison> comparison)
    : snapshot_(std::move(snapshot)), comparison_(std::move(comparison)) {
  for (const SegmentView& view : snapshot_->segments) {
    segment_offsets_.push_back(segment_offsets_.back() + view.segment->size);
  }
}

ItemOrdinalMap ItemOrdinalMap::SelectField(uint32_t field) const {
  return ItemOrdinalMap(nearwell::SelectField(snapshot_, field));
}

double ItemOrdinalMap::GetDisjointDistance() const {
  if (!comparison_) return space().disjoint_distance();
  double sum = 0;
  for (const Clause& clause : comparison_->clauses) {
    sum +=
        clause.weight * std::max(snapshot_->spaces[clause.field]->disjoint_distance(),
                                 clause.missing_distance < kInfinity ? clause.missing_distance : 0);
  }
  return sum;
}

double ItemOrdinalMap::GetDefaultRadius() const {
  if (!comparison_) return space().default_radius();
  const auto has_radius = [&](const Clause& clause) {
    return snapshot_->spaces[clause.field]->default_radius() < kInfinity;
  };
  return std::ranges::all_of(comparison_->clauses, has_radius)
             ? std::nextafter(GetDisjointDistance(), 0.0)
             : kInfinity;
}

StatusOr<PinnedSlice> ItemOrdinalMap::ReadObject(Node node) const {
  IoCounters io;
  return snapshot_->ReadObject(ToItemRef(node), io);
}

StatusOr<std::optional<PinnedSlice>> ItemOrdinalMap::ReadNonBlankObject(Node node,
                                                                        uint32_t field) const {
  const ItemRef item = ToItemRef(node);
  const FieldSegment& data = snapshot_->GetSegment(item).fields[field];
  if (!data.Contains(item.slot)) return std::nullopt;
  IoCounters io;
  ASSIGN_OR_RETURN(PinnedSlice object, data.ReadObject(item.slot, io));
  if (snapshot_->spaces[field]->IsBlank(object.bytes())) return std::nullopt;
  return object;
}

StatusOr<ContentHash> ItemOrdinalMap::HashContent(Node node) const {
  if (!comparison_) {
    ASSIGN_OR_RETURN(const PinnedSlice object, ReadObject(node));
    return space().HashContent(object.bytes());
  }
  ASSIGN_OR_RETURN(const std::optional<ContentHash> group, HashSameAttributes(node));
  std::vector<ContentHash> hashes = {group.value_or(ContentHash())};
  IoCounters io;
  for (const Clause& clause : comparison_->clauses) {
    ASSIGN_OR_RETURN(const auto object, ReadNonBlankObject(node, clause.field));
    hashes.push_back(object ? snapshot_->spaces[clause.field]->HashContent(object->bytes())
                            : ContentHash());
    if (object || clause.missing_distance == 0) continue;
    // Two items that lack the field are at a distance, so they are no duplicates.
    ASSIGN_OR_RETURN(const PinnedSlice id, snapshot_->ReadId(ToItemRef(node), io));
    hashes.push_back(HashBytes(id.bytes()));
  }
  return HashBytes({reinterpret_cast<const char*>(hashes.data()), std::span(hashes).size_bytes()});
}

StatusOr<std::optional<ContentHash>> ItemOrdinalMap::HashSameAttributes(Node node) const {
  if (comparison_->same.empty()) return ContentHash();
  IoCounters io;
  ASSIGN_OR_RETURN(const PinnedSlice attributes, snapshot_->ReadAttributes(ToItemRef(node), io));
  ByteWriter keys;
  for (const AttributePath& path : comparison_->same) {
    uint32_t value_count = 0;
    ForEachValue(attributes.bytes(), path, [&](const EncodedValue& value) {
      const std::string key = EncodeValueKey(value);
      keys.PutArray(GetType(key) == ValueType::kObject ? value.bytes : GetSortKey(key));
      ++value_count;
    });
    if (value_count == 0) return std::nullopt;
    keys.Put(value_count);
  }
  return HashBytes(keys.Finish());
}

std::vector<Node> ItemOrdinalMap::ListLiveNodes() const {
  std::vector<Node> nodes;
  nodes.reserve(snapshot_->CountItems());
  for (Node node = 0; const SegmentView& view : snapshot_->segments) {
    for (uint32_t slot = 0; slot < view.segment->size; ++slot, ++node) {
      if (view.IsLive(slot)) nodes.push_back(node);
    }
  }
  return nodes;
}

StatusOr<std::vector<Node>> ItemOrdinalMap::FindBlanks(const TaskContext& task) const {
  if (comparison_) return FindIncompleteRecords(task);
  std::vector<Node> blanks;
  for (uint32_t index = 0; const SegmentView& view : snapshot_->segments) {
    ASSIGN_OR_RETURN(const auto slots, snapshot_->FindBlankSlots(index, task));
    for (const uint32_t slot : *slots) {
      if (view.IsLive(slot)) blanks.push_back(segment_offsets_[index] + slot);
    }
    ++index;
  }
  return blanks;
}

StatusOr<std::vector<Node>> ItemOrdinalMap::FindIncompleteRecords(const TaskContext& task) const {
  const std::span<const Clause> clauses = comparison_->clauses;
  // A lack that leaves the item out counts as a lack of every field.
  std::vector<uint16_t> lack_counts(size());
  for (const Clause& clause : clauses) {
    ASSIGN_OR_RETURN(const std::vector<Node> blanks, SelectField(clause.field).FindBlanks(task));
    for (const Node node : blanks)
      lack_counts[node] += clause.missing_distance < kInfinity ? 1 : clauses.size();
  }
  std::vector<Node> incomplete;
  for (const Node node : ListLiveNodes()) {
    if (node % 4096 == 0) RETURN_IF_ERROR(task.Check());
    ASSIGN_OR_RETURN(const std::optional<ContentHash> group, HashSameAttributes(node));
    if (!group || lack_counts[node] >= clauses.size()) incomplete.push_back(node);
  }
  return incomplete;
}

StatusOr<ItemOrdinalMap> ItemOrdinalMap::ExcludeBlanks(const TaskContext& task) const {
  ASSIGN_OR_RETURN(const std::vector<Node> blanks, FindBlanks(task));
  return ExcludeNodes(blanks);
}

ItemOrdinalMap ItemOrdinalMap::ExcludeNodes(std::span<const Node> nodes) const {
  auto filtered = std::make_shared<Snapshot>(*snapshot_);
  Deleter deleter(*filtered);
  for (const Node node : nodes) deleter.Delete(ToItemRef(node));
  return ItemOrdinalMap(std::move(filtered), comparison_);
}

}  // namespace nearwell
