// The SIMD scan of a block's coarse codes. code_kernels.h gives the bound that it relies on.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "core/space/vector/code_kernels.h"

namespace nearwell {

// The step and the error of one low-bit code, as two bfloat16 values.
struct CodeScale {
  static constexpr uint32_t kHighHalf = 0xFFFF0000;

  uint32_t bits;

  // summary.step must be a bfloat16. The error is rounded up.
  static CodeScale Create(CodeSummary summary) {
    return {std::bit_cast<uint32_t>(summary.step) |
            (std::bit_cast<uint32_t>(summary.error) + ~kHighHalf) >> 16};
  }
  float error() const { return std::bit_cast<float>(bits << 16); }
};

// The codes of a block's points, relative to a per-block origin.
struct CoarseBlock {
  // Points are interleaved in groups of kLanes, so that a scan reads one stream: one 32-bit word of
  // each point, then the next word. A point's first word is the squared norm of its code, or
  // infinity for padding. Below 8 bits, its second is a CodeScale. Each other word holds quads of
  // four values, one value of each quad per byte, from the low bits up. An 8-bit value is offset by
  // kOffset, because the dot-product instructions require one unsigned operand. A narrower one is a
  // level of QuantizeToLevels().
  static constexpr size_t kQuad = 4;
  static constexpr int kOffset = 128;

  size_t begin;  // Positions in [begin, end) are filtered.
  size_t end;
  size_t width;
  int bits;                // 2, 4 or 8 for each value.
  int storage_bits;        // The same, or 8 after UnpackCodes().
  float step;              // For 8 bits; a narrower code has its own.
  float max_squared_norm;  // This excludes padding.
  const float* origin;
  const uint32_t* words;
  const void* next = nullptr;  // A prefetch hint; see Block::next.
  // If set, the squared norms and all distances are under these; see ApplyWeights().
  std::span<const float> weights{};

  static constexpr size_t CountHeaderWords(int bits) { return bits < 8 ? 2 : 1; }
  size_t code_words() const { return DivideRoundingUp(width * storage_bits, 32); }
  size_t point_words() const { return CountHeaderWords(bits) + code_words(); }
  // Returns the index of the first word of the point at `position`. Its later words follow at a
  // stride of kLanes.
  size_t GetWordIndex(size_t position) const {
    return position / kLanes * kLanes * point_words() + position % kLanes;
  }
  float GetOwnError(size_t position) const {
    return CodeScale{words[GetWordIndex(position) + kLanes]}.error();
  }
};

// The inputs and outputs of FilterCodes() for one query. Each output array needs kLanes entries of
// padding.
struct CodeFilterState {
  static constexpr size_t kMaxBatchSize = 4;

  // Inputs. A code is kept unless its own error proves its original beyond `threshold` of `point`.
  const float* point;
  float threshold;
  // The assumed limit on the cosine between a low-bit code's error and the query. Only 1 is proven.
  float max_error_cosine = 1;
  int8_t* code;           // Scratch.
  int32_t* initial_sums;  // Scratch: one entry per kLanes values of `code`.

  // Outputs. The squared distance from the query's code to the code at positions[i] is within
  // `rounding_error` of squared_distances[i], and the query's code is within `error` of `point`.
  uint32_t candidate_count;
  int32_t* positions;
  float* squared_distances;
  float rounding_error;
  float error;
  // The distance from the query's code to the block's origin, times `max_error_cosine`.
  float norm;
};

// Owns the arrays of one CodeFilterState.
class CodeFilterBuffers {
 public:
  // Returns a state for blocks of up to `max_count` codes of `width` values.
  CodeFilterState CreateState(size_t width, size_t max_count) {
    code_.resize(RoundUp(width, kLanes));
    initial_sums_.resize(DivideRoundingUp(width, kLanes));
    positions_.resize(max_count + 2 * kLanes);
    squared_distances_.resize(positions_.size());
    CodeFilterState state{};
    state.code = code_.data();
    state.initial_sums = initial_sums_.data();
    state.positions = positions_.data();
    state.squared_distances = squared_distances_.data();
    return state;
  }

 private:
  AlignedVector<int8_t> code_;
  std::vector<int32_t> initial_sums_;
  std::vector<int32_t> positions_;
  std::vector<float> squared_distances_;
};

// Filters `block` for 1 to kMaxBatchSize `queries`. If a threshold is infinite, padding positions
// are returned too.
void FilterCodes(const CoarseBlock& block, std::span<CodeFilterState> queries);

}  // namespace nearwell
