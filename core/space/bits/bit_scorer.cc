#include "core/space/bits/bit_scorer.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"

namespace nearwell {

void BitScorer::Bind(std::span<const std::string_view> queries, uint32_t /*k*/) {
  queries_.clear();
  listed_bit_count_ = 0;
  for (const std::string_view bits : queries) queries_.push_back({bits, CountBits(bits)});
}

std::span<const uint16_t> BitScorer::ListSketchBits(Query& query) {
  static_assert(limits::kDimensions - 1 <= UINT16_MAX);
  // A list takes up to 16 times the memory of its query, so a batch caches only this many bits.
  constexpr size_t kMaxCachedBitCount = size_t{1} << 19;
  if (!query.sketch_bits.empty()) return query.sketch_bits;
  std::vector<uint16_t>& bits =
      listed_bit_count_ < kMaxCachedBitCount ? query.sketch_bits : uncached_bits_;
  bits.clear();
  bits.reserve(query.weight);
  for (uint32_t first_bit = 0; uint64_t word : quantizer_.Fold(query.bits)) {
    for (; word != 0; word &= word - 1)
      bits.push_back(static_cast<uint16_t>(first_bit + std::countr_zero(word)));
    first_bit += 64;
  }
  listed_bit_count_ += bits.size();
  return bits;
}

uint32_t BitScorer::ComputeMaxDifferences(double cutoff, uint32_t weight_sum) const {
  if (quantizer_.metric() == BitMetric::kJaccard) {
    cutoff = cutoff < 1 ? cutoff * weight_sum / (2 - cutoff) + 1e-6 : kInfinity;
  }
  return static_cast<uint32_t>(std::min<double>(cutoff, weight_sum));
}

Status BitScorer::Scan(const Block& block, std::span<QueryContext* const> contexts) {
  const BitBlock view(block);
  for (QueryContext* context : contexts) {
    // Scan short ranges first to establish a cutoff, so that the SIMD filter prunes most of the
    // remaining items.
    uint32_t begin = block.begin;
    if (context->candidate_set.k() != kUnlimited && context->candidate_set.cutoff() == kInfinity) {
      for (uint32_t end = begin + 32; end < block.end; end *= 4) {
        RETURN_IF_ERROR(ScanRange(block, view, std::exchange(begin, end), end, *context));
      }
    }
    RETURN_IF_ERROR(ScanRange(block, view, begin, block.end, *context));
  }
  return OkStatus();
}

Status BitScorer::ScanRange(const Block& block, const BitBlock& view, uint32_t begin, uint32_t end,
                            QueryContext& context) {
  Query& query = queries_[context.query];
  CandidateSet& candidate_set = context.candidate_set;
  const size_t count =
      FilterBits(view.sketches, begin, end, ListSketchBits(query),
                 ComputeMaxDifferences(candidate_set.cutoff(), query.weight + view.max_weight),
                 candidates_.data());
  // One reader serves all candidates, which share pages when the cutoff is loose.
  ColumnReader originals;
  if (!quantizer_.folds()) context.stats.distances += end - begin;
  for (auto [position, differences] : std::span(candidates_).first(count)) {
    if (block.Excludes(position)) continue;
    const uint32_t weight_sum = query.weight + view.weights[position];
    if (quantizer_.folds() && MayBeWithin(candidate_set.cutoff(), differences, weight_sum)) {
      ASSIGN_OR_RETURN(const std::string_view bits,
                       originals.Get(*block.objects, block.Item(position).slot, context.stats.io));
      differences = CountDifferences(query.bits, bits);
      ++context.stats.distances;
    }
    if (!MayBeWithin(candidate_set.cutoff(), differences, weight_sum)) continue;
    candidate_set.OfferExact(BitDistance(quantizer_.metric(), differences, weight_sum),
                             block.Item(position));
  }
  return OkStatus();
}

}  // namespace nearwell
