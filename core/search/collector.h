#pragma once

#include <string>
#include <vector>

#include "core/search/query.h"
#include "core/search/segment.h"

namespace nearwell {

// Converts one query's candidate set into hits. Bounds only prune: membership and order are decided
// here, by exact distances. An instance can be reused for further queries.
class Collector {
 public:
  // Resets the collector for `query`, which is at `query_index` in its batch. The arguments must
  // stay valid until Finish().
  void Start(const Snapshot& snapshot, std::string_view query, uint32_t query_index,
             SearchParams params);

  // Makes the cutoff depend on k alone, as a slack requires. Call it directly after Start().
  void IgnoreRadiusUntilFinish();

  QueryContext& context() { return context_; }

  // Returns the first eligible item. Earlier items are excluded by SearchParams::after.
  ItemRef first_item() const { return first_item_; }
  // Returns a field slot of `segment` before which no item is eligible.
  uint32_t GetFirstSlot(uint32_t segment) const {
    return segment == first_item_.segment ? first_field_slot_ : 0;
  }
  // Returns the number of buffered candidates and hits.
  size_t size() const { return context_.candidate_set.size() + hits_.size(); }

  // Call between blocks. Limits the candidates that accumulate because of ties and loose bounds.
  Status CompactCandidates() {
    if (context_.candidate_set.size() < compaction_threshold_) return OkStatus();
    return context_.candidate_set.GetRemainingCandidates().size() < compaction_threshold_ / 2
               ? OkStatus()
               : RerankCandidates();
  }

  // Records that items at distance `bound` or more, in metric units, may not have been examined.
  void SetUnvisitedBound(double bound) { unvisited_bound_ = std::min(unvisited_bound_, bound); }

  // Computes the candidates' exact distances and merges them into `hits_`. Unless
  // SearchParams::after is set, sorts `hits_` and truncates it to k.
  Status RerankCandidates();
  // Adds the hits and counters of another thread's search of other blocks.
  void Merge(const Answer& partial_answer);

  // Estimates the distance of the k-th hit from the middles of the candidates' bounds, in reported
  // units. Returns infinity if there are fewer than k candidates and hits.
  double EstimateKthDistance() const { return FromMetric(EstimateKthMetricDistance()); }

  // These let a caller rerank for several collectors at once. The first removes the candidates that
  // the estimated k-th distance does not prune, and replaces `items` with their field slots. Pass
  // each to AddHit(), and then call TightenCutoffToHits().
  void TakeLikelyHits(std::vector<ItemRef>& items);
  void AddHit(double distance, ItemRef candidate) {
    if (distance <= params_.radius) hits_.push_back({distance, ToItem(candidate)});
  }
  void TightenCutoffToHits();

  Status Finish(Answer& answer);

 private:
  double EstimateKthMetricDistance() const;
  Status ComputeDistances(std::span<Candidate> candidates);
  Status ComputeDistancesInSlotOrder(std::span<Candidate> candidates);
  double ToMetric(double distance) const { return snapshot_->space().ToMetric(distance / unit_); }
  double FromMetric(double metric) const { return snapshot_->space().FromMetric(metric) * unit_; }
  // A candidate has a field slot, and a hit has an item slot.
  ItemRef ToItem(ItemRef candidate) const {
    if (!has_permuted_field_) return candidate;
    return {candidate.segment, snapshot_->GetField(candidate.segment).ToItemSlot(candidate.slot)};
  }

  const Snapshot* snapshot_ = nullptr;
  std::string_view query_;
  SearchParams params_;
  double unit_ = 1;  // See Space::GetDistanceUnit().
  ItemRef first_item_{};
  uint32_t first_field_slot_ = 0;
  bool has_permuted_field_ = false;
  size_t compaction_threshold_ = 0;
  // A candidate within this bound, in metric units, is a hit whose distance is not needed.
  double accepted_bound_ = -kInfinity;
  double unvisited_bound_ = kInfinity;
  QueryContext context_;
  std::vector<Hit> hits_;
};

}  // namespace nearwell
