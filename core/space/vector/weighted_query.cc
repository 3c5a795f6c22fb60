#include "core/space/vector/weighted_query.h"

#include <cmath>

#include "core/space/find_kernels.h"
#include "core/space/simd.h"
#include "core/space/vector/code_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/weighted_query.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

float SumWeightedSquares(std::span<const float> weights, const float* point, const uint8_t* code,
                         float step) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<float, kLanes / 2> d;
  const hn::RebindToSigned<decltype(d)> integer_d;
  const hn::Rebind<uint8_t, decltype(d)> byte_d;
  const auto add_terms = [&](size_t i, auto sum) HWY_ATTR {
    const auto level = hn::Sub(hn::PromoteTo(integer_d, hn::LoadU(byte_d, code + i)),
                               hn::Set(integer_d, CoarseBlock::kOffset));
    const auto difference =
        hn::NegMulAdd(hn::ConvertTo(d, level), hn::Set(d, step), hn::LoadU(d, point + i));
    return hn::MulAdd(hn::Mul(difference, hn::LoadU(d, &weights[i])), difference, sum);
  };
  auto even_sum = hn::Zero(d);
  auto odd_sum = hn::Zero(d);
  for (size_t i = 0; i < weights.size(); i += 2 * hn::Lanes(d)) {
    even_sum = add_terms(i, even_sum);
    odd_sum = add_terms(i + hn::Lanes(d), odd_sum);
  }
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(even_sum, odd_sum)));
}

void SumBlockSquares(const float* weights, const float* residual, const CoarseBlock& codes,
                     float* sums) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<float, kLanes> d;
  const hn::RebindToSigned<decltype(d)> integer_d;
  const auto step = hn::Set(d, codes.step);
  const auto offsets = hn::Set(integer_d, static_cast<int32_t>(0x01010101U * CoarseBlock::kOffset));
  // `shifted` has the value of coordinate `i` in its highest byte.
  const auto add_terms = [&](auto shifted, size_t i, auto sum) HWY_ATTR {
    const auto difference =
        hn::NegMulAdd(hn::ConvertTo(d, hn::ShiftRight<24>(shifted)), step, hn::Set(d, residual[i]));
    return hn::MulAdd(hn::Mul(difference, hn::Set(d, weights[i])), difference, sum);
  };
  const size_t word_count = codes.code_words();
  for (size_t position = codes.begin / kLanes * kLanes; position < codes.end;
       position += hn::Lanes(d)) {
    const auto* const words =
        reinterpret_cast<const int32_t*>(codes.words + codes.GetWordIndex(position) + kLanes);
    auto even_sum = hn::Zero(d);
    auto odd_sum = hn::Zero(d);
    for (size_t word = 0, i = 0; word < word_count; ++word, i += CoarseBlock::kQuad) {
      const auto quads = hn::Xor(hn::LoadU(integer_d, words + word * kLanes), offsets);
      even_sum = add_terms(hn::ShiftLeft<24>(quads), i, even_sum);
      odd_sum = add_terms(hn::ShiftLeft<16>(quads), i + 1, odd_sum);
      even_sum = add_terms(hn::ShiftLeft<8>(quads), i + 2, even_sum);
      odd_sum = add_terms(quads, i + 3, odd_sum);
    }
    hn::StoreU(hn::Add(even_sum, odd_sum), d, sums + position);
  }
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(SumWeightedSquares);
float SumWeightedSquares(std::span<const float> weights, const float* point, const uint8_t* code,
                         float step) {
  return HWY_DYNAMIC_DISPATCH(SumWeightedSquares)(weights, point, code, step);
}

HWY_EXPORT(SumBlockSquares);
void SumBlockSquares(const float* weights, const float* residual, const CoarseBlock& codes,
                     float* sums) {
  HWY_DYNAMIC_DISPATCH(SumBlockSquares)(weights, residual, codes, sums);
}

// The terms in kRoundingError cover the rounding of a decoded point, whose norm is at most that of
// the query plus their distance.
constexpr double kRoundingError = 4e-7;

WeightedQuery::WeightedQuery(const Points& points, size_t row, Distortion distortion)
    : point_(points.full[row]),
      distortion_(distortion),
      error_(points.errors[row].full + kRoundingError * points.norms[row]),
      relative_error_(SummationError(distortion.weights.size()) +
                      kRoundingError * distortion.max_factor) {}

Interval WeightedQuery::ToInterval(float squared_distance, double code_error) const {
  const double distance = std::sqrt(squared_distance);
  const double error = distortion_.max_factor * (error_ + code_error) + relative_error_ * distance;
  return {distance - error, distance + error};
}

Interval WeightedQuery::DistanceTo(const char* fine_sketch) const {
  const auto item = LoadUnaligned<CodeSummary>(fine_sketch);
  return ToInterval(
      SumWeightedSquares(distortion_.weights, point_, FineQuery::GetCode(fine_sketch), item.step),
      item.error);
}

void WeightedQuery::Scan(const Block& block, const CoarseSketches& sketches, PointUnits units,
                         CandidateSet& candidates, std::vector<float>& scratch) const {
  const CoarseBlock& codes = sketches.codes;
  const size_t width = distortion_.weights.size();
  scratch.resize(width + RoundUp(block.end, kLanes));
  std::transform(point_, point_ + width, codes.origin, scratch.begin(), std::minus());
  const std::span<float> sums(&scratch[width], block.end);
  SumBlockSquares(distortion_.weights.data(), scratch.data(), codes, sums.data());
  const double code_error = sketches.error + 2 * kRoundingError * std::sqrt(codes.max_squared_norm);
  for (size_t position = block.begin;; ++position) {
    const double max_distance = (units.ToPointCutoff(candidates.cutoff()) +
                                 distortion_.max_factor * (error_ + code_error)) *
                                (1 + 2 * relative_error_);
    position = FindAtMost(sums, position, static_cast<float>(Square(max_distance)));
    if (position == sums.size()) return;
    if (const auto index = static_cast<uint32_t>(position); !block.Excludes(index))
      candidates.OfferUnscaled(
          units.ToCandidate(ToInterval(sums[index], code_error), block.Item(index)));
  }
}

}  // namespace nearwell
#endif
