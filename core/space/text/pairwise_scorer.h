#pragma once

#include <numeric>
#include <optional>

#include "core/space/text/match_masks.h"
#include "core/space/text/slot_strings.h"
#include "core/space/text/string_scorer.h"

namespace nearwell {

// Filters a block's signatures with SIMD, and compares each candidate with the query on its own.
// Every distance that it offers is exact.
//
// The filter bounds the bag distance: the longer length, minus the symbols that both strings have.
// `Metric` has these static members:
//
//   // If the distance exceeds `cutoff`, these may return any value that does.
//   double Compute(std::u32string_view query, std::u32string_view text, double cutoff);
//   double Compute(Symbols query, const MatchMasks& masks, Symbols text, double cutoff);
//   // Returns the largest bag distance of a hit among `strings`, for a query of `length`.
//   uint32_t GetMaxBagDistance(size_t length, const StringSummary& strings, double cutoff);
//   // Whether merging symbols never increases the distance.
//   constexpr bool kIsMonotonic;
//   constexpr EditOperations kEditOperations;
template <typename Metric>
class PairwiseScorer : public StringScorer {
 public:
  explicit PairwiseScorer(const EditQuantizer& quantizer)
      : StringScorer(quantizer), positions_(StringBlock::kMaxStrings + StringBlock::kGroup) {}

  void Bind(std::span<const std::string_view> queries, uint32_t k) final {
    StringScorer::Bind(queries, k);
    masked_query_.reset();
  }

  Status Scan(const Block& block, std::span<QueryContext* const> contexts) final {
    StringBlock strings = StringBlock::View(block.sketches, block.count);
    strings.count = block.end;
    for (QueryContext* context : contexts) RETURN_IF_ERROR(ScanForQuery(block, strings, *context));
    return OkStatus();
  }

  Status ScoreSlots(const Block& segment, std::span<const uint32_t> slots,
                    QueryContext& context) final {
    PrepareMasks(context.query);
    return ForEachSlotString(segment, slots, context.stats.io, [&](uint32_t slot, Symbols string) {
      return OfferString(segment, slot, string, context);
    });
  }

  EditOperations edit_operations() const final { return Metric::kEditOperations; }

 private:
  void PrepareMasks(uint32_t query_index) {
    if (std::exchange(masked_query_, query_index) != query_index)
      masks_.Assign(query(query_index).symbols);
  }

  Status ScanForQuery(const Block& block, const StringBlock& strings, QueryContext& context) {
    const SketchedString& sketch = query(context.query);
    PrepareMasks(context.query);
    // Only letter signatures bound the bag distance.
    if (strings.header.signature_kind != StringBlock::SignatureKind::kLetters) {
      std::iota(positions_.begin(), positions_.begin() + static_cast<ptrdiff_t>(strings.count), 0U);
      return OfferCandidates(block, strings, strings.count, context);
    }
    const auto get_max_bound = [&] {
      return Metric::GetMaxBagDistance(sketch.symbols.size(), strings.header.summary,
                                       context.candidate_set.cutoff());
    };
    return ScanByAscendingBound(
        context.candidate_set, get_max_bound, [&](uint32_t min_bound, uint32_t max_bound) {
          const size_t count =
              FilterStrings(strings, sketch, min_bound, max_bound, positions_.data());
          // The candidates are scattered, and their cache misses overlap only in a loop this short.
          for (const uint32_t position : std::span(positions_).first(count))
            __builtin_prefetch(strings.GetString(position).data());
          return OfferCandidates(block, strings, count, context);
        });
  }

  // Offers the strings at the first `count` of `positions_`.
  Status OfferCandidates(const Block& block, const StringBlock& strings, size_t count,
                         QueryContext& context) {
    for (const uint32_t position : std::span(positions_).first(count)) {
      if (block.Excludes(position)) continue;
      RETURN_IF_ERROR(OfferString(block, position, strings.GetString(position), context));
    }
    return OkStatus();
  }

  [[gnu::always_inline]] Status OfferString(const Block& block, uint32_t position, Symbols string,
                                            QueryContext& context) {
    const auto& [code_points, sketch] = queries_[context.query];
    CandidateSet& candidates = context.candidate_set;
    ++context.stats.distances;
    double distance = sketch.exact || Metric::kIsMonotonic
                          ? Metric::Compute(sketch.symbols, masks_, string, candidates.cutoff())
                          : 0;
    if (!sketch.exact && distance <= candidates.cutoff()) [[unlikely]] {
      ASSIGN_OR_RETURN(const PinnedSlice text,
                       block.objects->Get(block.Item(position).slot, context.stats.io));
      quantizer_.folding().Apply(text.bytes(), original_code_points_);
      distance = Metric::Compute(code_points, original_code_points_, candidates.cutoff());
    }
    candidates.OfferExact(distance, block.Item(position));
    if (string.size() + code_points.size() > MatchMasks::kMaxLength) [[unlikely]]
      return context.work_counter->CountWork(string.size() * code_points.size() / 8);
    return OkStatus();
  }

  std::vector<uint32_t> positions_;
  std::optional<uint32_t> masked_query_;
  MatchMasks masks_;
  std::u32string original_code_points_;
};

}  // namespace nearwell
