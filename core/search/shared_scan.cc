// Searches a batch of queries so that each block is read for all of them at once.
//
// With a large k, most of a search would go to candidates that a later cutoff prunes. So the batch
// first searches a sample of each block for a smaller k. That gives each query a radius that
// probably contains k items, within which one pass then searches. If it finds k, they are the
// nearest of all. Otherwise the query is repeated without the radius, so every answer is exact.
#include <algorithm>

#include "core/search/search_executor.h"
#include "core/search/shared_rerank.h"

namespace nearwell {
namespace {

// Smaller batches, or those with a smaller k, share too few originals to rerank together.
constexpr size_t kMinSharingQueries = 8;
constexpr uint32_t kMinKToShareRerank = 32;

// The sample is expected to contain this many of a query's hits.
constexpr uint32_t kSampledHitCount = 32;
// The radius reaches this many items of the sample, which is three standard deviations more.
constexpr uint32_t kSampleK = 50;
// With a smaller k, the sample would cost more than it saves.
constexpr uint32_t kMinKToEstimate = 8 * kSampledHitCount;
// A query has about this many candidates for each hit within its estimated radius.
constexpr size_t kCandidatesPerHit = 3;

// Returns how many items a batched query scans on its own, to get a first cutoff. Under a quota
// that cutoff also decides which blocks are worth their share, so it must be tighter.
uint32_t GetEagerScanLimit(const SearchParams& params) {
  if (params.k == kUnlimited) return 0;
  const size_t items_per_hit = params.quota == kUnlimited ? 2 : 16;
  return static_cast<uint32_t>(std::min<size_t>(kUnlimited - 1, 256 + items_per_hit * params.k));
}

// Returns how many of a batched query's best items are scanned before any query's other items, so
// that its cutoff is nearly final for those.
uint64_t GetEarlyScanLimit(uint32_t k) { return k == kUnlimited ? 0 : 2048 + 16 * uint64_t{k}; }

// The k-th upper bound would hardly improve on an estimated radius, and tracking it takes a cache
// miss for most offers.
void RelyOnEstimatedRadius(CandidateSet& candidates) {
  const size_t expected_count = kCandidatesPerHit * candidates.k();
  candidates.Reset(kUnlimited, candidates.cutoff());
  candidates.GetRemainingCandidates().reserve(expected_count);
}

}  // namespace

StatusOr<size_t> SearchExecutor::SearchWithSharedScan(std::span<Answer> answers) {
  const bool shares_rerank = queries_.size() >= kMinSharingQueries &&
                             params_.k >= kMinKToShareRerank && params_.k != kUnlimited &&
                             params_.after.empty() && params_.needs_distances;
  const std::unique_ptr<DistanceComputer> computer =
      shares_rerank ? snapshot_->space().NewDistanceComputer() : nullptr;
  size_t query_count = queries_.size();
  ScanLimits limits{GetEagerScanLimit(params_), GetEarlyScanLimit(params_.k)};
  std::vector<double> radii;
  // An answer counts the pages of all its passes. It counts the items of the last only, which a
  // quota relies on.
  std::vector<IoCounters> earlier_io;
  if (computer != nullptr && ShouldEstimateRadii()) {
    ASSIGN_OR_RETURN(radii, EstimateRadii());
    query_count = radii.size();
    for (Collector& collector : std::span(collectors_).first(query_count))
      earlier_io.push_back(collector.context().stats.io);
    limits = {.eager_count = 0};
  }
  ASSIGN_OR_RETURN(query_count, RunSharedScan(query_count, limits, [&](uint32_t query) {
                     SearchParams params = params_;
                     if (!radii.empty()) params.radius = std::min(params.radius, radii[query]);
                     return params;
                   }));
  if (computer != nullptr) {
    computer->Bind(queries_.first(query_count));
    RETURN_IF_ERROR(
        RerankTogether(*snapshot_, *computer, std::span(collectors_).first(query_count), *this));
  }
  for (uint32_t query = 0; query < query_count; ++query) {
    Answer& answer = answers[query];
    RETURN_IF_ERROR(GetCollector(query).Finish(answer));
    if (radii.empty()) continue;
    if (radii[query] < params_.radius && answer.hits.size() < params_.k) {
      earlier_io[query].Merge(answer.stats.io);
      RETURN_IF_ERROR(SearchAlone(query, answer));
    }
    answer.stats.io.Merge(earlier_io[query]);
  }
  return query_count;
}

bool SearchExecutor::ShouldEstimateRadii() const {
  // In fewer dimensions, the nearest blocks give a tight cutoff and hold all the hits.
  constexpr uint32_t kMinDimension = 32;
  const size_t candidate_count = kCandidatesPerHit * params_.k;
  return params_.k >= kMinKToEstimate && params_.quota == kUnlimited && !has_slack_ &&
         snapshot_->dimension() >= kMinDimension && snapshot_->CountItems() >= candidate_count &&
         max_buffered_hits() >= kMinSharingQueries * candidate_count;
}

StatusOr<std::vector<double>> SearchExecutor::EstimateRadii() {
  // Divides the batch equally, into parts whose candidates fit in memory.
  const size_t part_count =
      DivideRoundingUp(queries_.size(), max_buffered_hits() / (kCandidatesPerHit * params_.k));
  queries_ = queries_.first(DivideRoundingUp(queries_.size(), part_count));

  SearchParams sample_params = params_;
  sample_params.k = kSampleK;
  sample_fraction_ = static_cast<double>(kSampledHitCount) / params_.k;
  ASSIGN_OR_RETURN(
      const size_t query_count,
      RunSharedScan(queries_.size(), {GetEagerScanLimit(params_), GetEarlyScanLimit(params_.k)},
                    [&](uint32_t /*query*/) { return sample_params; }));
  sample_fraction_ = 1;
  std::vector<double> radii(query_count);
  for (uint32_t query = 0; query < query_count; ++query)
    radii[query] = GetCollector(query).EstimateKthDistance();
  return radii;
}

void SearchExecutor::RestrictToSample(Block& block) const {
  const auto count_sampled_before = [&](uint32_t slot) {
    return static_cast<uint32_t>(slot * sample_fraction_);
  };
  const uint32_t count =
      count_sampled_before(block.first_slot + block.count) - count_sampled_before(block.first_slot);
  // A block may be sorted, so the start is pseudorandom. Kernels scan aligned groups of items.
  constexpr uint32_t kGroupSize = 16;
  const uint32_t hash = block.first_slot * 0x9E3779B1U >> 16;
  const uint32_t begin = hash % ((block.count - count) / kGroupSize + 1) * kGroupSize;
  block.begin = std::clamp(begin, block.begin, block.end);
  block.end = std::clamp(begin + count, block.begin, block.end);
}

StatusOr<size_t> SearchExecutor::RunSharedScan(
    size_t query_count, ScanLimits limits, absl::FunctionRef<SearchParams(uint32_t)> get_params) {
  ClearDeferredScans();
  uint32_t query = 0;
  for (size_t buffered_count = 0;
       query < query_count && buffered_count + deferred_scan_count_ / 2 < max_buffered_hits();
       buffered_count += GetCollector(query++).size()) {
    const SearchParams params = get_params(query);
    Start(query, params);
    if (params.radius < params_.radius)
      RelyOnEstimatedRadius(GetCollector(query).context().candidate_set);
    RETURN_IF_ERROR(TraverseIndex(GetCollector(query).context(), limits));
  }
  std::ranges::sort(deferred_blocks_);
  ASSIGN_OR_RETURN(query_count, RunDeferredScans(query, /*is_early=*/true));
  ASSIGN_OR_RETURN(query_count, RunDeferredScans(query_count, /*is_early=*/false));
  for (query = 0; query < query_count; ++query)
    RETURN_IF_ERROR(FlushScorers(GetCollector(query).context()));
  return query_count;
}

void SearchExecutor::ClearDeferredScans() {
  for (const auto& [segment, block] : deferred_blocks_) GetDeferredScans(segment, block).clear();
  deferred_blocks_.clear();
  deferred_scan_count_ = 0;
}

StatusOr<size_t> SearchExecutor::RunDeferredScans(size_t query_count, bool is_early) {
  const auto count_buffered = [&] {
    size_t sum = 0;
    for (const Collector& collector : std::span(collectors_).first(query_count)) {
      sum += collector.size();
    }
    return sum;
  };
  // `scanned` counts the items since the last memory check. Each adds at most one candidate.
  size_t scanned = 0;
  for (const auto& [segment, block] : deferred_blocks_) {
    scan_contexts_.clear();
    for (const DeferredScan& scan : GetDeferredScans(segment, block)) {
      QueryContext& context = collectors_[scan.query].context();
      if (scan.is_early == is_early && scan.query < query_count &&
          scan.bound <= context.candidate_set.cutoff()) {
        scan_contexts_.push_back(&context);
      }
    }
    if (scan_contexts_.empty()) continue;
    RETURN_IF_ERROR(Scan(segment, block, scan_contexts_));
    scanned += scan_contexts_.size() * GetBlockEntry(segment, block).count;
    if (scanned < max_buffered_hits()) continue;
    scanned = 0;
    for (size_t total = count_buffered(); query_count > 1 && total > max_buffered_hits();) {
      Collector& last = collectors_[--query_count];
      total -= last.size();
      RETURN_IF_ERROR(FlushScorers(last.context()));
      last = {};
    }
  }
  return query_count;
}

}  // namespace nearwell
