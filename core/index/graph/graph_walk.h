#pragma once

#include <array>
#include <vector>

#include "core/index/graph/bucket_queue.h"
#include "core/search/index.h"
#include "core/space/vector/point_units.h"

namespace nearwell {

// A set of slots that is cleared in time proportional to its size.
class SparseSlotSet {
 public:
  void Reset(uint32_t slot_count) {
    for (const uint32_t slot : members_) words_[slot / 64] = 0;
    members_.clear();
    words_.resize(std::max<size_t>(words_.size(), slot_count / 64 + 1));
  }

  bool Contains(uint32_t slot) const { return (words_[slot / 64] >> slot % 64 & 1) != 0; }

  // Returns whether `slot` is new.
  bool Insert(uint32_t slot) {
    if (Contains(slot)) return false;
    words_[slot / 64] |= uint64_t{1} << slot % 64;
    members_.push_back(slot);
    return true;
  }

 private:
  std::vector<uint64_t> words_;
  std::vector<uint32_t> members_;
};

// A best-first search of one segment's graph. A subclass scores the neighbours of each node.
//
// The order of visits does not depend on the quota. Under a target recall, the walk ends when its
// best priority exceeds the cutoff times the segment's slack. A walk that grows as costly as an
// exact search, runs out of nodes, or spends a quota on excluded items, hands the rest of the
// segment to one.
class GraphWalk : public IndexCursor {
 public:
  // Starts or resumes the walk. `rows` has a row for each slot, which begins with the slots of its
  // neighbours. The walk examines about `max_examined` items at most.
  Status Run(const Traversal& traversal, const Column& rows, uint32_t max_examined);

 protected:
  // Enqueues the entry points, and sets `units_`.
  virtual Status Start(const Traversal& traversal) = 0;
  // Enqueues the neighbours of `slot`, whose row is `row`. It should prefetch `next_bytes` in parts
  // between its steps, since the processor stalls if it is asked for too many lines at once.
  virtual Status Visit(const Traversal& traversal, uint32_t slot, const char* row,
                       std::string_view next_bytes) = 0;

  // Charges the quota for `count` items, or fails if it does not cover them.
  Status ConsumeQuota(const Traversal& traversal, uint32_t count) {
    Stats& stats = traversal.context.stats;
    if (count > traversal.params.quota - stats.examined) return QuotaExhaustedError();
    stats.examined += count;
    examined_count_ += count;
    return OkStatus();
  }

  // Offers `candidate` unless it is excluded. Each slot must be given at most once.
  void Offer(const Traversal& traversal, const Candidate& candidate) {
    nearest_distance_ = std::min(nearest_distance_, candidate.upper);
    if (traversal.whole_segment.Excludes(candidate.item.slot)) return;
    offered_slots_.push_back(candidate.item.slot);
    traversal.context.candidate_set.Offer(candidate);
  }

  // A priority is an estimated distance, in the point units of `units_`, and squared.
  PointUnits units_;
  float max_priority_ = 0;  // No node beyond this needs to be enqueued.
  BucketQueue queue_;
  SparseSlotSet visited_;

 private:
  // A visit is a pipeline of three stages, each of which waits for memory. While one node is
  // scored, the row of the second is fetched, and that of the third is located.
  static constexpr size_t kPipelineDepth = 3;
  static constexpr size_t kRingSize = 4;

  float ComputeMaxPriority(const Traversal& traversal) const;
  bool IsStalled(const Traversal& traversal) const;
  // Moves nodes from the queue to `pending_`, and returns the best priority there.
  float FillPipeline(const Column& rows);

  // A ring of the nodes that have left the queue but have not been visited.
  std::array<BucketQueue::Entry, kRingSize> pending_{};
  size_t pending_begin_ = 0;
  size_t pending_end_ = 0;
  uint32_t examined_count_ = 0;
  double nearest_distance_ = 0;
  std::vector<uint32_t> offered_slots_;
};

}  // namespace nearwell
