// 1 - the Jaro-Winkler similarity, as RapidFuzz defines it.
//
// Each symbol matches the first unmatched equal one within a window of the other string. With m
// matches, of which 2t are out of order, the Jaro similarity is the mean of m / |a|, m / |b| and
// (m - t) / m. If that exceeds 0.7, each of up to four equal leading symbols lowers the distance by
// a tenth.
#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "core/space/text/pairwise_scorer.h"
#include "core/space/text/string_space.h"

namespace nearwell {
namespace {

constexpr size_t kMaxPrefixLength = 4;
constexpr double kMinBoostedSimilarity = 0.7;
// This covers the rounding errors of a bound.
constexpr double kBoundMargin = 1e-6;

struct Matches {
  size_t count = 0;
  size_t misordered_count = 0;
};

size_t GetWindow(size_t a_length, size_t b_length) {
  return std::max<size_t>(std::max(a_length, b_length) / 2, 1) - 1;
}

template <typename Text>
size_t GetPrefixLength(Text a, Text b) {
  return std::ranges::mismatch(a | std::views::take(kMaxPrefixLength), b).in2 - b.begin();
}

// Neither string may be longer than MatchMasks::kMaxLength.
Matches MatchByMasks(size_t a_length, const MatchMasks& masks, Symbols b) {
  const size_t window = GetWindow(a_length, b.size());
  uint64_t window_mask = (uint64_t{2} << window) - 1;
  uint64_t a_matched = 0;
  uint64_t b_matched = 0;
  for (size_t i = 0; i < b.size(); ++i) {
    const uint64_t available = masks[b[i]] & window_mask & ~a_matched;
    a_matched |= available & -available;
    b_matched |= uint64_t{available != 0} << i;
    window_mask = window_mask << 1 | uint64_t{i < window};
  }
  Matches matches;
  for (; b_matched != 0; b_matched &= b_matched - 1, a_matched &= a_matched - 1) {
    ++matches.count;
    matches.misordered_count +=
        (masks[b[std::countr_zero(b_matched)]] & a_matched & -a_matched) == 0 ? 1 : 0;
  }
  return matches;
}

// Merges the occurrences of each symbol in both strings, which takes O(n log n) time.
template <typename Text>
Matches MatchBySorting(Text a, Text b) {
  // A key is a symbol, above its position.
  const auto list_occurrences = [](Text text) {
    std::vector<uint64_t> keys(text.size());
    for (size_t i = 0; i < text.size(); ++i) keys[i] = uint64_t{text[i]} << 32 | i;
    std::ranges::sort(keys);
    return keys;
  };
  const size_t window = GetWindow(a.size(), b.size());
  const std::vector<uint64_t> a_keys = list_occurrences(a);
  const std::vector<uint64_t> b_keys = list_occurrences(b);
  std::vector<uint32_t> a_matched;
  std::vector<uint32_t> b_matched;
  for (size_t i = 0, j = 0; i < a_keys.size() && j < b_keys.size();) {
    if (a_keys[i] + window < b_keys[j]) {
      ++i;
    } else if (b_keys[j] + window < a_keys[i]) {
      ++j;
    } else {
      a_matched.push_back(static_cast<uint32_t>(a_keys[i++]));
      b_matched.push_back(static_cast<uint32_t>(b_keys[j++]));
    }
  }
  std::ranges::sort(a_matched);
  std::ranges::sort(b_matched);
  Matches matches{a_matched.size()};
  for (const auto [i, j] : std::views::zip(a_matched, b_matched))
    matches.misordered_count += a[i] != b[j] ? 1 : 0;
  return matches;
}

// The result is one division of integers, so that equal fractions tie exactly.
double ToDistance(size_t a_length, size_t b_length, Matches matches, size_t prefix_length) {
  if (matches.count == 0) return a_length == 0 && b_length == 0 ? 0 : 1;
  const auto a = static_cast<double>(a_length);
  const auto b = static_cast<double>(b_length);
  const auto m = static_cast<double>(matches.count);
  const size_t transposition_count = matches.misordered_count / 2;
  const double ordered = m - static_cast<double>(transposition_count);
  // A sum of three quotients could round a similarity of exactly 0.7 upwards.
  const double similarity = (m * m * (a + b) + ordered * a * b) / (3 * a * b * m);
  const bool is_boosted = similarity > kMinBoostedSimilarity;
  const auto tenths = static_cast<double>(10 - (is_boosted ? prefix_length : 0));
  return tenths * (a * b * (3 * m - ordered) - m * m * (a + b)) / (30 * a * b * m);
}

// Returns the largest Jaro distance of a pair within `cutoff`.
double GetMaxJaroDistance(double cutoff) {
  constexpr double kMinFactor = 1 - 0.1 * kMaxPrefixLength;
  return std::max(cutoff, std::min(cutoff / kMinFactor, 1 - kMinBoostedSimilarity)) + kBoundMargin;
}

struct JaroWinkler {
  static constexpr bool kIsMonotonic = false;
  static constexpr EditOperations kEditOperations = EditOperations::kNone;

