#include "core/search/collector.h"

#include <algorithm>
#include <ranges>

#include "base/spread_sort.h"
#include "core/search/hit_order.h"
#include "storage/read_rows.h"

namespace nearwell {

void Collector::Start(const Snapshot& snapshot, std::string_view query, uint32_t query_index,
                      SearchParams params) {
  snapshot_ = &snapshot;
  query_ = query;
  params_ = params;
  first_item_ = params.after.empty() ? ItemRef{} : params.after[query_index];
  first_item_.slot += params.after.empty() ? 0 : 1;
  // The first field is never permuted.
  has_permuted_field_ = snapshot.field > 0;
  first_field_slot_ = params.after.empty() || snapshot.GetField(first_item_.segment).is_permuted()
                          ? 0
                          : first_item_.slot;
  compaction_threshold_ = params.trace == nullptr ? 4 * size_t{params.k} + 256 : SIZE_MAX;
  const Space& space = snapshot.space();
  context_.reference_norm = snapshot.GetReferenceNorm();
  context_.distortion = space.distortion();
  unit_ = space.GetDistanceUnit(query, context_.reference_norm);
  accepted_bound_ =
      params.needs_distances ? -kInfinity : space.ToInnerMetric(params.radius / unit_);
  unvisited_bound_ = kInfinity;
  context_.query = query_index;
  context_.stats = {.io = IoCounters::ForQuery()};
  context_.candidate_set.Reset(params.k, ToMetric(params.radius), context_.distortion.max_factor);
  hits_.clear();
}

void Collector::IgnoreRadiusUntilFinish() { context_.candidate_set.Reset(params_.k, kInfinity); }

Status Collector::Finish(Answer& answer) {
  if (params_.trace != nullptr) {
    params_.trace->upper_bounds.assign_range(context_.candidate_set.candidates() |
                                             std::views::transform(&Candidate::upper));
    return OkStatus();
  }
  RETURN_IF_ERROR(RerankCandidates());
  answer.certain_radius.reset();
  if (unvisited_bound_ < kInfinity && unvisited_bound_ <= context_.candidate_set.cutoff()) {
    const double max_distance = hits_.size() == params_.k ? hits_.back().distance : params_.radius;
    answer.certain_radius = std::min(FromMetric(unvisited_bound_), max_distance);
  }
  answer.hits.swap(hits_);
  answer.stats = context_.stats;
  return OkStatus();
}

void Collector::Merge(const Answer& partial_answer) {
  hits_.append_range(partial_answer.hits);
  context_.stats.Merge(partial_answer.stats);
}

Status Collector::RerankCandidates() {
  std::vector<Candidate>& candidates = context_.candidate_set.GetRemainingCandidates();
  // Skipping the unit conversion saves a virtual call per hit.
  const bool same_units = FromMetric(2) == 2;
  size_t inexact_count = 0;
  for (const Candidate& candidate : candidates) {
    const ItemRef item = ToItem(candidate.item);
    if (item < first_item_ || candidate.lower > context_.candidate_set.cutoff()) continue;
    if (candidate.lower == candidate.upper) {
      const double distance = same_units ? candidate.lower : FromMetric(candidate.lower);
      if (distance <= params_.radius) hits_.push_back({distance, item});
    } else if (candidate.upper <= accepted_bound_) {
      hits_.push_back({0, item});
    } else {
      candidates[inexact_count++] = candidate;
    }
  }
  if (inexact_count > 0)
    RETURN_IF_ERROR(ComputeDistances(std::span(candidates).first(inexact_count)));
  candidates.clear();

  if (params_.after.empty() && params_.needs_distances)
    RETURN_IF_ERROR(SortAndTruncateHits(*snapshot_, hits_, params_.k, context_.stats.io));
  if (hits_.size() == params_.k) {
    context_.candidate_set.TightenCutoff(ToMetric(hits_.back().distance));
  }
  return OkStatus();
}

double Collector::EstimateKthMetricDistance() const {
  TopKThreshold estimates;
  estimates.Reset(params_.k);
  for (const Hit& hit : hits_) estimates.Add(ToMetric(hit.distance));
  for (const Candidate& candidate : context_.candidate_set.candidates())
    estimates.Add((std::max(candidate.lower, 0.0) + candidate.upper) / 2);
  return estimates.kth();
}

void Collector::TakeLikelyHits(std::vector<ItemRef>& items) {
  std::vector<Candidate>& candidates = context_.candidate_set.GetRemainingCandidates();
  const double threshold = EstimateKthMetricDistance();
  items.resize(candidates.size());
  size_t taken_count = 0;
  size_t kept_count = 0;
  // This has no branch, because either outcome is likely.
  for (const Candidate candidate : candidates) {
    const size_t is_taken =
        size_t{candidate.lower <= threshold} & size_t{candidate.lower < candidate.upper};
    items[taken_count] = candidate.item;
    candidates[kept_count] = candidate;
    taken_count += is_taken;
    kept_count += 1 - is_taken;
  }
  items.resize(taken_count);
  candidates.resize(kept_count);
  hits_.reserve(hits_.size() + taken_count);
  context_.stats.distances += static_cast<uint32_t>(taken_count);
}

void Collector::TightenCutoffToHits() {
  if (hits_.size() < params_.k) return;
  TopKThreshold distances;
  distances.Reset(params_.k);
  for (const Hit& hit : hits_) distances.Add(hit.distance);
  context_.candidate_set.TightenCutoff(ToMetric(distances.kth()));
}

Status Collector::ComputeDistances(std::span<Candidate> candidates) {
  if (candidates.size() <= params_.k) return ComputeDistancesInSlotOrder(candidates);

  // The exact distances of the k candidates with the smallest lower bounds often prune most of the
  // others.
  std::ranges::nth_element(candidates, candidates.begin() + params_.k, {}, &Candidate::lower);
  RETURN_IF_ERROR(ComputeDistancesInSlotOrder(candidates.first(params_.k)));
  TightenCutoffToHits();
  const std::span<Candidate> others = candidates.subspan(params_.k);
  const auto pruned = std::ranges::remove_if(
      others, [&](const Candidate& c) { return c.lower > context_.candidate_set.cutoff(); });
  return ComputeDistancesInSlotOrder({others.begin(), pruned.begin()});
}

Status Collector::ComputeDistancesInSlotOrder(std::span<Candidate> candidates) {
  if (!std::ranges::is_sorted(candidates, {}, &Candidate::item)) {
    SpreadSort(candidates,
               [](const Candidate& c) { return uint64_t{c.item.segment} << 32 | c.item.slot; });
  }
  context_.stats.distances += static_cast<uint32_t>(candidates.size());
  const auto compute_distance = [&](size_t i, std::string_view object) {
    AddHit(snapshot_->space().Distance(query_, object), candidates[i].item);
  };
  if (query_.size() > kCacheLineBytes) {
    return ReadRows<10>(
        candidates.size(), context_.stats.io,
        [&](size_t i) {
          const ItemRef item = candidates[i].item;
          return RowRef{&snapshot_->GetField(item.segment).objects.originals, item.slot};
        },
        compute_distance);
  }
  // Small objects share pages, and pinning each one would cost more than computing its distance.
  ColumnReader reader;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const ItemRef item = candidates[i].item;
    ASSIGN_OR_RETURN(const std::string_view object,
                     reader.Get(snapshot_->GetField(item.segment).objects.originals, item.slot,
                                context_.stats.io));
    compute_distance(i, object);
  }
  return OkStatus();
}

}  // namespace nearwell
