#include "core/space/vector/block_copies.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include "core/space/vector/weighted_query.h"

namespace nearwell {
namespace {

constexpr auto kPaddingNorm = std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity());

// Makes `buffer` the words of `block`.
void Allocate(CoarseBlock& block, AlignedVector<uint32_t>& buffer) {
  buffer.resize(std::max(buffer.size(), block.GetWordIndex(RoundUp(block.end, kLanes))));
  block.words = buffer.data();
}

}  // namespace

CoarseBlock UnpackCodes(const CoarseBlock& block, AlignedVector<uint32_t>& buffer) {
  constexpr size_t kHeaderValues = CoarseBlock::CountHeaderWords(4) * kLanes;
  CoarseBlock unpacked = block;
  unpacked.storage_bits = 8;
  Allocate(unpacked, buffer);
  const uint32_t mask = 0x01010101 * ((1 << block.bits) - 1);
  for (size_t position = block.begin / kLanes * kLanes; position < block.end; position += kLanes) {
    const uint32_t* const in = block.words + block.GetWordIndex(position);
    uint32_t* out = std::copy_n(in, kHeaderValues, &buffer[unpacked.GetWordIndex(position)]);
    for (size_t bit = 0; bit < unpacked.code_words() * block.bits;
         bit += block.bits, out += kLanes) {
#pragma omp simd
      for (size_t lane = 0; lane < kLanes; ++lane)
        out[lane] = in[kHeaderValues + bit / 8 * kLanes + lane] >> bit % 8 & mask;
    }
  }
  return unpacked;
}

CoarseBlock SelectCodes(const CoarseBlock& block, std::span<const uint32_t> positions,
                        AlignedVector<uint32_t>& buffer) {
  CoarseBlock selected = block;
  selected.begin = 0;
  selected.end = positions.size();
  Allocate(selected, buffer);
  const size_t point_words = block.point_words();
  for (size_t i = 0; i < RoundUp(positions.size(), kLanes); ++i) {
    const bool is_padding = i >= positions.size();
    const uint32_t* const in = block.words + block.GetWordIndex(positions[is_padding ? 0 : i]);
    uint32_t* const out = &buffer[selected.GetWordIndex(i)];
    for (size_t word = 0; word < point_words; ++word) out[word * kLanes] = in[word * kLanes];
    if (is_padding) out[0] = kPaddingNorm;
  }
  return selected;
}

CoarseBlock ApplyWeights(const CoarseBlock& block, std::span<const float> weights,
                         AlignedVector<uint32_t>& buffer) {
  CoarseBlock weighted = block;
  weighted.weights = weights;
  weighted.max_squared_norm = 0;
  Allocate(weighted, buffer);
  const size_t begin = block.begin / kLanes * kLanes;
  const size_t end = RoundUp(block.end, kLanes);
  std::copy(block.words + block.GetWordIndex(begin), block.words + block.GetWordIndex(end),
            buffer.data() + block.GetWordIndex(begin));
  std::vector<float> squared_norms(end);
  SumBlockSquares(weights.data(), std::vector<float>(weights.size()).data(), block,
                  squared_norms.data());
  for (size_t position = begin; position < end; ++position) {
    const bool is_padding = position >= block.end;
    buffer[block.GetWordIndex(position)] =
        is_padding ? kPaddingNorm : std::bit_cast<uint32_t>(squared_norms[position]);
    weighted.max_squared_norm = std::max(weighted.max_squared_norm, squared_norms[position]);
  }
  return weighted;
}

}  // namespace nearwell
