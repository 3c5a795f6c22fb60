#include "core/index/graph/graph_walk.h"

#include <cmath>

namespace nearwell {
namespace {

constexpr auto kNoPriority = static_cast<float>(kInfinity);  // Worse than any other.

}  // namespace

// The cutoff may come from other segments, before this walk has come near the query. It therefore
// goes on at least until its own nearest item has stopped improving.
float GraphWalk::ComputeMaxPriority(const Traversal& traversal) const {
  if (traversal.stop_rule.slack == kInfinity) return kNoPriority;
  const double cutoff = std::max(traversal.context.candidate_set.cutoff(), nearest_distance_);
  return static_cast<float>(Square(traversal.stop_rule.slack * units_.ToPointCutoff(cutoff)));
}

// A filter may reject the whole region around the query. The other index skips that for free.
bool GraphWalk::IsStalled(const Traversal& traversal) const {
  constexpr size_t kMinVisitCount = 8;
  constexpr size_t kMaxVisitsPerOffer = 8;
  return traversal.params.quota != kUnlimited && offered_slots_.size() < traversal.params.k &&
         pending_begin_ > kMinVisitCount + kMaxVisitsPerOffer * offered_slots_.size();
}

float GraphWalk::FillPipeline(const Column& rows) {
  while (pending_end_ - pending_begin_ < kPipelineDepth && queue_.SeekBest()) {
    const auto [priority, slot] = queue_.Pop();
    if (priority > max_priority_) break;
    if (!visited_.Insert(slot)) continue;
    pending_[pending_end_++ % kRingSize] = {priority, slot};
    rows.PrefetchLocation(slot);
  }
  float priority = kNoPriority;
  for (size_t index = pending_begin_; index < pending_end_; ++index)
    priority = std::min(priority, pending_[index % kRingSize].priority);
  return priority;
}

Status GraphWalk::Run(const Traversal& traversal, const Column& rows, uint32_t max_examined) {
  // Under a quota, the other segments get their turn after this many visits.
  constexpr size_t kVisitsPerTurn = 16;
  constexpr size_t kWorkPerVisit = 128;
  constexpr size_t kFirstPrefetchBytes = 256;
  const uint32_t slot_count = traversal.whole_segment.count;
  QueryContext& context = traversal.context;
  if (traversal.node.id == FrontierEntry::kGraphStart) {
    queue_.Clear();
    visited_.Reset(slot_count);
    if (traversal.held_out_slot) visited_.Insert(*traversal.held_out_slot);
    // A traced search treats the excluded items as never stored, so it does not pass through them.
    for (uint32_t slot = 0; traversal.params.trace != nullptr && slot < slot_count; ++slot) {
      if (traversal.whole_segment.Excludes(slot)) visited_.Insert(slot);
    }
    offered_slots_.clear();
    pending_begin_ = pending_end_ = examined_count_ = 0;
    nearest_distance_ = kInfinity;
    max_priority_ = kNoPriority;
    RETURN_IF_ERROR(Start(traversal));
  }

  // No pin outlives this call, because the search may end before the walk resumes.
  std::array<PinnedSlice, kRingSize> pinned_rows;
  size_t pinned_end = pending_begin_;
  for (size_t visit_count = 0; examined_count_ < max_examined; ++visit_count) {
    max_priority_ = ComputeMaxPriority(traversal);
    const float priority = FillPipeline(rows);
    if (priority > max_priority_) {
      const double cutoff = units_.ToPointCutoff(context.candidate_set.cutoff()) * units_.unit();
      if (cutoff <= traversal.stop_rule.max_cutoff) return OkStatus();
      break;
    }
    if (pending_begin_ == pending_end_ || IsStalled(traversal)) break;

    const auto get_distance = [&] {
      return static_cast<float>(units_.ToUpperBound(std::sqrt(priority)));
    };
    if (visit_count == kVisitsPerTurn && traversal.params.quota != kUnlimited) {
      traversal.frontier.Add(
          {get_distance(), 0, traversal.node.segment, FrontierEntry::kGraphResume});
      return OkStatus();
    }
    if (SearchTrace* const trace = traversal.params.trace)
      trace->AddStep(get_distance(), context.candidate_set);
    std::string_view next_bytes;
    for (; pinned_end < std::min(pending_begin_ + 2, pending_end_); ++pinned_end) {
      PinnedSlice& row = pinned_rows[pinned_end % kRingSize];
      const uint32_t slot = pending_[pinned_end % kRingSize].slot;
      if (!rows.GetIfCached(slot, context.stats.io, row)) [[unlikely]] {
        ASSIGN_OR_RETURN(row, rows.Get(slot, context.stats.io));
      }
      Prefetch(next_bytes);
      Prefetch(row.bytes().substr(0, kFirstPrefetchBytes));
      next_bytes = row.bytes().substr(std::min(kFirstPrefetchBytes, row.bytes().size()));
    }
    const size_t index = pending_begin_++ % kRingSize;
    ++context.stats.nodes;
    RETURN_IF_ERROR(
        Visit(traversal, pending_[index].slot, pinned_rows[index].bytes().data(), next_bytes));
    RETURN_IF_ERROR(context.work_counter->CountWork(kWorkPerVisit));
  }
  traversal.scanner.SearchRemainder(traversal.node.segment, offered_slots_);
  return OkStatus();
}

}  // namespace nearwell
