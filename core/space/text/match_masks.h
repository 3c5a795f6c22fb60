#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/space/text/alphabet.h"

namespace nearwell {

// The positions of each symbol in a short string, as the bit-parallel algorithms need them.
class MatchMasks {
 public:
  static constexpr size_t kMaxLength = 64;

  // Takes only the first kMaxLength symbols of `text`.
  void Assign(Symbols text) {
    masks_.fill(0);
    for (size_t i = 0; i < std::min(text.size(), kMaxLength); ++i)
      masks_[text[i]] |= uint64_t{1} << i;
  }

  uint64_t operator[](uint8_t symbol) const { return masks_[symbol]; }

 private:
  std::array<uint64_t, 256> masks_{};
};

}  // namespace nearwell
