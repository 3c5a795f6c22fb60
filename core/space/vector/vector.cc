#include "core/space/vector/vector.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "core/space/vector/distance_kernels.h"

namespace nearwell {
namespace {

constexpr uint16_t kFloat16Padding = 0x7FFF;

}  // namespace

StatusOr<uint32_t> CheckVector(Vector vector) {
  if (vector.empty()) return InvalidArgument("the vector is empty");
  if (vector.size() > limits::kDimensions) {
    return InvalidArgument("vector has dimension {}; the limit is {}", vector.size(),
                           limits::kDimensions);
  }
  if (!std::isfinite(SquaredNorm(vector))) {
    const auto non_finite = std::ranges::find_if(vector, [](float x) { return !std::isfinite(x); });
    return InvalidArgument("vector[{}] is {} as a float32; expected a magnitude of at most 3.4e38",
                           non_finite - vector.begin(), *non_finite);
  }
  return static_cast<uint32_t>(vector.size());
}

StatusOr<std::string> EncodeFloat16(Vector vector) {
  // Any smaller magnitude rounds to at most 65504.
  constexpr float kOverflowThreshold = 65520;
  RETURN_IF_ERROR(CheckVector(vector).status());
  std::vector<uint16_t> halves(vector.size() | 1, kFloat16Padding);
  for (size_t i = 0; i < vector.size(); ++i) {
    if (std::abs(vector[i]) >= kOverflowThreshold) {
      return InvalidArgument(
          "vector[{}] is {}; expected a magnitude of at most 65504, since dtype is float16", i,
          vector[i]);
    }
    halves[i] = Eigen::numext::bit_cast<uint16_t>(Eigen::half(vector[i]));
  }
  return std::string(AsBytes(halves));
}

Vector VectorDecoder::DecodeFloat16(std::string_view object) {
  // The object of a stored record is not aligned.
  std::string aligned_copy;
  if (reinterpret_cast<uintptr_t>(object.data()) % alignof(uint16_t) != 0)
    object = aligned_copy.assign(object);
  const std::span<const uint16_t> halves = AsSpan<uint16_t>(object);
  values_.resize(halves.size() - (halves.back() == kFloat16Padding ? 1 : 0));
  WidenFloat16(halves.data(), values_);
  return values_;
}

std::pair<Vector, Vector> DecodeVectors(std::string_view a, std::string_view b) {
  thread_local std::array<VectorDecoder, 2> decoders;
  return {decoders[0].Decode(a), decoders[1].Decode(b)};
}

}  // namespace nearwell
