// Unrestricted Damerau-Levenshtein distance: the fewest insertions, deletions, substitutions and
// swaps of adjacent code points. Unlike the restricted form, it is a metric.
#include <algorithm>

#include "core/space/text/levenshtein.h"
#include "core/space/text/pairwise_scorer.h"
#include "core/space/text/string_space.h"

namespace nearwell {
namespace {

// This value exceeds every possible distance.
constexpr int kFar = 1 << 28;

int ToLimit(double cutoff) { return static_cast<int>(std::min<double>(cutoff, kFar)); }

// Fills the band of the dynamic programming matrix that a distance within `limit` can use.
//
// A swap with symbols between its pair in both strings is no cheaper than substitutions (Zhao and
// Sahni). So a swap starts either at the last match in its column or at the last in its row, and
// three rows are enough. A swap term is the cost before that match, less its row or column.
template <typename Text>
int ComputeInBand(Text a, Text b, int limit) {
  const auto height = static_cast<int>(a.size());
  const auto width = static_cast<int>(b.size());
  if (std::abs(height - width) > limit) return limit + 1;
  limit = std::min(limit, std::max(height, width));

  // Each row covers the columns from -1 to width + 1.
  const ptrdiff_t stride = width + 3;
  thread_local std::vector<int> cells;
  cells.assign(4 * stride, kFar);
  int* const column_swap_terms = &cells[1];
  int* older = column_swap_terms + stride;
  int* previous = older + stride;
  int* current = previous + stride;
  for (int j = 0; j <= width; ++j) current[j] = j;
  for (int i = 1; i <= height; ++i) {
    older = std::exchange(previous, std::exchange(current, older));
    const int first = std::max(1, i - limit);
    const int last = std::min(width, i + limit);
    int row_min = current[first - 1] = first == 1 ? i : kFar;
    current[last + 1] = kFar;
    int row_swap_term = kFar;
    for (int j = first; j <= last; ++j) {
      int cost = previous[j - 1];
      if (a[i - 1] == b[j - 1]) {
        column_swap_terms[j] = previous[j - 2] - i;
        row_swap_term = older[j - 1] - j;
      } else {
        cost = 1 + std::min({cost, previous[j], current[j - 1]});
        if (j > 1 && a[i - 1] == b[j - 2]) cost = std::min(cost, column_swap_terms[j] + i);
        if (i > 1 && a[i - 2] == b[j - 1]) cost = std::min(cost, row_swap_term + j);
      }
      current[j] = cost;
      row_min = std::min(row_min, cost);
    }
    if (row_min > limit) return limit + 1;
  }
  return current[width];
}

// A swap is worth at most two substitutions, so the Levenshtein distance of long strings either
// rejects them or narrows the band.
template <typename Text>
int ComputeDamerau(Text a, Text b, int limit) {
  if (std::max(a.size(), b.size()) > MatchMasks::kMaxLength) {
    const auto levenshtein = static_cast<int>(Levenshtein(a, b, 2 * limit));
    if (levenshtein > 2 * limit) return limit + 1;
    limit = std::min(limit, levenshtein);
  }
  return ComputeInBand(a, b, limit);
}

// Returns the length of the longest common subsequence of `text` and the string of `masks`.
size_t CountCommonSubsequence(const MatchMasks& masks, Symbols text) {
  uint64_t unmatched = UINT64_MAX;
  size_t length = 0;
  for (const uint8_t symbol : text) {
    const uint64_t matches = unmatched & masks[symbol];
    const uint64_t sum = unmatched + matches;
    // The subsequence grows exactly when the addition carries out of the word.
    length += sum < unmatched ? 1 : 0;
    unmatched = sum | (unmatched - matches);
  }
  return length;
}

struct Damerau {
  static constexpr bool kIsMonotonic = true;
  static constexpr EditOperations kEditOperations = EditOperations::kDamerau;

  static uint32_t GetMaxBagDistance(size_t /*length*/, const StringSummary& /*strings*/,
                                    double cutoff) {
    return ToLimit(cutoff);
  }

  static double Compute(std::u32string_view query, std::u32string_view text, double cutoff) {
    return ComputeDamerau(query, text, ToLimit(cutoff));
  }

  // No edit lowers the longer length, less the longest common subsequence, by more than 1.
  static double Compute(Symbols query, const MatchMasks& masks, Symbols text, double cutoff) {
    if (query.size() <= MatchMasks::kMaxLength) {
      const auto bound = static_cast<double>(std::max(query.size(), text.size()) -
                                             CountCommonSubsequence(masks, text));
      if (bound > cutoff) return bound;
    }
    return ComputeDamerau(query, text, ToLimit(cutoff));
  }
};

}  // namespace

extern const MetricType kDamerauMetric = {
    .name = "damerau",
    .kind = ObjectKind::kText,
    .options = kStringOptions,
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      const auto compute_distance = [](std::u32string_view a, std::u32string_view b) {
        return Damerau::Compute(a, b, kInfinity);
      };
      return MakeStringSpace(
          {compute_distance, EditQuantizer::CreateScorer<PairwiseScorer<Damerau>>,
           limits::kDamerauCodePoints},
          settings.options);
    }};

}  // namespace nearwell
