// The two sketches of a vector.
//
// The coarse sketch encodes the leading coordinates, and is stored in a block that is scanned
// sequentially. The fine sketch encodes all coordinates, and is the detail that is read only for
// candidates. If the coarse sketch has every coordinate in 8 bits, there is no fine sketch.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "core/space/vector/filter_kernels.h"
#include "core/space/vector/pca_transform.h"

namespace nearwell {

// A coarse block is a header of one cache line, then CoarseBlock's origin and words.
struct CoarseSketches {
  CoarseBlock codes;
  // The maximum distance from a code to its vector's exact leading point, beyond its own error.
  float error;

  static std::string Encode(const Points& points, size_t width, int bits);
  static CoarseSketches View(std::string_view bytes, size_t count, size_t width, int bits);

  // Returns a lower bound on the distance from the code of `query` to the point whose code is at
  // `position`, apart from `error`. `squared_distance` is FilterCodes()' result for that position.
  double ComputeLowerBound(const CodeFilterState& query, size_t position,
                           double squared_distance) const {
    const double squared = std::max(squared_distance - query.rounding_error, 0.0);
    if (codes.bits == 8) return std::sqrt(squared);
    const double own_error = codes.GetOwnError(position);
    return std::max(std::sqrt(squared) - own_error,
                    std::sqrt(std::max(squared - 2 * query.norm * own_error, 0.0)));
  }
};

// A fine sketch is a CodeSummary, then an 8-bit code that is offset by CoarseBlock::kOffset.
constexpr size_t FineSketchBytes(size_t dimension) {
  return sizeof(CodeSummary) + RoundUp(dimension, kLanes);
}

void EncodeFineSketches(const Points& points, std::span<std::string> sketches);

// A query for fine sketches, quantized twice. With 16 bits its error is negligible relative to that
// of the items' 8 bits. With 7 bits it rejects most of a list of sketches in less than half the
// time.
class FineQuery {
 public:
  void Assign(const Points& points, size_t row);

  // Returns bounds on the exact distance from the query to the point that `sketch` encodes.
  Interval DistanceTo(const char* sketch) const {
    const auto item = LoadUnaligned<CodeSummary>(sketch);
    const auto dot =
        static_cast<int32_t>(Dot(precise_.code, GetCode(sketch)) - precise_.offset_dot);
    const double distance =
        std::sqrt(std::max(ComputeSquaredDistance(precise_.summary, item, dot), 0.0));
    const double error = double{precise_.summary.error} + item.error;
    return {distance - error, distance + error};
  }

  // Sets `survivors` to the indices of those `codes` that may be within `cutoff`. Each is a result
  // of GetCode(). `dots` is scratch.
  void Filter(std::span<const uint8_t* const> codes, double cutoff, std::vector<int32_t>& dots,
              std::vector<uint32_t>& survivors) const;

  static const uint8_t* GetCode(const char* sketch) {
    return reinterpret_cast<const uint8_t*>(sketch + sizeof(CodeSummary));
  }
  static const char* GetSketch(const uint8_t* code) {
    return reinterpret_cast<const char*>(code) - sizeof(CodeSummary);
  }

 private:
  template <typename Value>
  struct QueryCode {
    CodeSummary summary{};
    AlignedVector<Value> code;
    uint32_t offset_dot = 0;  // The part of a dot product that is due to the items' offset.

    void Assign(const Points& points, size_t row, float step);
  };

  static double ComputeSquaredDistance(CodeSummary query, CodeSummary item, int32_t dot) {
    return Square<double>(query.step) * query.sum_of_squares +
           Square<double>(item.step) * item.sum_of_squares - 2.0 * dot * query.step * item.step;
  }

  QueryCode<int16_t> precise_;
  QueryCode<int8_t> fast_;
};

}  // namespace nearwell