  // The Jaro distance is at least (2 - m / |a| - m / |b|) / 3.
  static uint32_t GetMaxBagDistance(size_t length, const StringSummary& strings, double cutoff) {
    const auto longest = static_cast<uint32_t>(std::max<size_t>(length, strings.max_length));
    if (length == 0 || strings.min_length == 0) return longest;
    const double min_share_sum = std::max(2 - 3 * GetMaxJaroDistance(cutoff), 0.0);
    const double min_match_count =
        min_share_sum / (1 / static_cast<double>(length) + 1.0 / strings.min_length);
    return longest - static_cast<uint32_t>(std::ceil(min_match_count));
  }

  static double Compute(std::u32string_view query, std::u32string_view text, double /*cutoff*/) {
    return ToDistance(query.size(), text.size(), MatchBySorting(query, text),
                      GetPrefixLength(query, text));
  }

  static double Compute(Symbols query, const MatchMasks& masks, Symbols text, double cutoff) {
    const bool is_short = std::max(query.size(), text.size()) <= MatchMasks::kMaxLength;
    const size_t prefix_length = GetPrefixLength(query, text);
    if (is_short) {
      // Counting the symbols that the query has anywhere is several times faster than matching.
      size_t shared_count = 0;
      for (const uint8_t symbol : text) shared_count += masks[symbol] != 0 ? 1 : 0;
      const auto product = static_cast<double>(query.size() * text.size());
      const auto shares =
          static_cast<double>(std::min(shared_count, query.size()) * (query.size() + text.size()));
      const auto tenths = static_cast<double>(10 - prefix_length);
      if (tenths * (2 * product - shares) > 30 * product * (cutoff + kBoundMargin))
        return kInfinity;
    }
    return ToDistance(
        query.size(), text.size(),
        is_short ? MatchByMasks(query.size(), masks, text) : MatchBySorting(query, text),
        prefix_length);
  }
};

class JaroWinklerScorer final : public PairwiseScorer<JaroWinkler> {
 public:
  using PairwiseScorer::PairwiseScorer;

  double GetMaxLengthDifference(double /*cutoff*/) const override { return kInfinity; }

  void ComputeBlockBounds(uint32_t position, std::span<const StringSummary> summaries,
                          float* bounds) const override {
    const SketchedString& sketch = query(position);
    const auto length = static_cast<double>(sketch.symbols.size());
    for (const StringSummary& strings : summaries) {
      const double match_count = length - std::popcount(sketch.letters & ~strings.or_mask);
      const double query_share =
          length == 0 ? 1 : std::min<double>(match_count, strings.max_length) / length;
      const double text_share =
          strings.min_length == 0 ? 1 : std::min(match_count / strings.min_length, 1.0);
      const double jaro = (2 - query_share - text_share) / 3 - kBoundMargin;
      const double factor = jaro < 1 - kMinBoostedSimilarity ? 1 - 0.1 * kMaxPrefixLength : 1;
      *bounds++ = static_cast<float>(std::max(factor * jaro, 0.0));
    }
  }
};

}  // namespace

extern const MetricType kJaroWinklerMetric = {
    .name = "jaro_winkler",
    .kind = ObjectKind::kText,
    .options = kStringOptions,
    .traits = {.is_metric = false},
    .missing_distance = 1,
    .similarity_offset = 1,
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      const auto compute_distance = [](std::u32string_view a, std::u32string_view b) {
        return JaroWinkler::Compute(a, b, kInfinity);
      };
      return MakeStringSpace({.compute_distance = compute_distance,
                              .create_scorer = EditQuantizer::CreateScorer<JaroWinklerScorer>,
                              .counts_edits = false},
                             settings.options);
    }};

}  // namespace nearwell
