#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace nearwell {

// A subset of a segment's items: a block to scan, or an index node to expand.
struct FrontierEntry {
  // This bit is set in the id of a node. Any other id is a block index.
  static constexpr uint32_t kNode = uint32_t{1} << 31;
  static constexpr uint32_t kRoot = kNode;
  // These stand for a walk of the segment's graph.
  static constexpr uint32_t kGraphStart = UINT32_MAX;
  static constexpr uint32_t kGraphResume = kGraphStart - 1;
  // The priority of an entry that has no distance estimate.
  static constexpr float kUnranked = std::numeric_limits<float>::max();

  // Smaller values are visited first. Where possible, this is an estimated distance in metric
  // units.
  float priority;
  float bound;  // A lower bound on every item's distance, in metric units.
  uint32_t segment;
  uint32_t id;

  bool is_node() const { return (id & kNode) != 0; }
  bool is_graph() const { return id >= kGraphResume; }
};

// The priority queue of a query's unvisited entries. Popping discards entries whose bound exceeds
// `cutoff`.
//
// Most entries are pruned before they are popped, so a heap would waste time ordering them. This is
// a two-level tournament tree instead, in which no branch depends on a priority.
class Frontier {
 public:
  void Clear();

  void Add(const FrontierEntry& entry) { entries_.push_back(entry); }

  // Pops the entry with the smallest priority. Ties are broken by insertion order.
  std::optional<FrontierEntry> PopBest(double cutoff);

  // Removes all entries of `segment`. Call it directly after PopBest().
  void RemoveSegment(uint32_t segment);

  // Returns the next result of PopBest(), unless that entry is pruned or a better one is added. May
  // return null.
  const FrontierEntry* PeekBest() const;
  // Returns the minimum bound of the entries that PopBest() has not removed.
  double GetMinBound() const;

  // Pops entries in insertion order. PopBest() must not be called afterwards.
  std::optional<FrontierEntry> PopNext(double cutoff) {
    for (; next_index_ < entries_.size(); ++next_index_) {
      if (entries_[next_index_].bound <= cutoff && !IsRemoved(next_index_))
        return entries_[next_index_++];
    }
    return std::nullopt;
  }
  // Returns the next result of PopNext(), unless that entry is pruned. May return null.
  const FrontierEntry* PeekNext() const {
    return next_index_ < entries_.size() ? &entries_[next_index_] : nullptr;
  }

 private:
  // The high 32 bits hold the priority and the low 32 the entry's index, so the minimum key is the
  // best entry.
  using Key = uint64_t;
  static constexpr Key kRemoved = UINT64_MAX;
  static constexpr size_t kGroupSize = 32;

  bool IsRemoved(size_t index) const { return index < keyed_count_ && keys_[index] == kRemoved; }
  void AssignNewKeys();
  void Prune(double cutoff);
  void UpdateGroupWinner(size_t group);

  std::vector<FrontierEntry> entries_;
  size_t keyed_count_ = 0;        // The length of the prefix of `entries_` that has keys.
  std::vector<Key> keys_;         // Padded to a multiple of kGroupSize.
  std::vector<Key> winners_;      // The minimum key of each group.
  double last_prune_cutoff_ = 0;  // The cutoff of the last Prune().
  size_t next_index_ = 0;
};

}  // namespace nearwell
