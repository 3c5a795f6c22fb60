// A vector object holds float32 values or, if its size is not a multiple of four, float16 values.
// An even number of those is followed by a NaN as padding.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"
#include "core/runtime/options.h"

namespace nearwell {

using Vector = std::span<const float>;

inline constexpr std::array<std::string_view, 2> kDtypeNames = {"float32", "float16"};
inline constexpr OptionSpec kDtypeOption = {
    .name = "dtype", .type = OptionSpec::Type::kChoice, .choices = kDtypeNames};

inline bool SelectsFloat16(const Options& options) {
  return kDtypeOption.GetText(options) == kDtypeNames.back();
}

// Checks that `vector` is nonempty, finite and within the dimension limit. Returns its dimension.
StatusOr<uint32_t> CheckVector(Vector vector);

// Rounds `vector` to the nearest float16 values. Fails if one is out of their range.
StatusOr<std::string> EncodeFloat16(Vector vector);

inline bool IsFloat16(std::string_view object) { return object.size() % sizeof(float) != 0; }

// Reads vector objects of either type. A result is valid until the next call.
class VectorDecoder {
 public:
  Vector Decode(std::string_view object) {
    return IsFloat16(object) ? DecodeFloat16(object) : AsSpan<float>(object);
  }

 private:
  Vector DecodeFloat16(std::string_view object);

  std::vector<float> values_;
};

// Decodes both operands of a distance, into buffers that belong to the calling thread.
std::pair<Vector, Vector> DecodeVectors(std::string_view a, std::string_view b);

}  // namespace nearwell
