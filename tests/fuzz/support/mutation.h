// Changes valid byte strings as the fuzzer input directs.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <string>

namespace nearwell {

// Returns `bytes` with one or more short ranges replaced.
inline std::string MutateBytes(FuzzedDataProvider& input, std::string bytes) {
  do {
    const auto position = input.ConsumeIntegralInRange<size_t>(0, bytes.size());
    const std::string replacement = input.ConsumeRandomLengthString(16);
    bytes.replace(position,
                  input.ConsumeBool() ? input.ConsumeIntegral<uint8_t>() : replacement.size(),
                  replacement);
  } while (input.ConsumeBool());
  return bytes;
}

// Returns `bytes`, which one call in four mutates.
inline std::string MaybeMutateBytes(FuzzedDataProvider& input, std::string bytes) {
  return input.ConsumeIntegralInRange(0, 3) == 3 ? MutateBytes(input, std::move(bytes)) : bytes;
}

}  // namespace nearwell
