// Each group of four coordinates has 16 bytes of signs. Edge 8 * i + j has the low nibble of byte
// 2 * j + i for i below 2, and otherwise the high nibble of byte 2 * j + i - 2. The sums then come
// out in the order of the edges.
#include "core/index/graph/edge_kernels.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/index/graph/edge_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kGroupWidth = 4;
constexpr size_t kGroupBytes = 16;
constexpr float kTableMidpoint = 127.5F;

constexpr size_t GetSignByte(size_t edge) { return 2 * (edge % 8) + edge / 8 % 2; }
constexpr size_t GetSignShift(size_t edge) { return 4 * (edge / 16); }

void EncodeEdge(std::span<const float> source, const float* target, Edge edge, size_t index,
                CodedEdges& edges) {
  const hn::CappedTag<float, kGroupWidth> d;
  auto* const signs = reinterpret_cast<uint8_t*>(&edges + 1) + GetSignByte(index);
  auto magnitudes = hn::Zero(d);
  auto source_dots = hn::Zero(d);
  for (size_t i = 0; i < source.size(); i += hn::Lanes(d)) {
    const auto origin = hn::LoadU(d, &source[i]);
    const auto residual = hn::Sub(hn::LoadU(d, target + i), origin);
    const auto is_positive = hn::Gt(residual, hn::Zero(d));
    magnitudes = hn::Add(magnitudes, hn::Abs(residual));
    source_dots = hn::Add(source_dots, hn::IfThenElse(is_positive, origin, hn::Neg(origin)));
    std::array<uint8_t, 8> bits;
    hn::StoreMaskBits(d, is_positive, bits.data());
    signs[i / kGroupWidth * kGroupBytes] |= bits[0] << (GetSignShift(index) + i % kGroupWidth);
  }
  const float magnitude = hn::GetLane(hn::SumOfLanes(d, magnitudes));
  // The true length keeps the estimate exact at the target, even if coordinates were folded.
  const float factor =
      magnitude > 0 ? 2 * std::min(edge.squared_distance / magnitude, magnitude) : 0;
  edges.targets[index] = edge.target;
  edges.offsets[index] =
      edge.squared_distance + factor * hn::GetLane(hn::SumOfLanes(d, source_dots));
  edges.factors[index] = factor;
}

float BuildSignTable(std::span<const float> query, uint8_t* table) {
  // Row i has the sign of coordinate i in each of the 16 codes.
  static constexpr auto kSigns = [] {
    std::array<std::array<float, kGroupBytes>, kGroupWidth> signs{};
    for (size_t i = 0; i < kGroupWidth; ++i) {
      for (size_t code = 0; code < kGroupBytes; ++code)
        signs[i][code] = (code >> i & 1) != 0 ? 1 : -1;
    }
    return signs;
  }();
  float max_sum = FLT_MIN * kTableMidpoint;
  for (size_t i = 0; i < query.size(); i += kGroupWidth) {
    max_sum = std::max(max_sum, (std::abs(query[i]) + std::abs(query[i + 1])) +
                                    (std::abs(query[i + 2]) + std::abs(query[i + 3])));
  }
  const float step = max_sum / kTableMidpoint;
  const hn::CappedTag<float, kGroupBytes> d;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  for (size_t group = 0; group < query.size() / kGroupWidth; ++group) {
    for (size_t code = 0; code < kGroupBytes; code += hn::Lanes(d)) {
      auto sums = hn::Zero(d);
      for (size_t i = 0; i < kGroupWidth; ++i)
        sums = hn::MulAdd(hn::Set(d, query[group * kGroupWidth + i]),
                          hn::LoadU(d, &kSigns[i][code]), sums);
      const auto levels =
          hn::NearestInt(hn::MulAdd(sums, hn::Set(d, 1 / step), hn::Set(d, kTableMidpoint)));
      hn::StoreU(hn::DemoteTo(bytes, levels), bytes, table + group * kGroupBytes + code);
    }
  }
  return step;
}

// Writes, for each edge, the sum of the entries of `table` that its `signs` select.
HWY_INLINE void SumTableEntries(const uint8_t* signs, std::span<const uint8_t> table,
                                [[maybe_unused]] const char* next,
                                std::array<uint16_t, kDegree>& sums) {
#if HWY_TARGET == HWY_SCALAR
  sums.fill(0);
  for (size_t offset = 0; offset < table.size(); offset += kGroupBytes) {
    for (size_t edge = 0; edge < kDegree; ++edge)
      sums[edge] += table[offset + (signs[offset + GetSignByte(edge)] >> GetSignShift(edge) & 15)];
  }
#else
  const hn::CappedTag<uint8_t, 64> bytes;
  const hn::Repartition<uint16_t, decltype(bytes)> d;
  // An even accumulator also receives 256 times the odd bytes, which are subtracted at the end.
  auto low_even = hn::Zero(d);
  auto low_odd = hn::Zero(d);
  auto high_even = hn::Zero(d);
  auto high_odd = hn::Zero(d);
  const auto nibble = hn::Set(bytes, 15);
  for (size_t offset = 0; offset < table.size(); offset += hn::Lanes(bytes)) {
    __builtin_prefetch(next + offset);
    const auto codes = hn::LoadU(bytes, signs + offset);
    const auto entries = hn::LoadU(bytes, &table[offset]);
    const auto shifted = hn::BitCast(bytes, hn::ShiftRight<4>(hn::BitCast(d, codes)));
    const auto low = hn::BitCast(d, hn::TableLookupBytes(entries, hn::And(codes, nibble)));
    const auto high = hn::BitCast(d, hn::TableLookupBytes(entries, hn::And(shifted, nibble)));
    low_even = hn::Add(low_even, low);
    low_odd = hn::Add(low_odd, hn::ShiftRight<8>(low));
    high_even = hn::Add(high_even, high);
    high_odd = hn::Add(high_odd, hn::ShiftRight<8>(high));
  }
  const auto store_sums = [&](auto vector, size_t first_edge) HWY_ATTR {
    const hn::FixedTag<uint16_t, 8> block;
    std::array<uint16_t, hn::MaxLanes(d)> lanes;
    hn::StoreU(vector, d, lanes.data());
    auto total = hn::LoadU(block, lanes.data());
    for (size_t i = 8; i < lanes.size(); i += 8)
      total = hn::Add(total, hn::LoadU(block, &lanes[i]));
    hn::StoreU(total, block, &sums[first_edge]);
  };
  store_sums(hn::Sub(low_even, hn::ShiftLeft<8>(low_odd)), 0);
  store_sums(low_odd, 8);
  store_sums(hn::Sub(high_even, hn::ShiftLeft<8>(high_odd)), 16);
  store_sums(high_odd, 24);
#endif
}

uint32_t EstimateTargets(const CodedEdges& edges, std::span<const uint8_t> table, float step,
                         float squared_distance, float limit, const char* next,
                         std::array<float, kDegree>& estimates) {
  std::array<uint16_t, kDegree> sums;
  SumTableEntries(reinterpret_cast<const uint8_t*>(&edges + 1), table, next, sums);
  const hn::CappedTag<float, 8> d;
  const hn::Rebind<uint16_t, decltype(d)> shorts;
  // An estimate's error is about 0.6 times its factor times the distance to the source. A walk
  // takes the least of several estimates of a node, so most of that error is added to each. Without
  // that, queries far from all items would stop too early.
  constexpr float kPessimism = 0.4F;
  const float midpoint_sum = kTableMidpoint / kGroupBytes * static_cast<float>(table.size());
  const auto bias = hn::Set(d, step * midpoint_sum + kPessimism * std::sqrt(squared_distance));
  uint32_t mask = 0;
  for (size_t i = 0; i < kDegree; i += hn::Lanes(d)) {
    const auto sum = hn::ConvertTo(
        d, hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), hn::LoadU(shorts, &sums[i])));
    const auto dot = hn::MulSub(sum, hn::Set(d, step), bias);
    const auto base = hn::Add(hn::LoadU(d, &edges.offsets[i]), hn::Set(d, squared_distance));
    const auto estimate =
        hn::Max(hn::NegMulAdd(hn::LoadU(d, &edges.factors[i]), dot, base), hn::Zero(d));
    hn::StoreU(estimate, d, &estimates[i]);
    std::array<uint8_t, 8> bits;
    hn::StoreMaskBits(d, hn::Le(estimate, hn::Set(d, limit)), bits.data());
    mask |= uint32_t{bits[0]} << i;
  }
  return mask;
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(EncodeEdge);
void EncodeEdge(std::span<const float> source, const float* target, Edge edge, size_t index,
                CodedEdges& edges) {
  HWY_DYNAMIC_DISPATCH(EncodeEdge)(source, target, edge, index, edges);
}

HWY_EXPORT(BuildSignTable);
float BuildSignTable(std::span<const float> query, uint8_t* table) {
  return HWY_DYNAMIC_DISPATCH(BuildSignTable)(query, table);
}

HWY_EXPORT(EstimateTargets);
uint32_t EstimateTargets(const CodedEdges& edges, std::span<const uint8_t> table, float step,
                         float squared_distance, float limit, const char* next,
                         std::array<float, kDegree>& estimates) {
  return HWY_DYNAMIC_DISPATCH(EstimateTargets)(edges, table, step, squared_distance, limit, next,
                                               estimates);
}

}  // namespace nearwell
#endif
