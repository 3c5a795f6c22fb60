#pragma once

#include <span>
#include <string>

#include "client/readers/read_options.h"

namespace nearwell::cli {

// Returns the hex form of a fingerprint with one character for each bit, in which `zero` denotes a
// clear bit. As in FPS, bit i is the bit of value 1 << i % 8 in byte i / 8.
std::string PackBits(std::string_view bits, char zero);

bool IsHex(std::string_view text);

// Converts the fingerprints of one file to the hex digits that the API takes.
class FingerprintDecoder {
 public:
  // `sample` holds the file's first fingerprints. The base is that of `options`, or else 16 if
  // `is_hex_format` is set or the sample has a hex letter. Fails if the base is undetermined.
  static StatusOr<FingerprintDecoder> Create(std::span<const std::string> sample,
                                             bool is_hex_format, const ReadOptions& options);

  // Replaces the length that was inferred from the sample.
  void RequireBitCount(size_t bits) { digit_count_ = base_ == 2 ? bits : (bits + 7) / 8 * 2; }

  Status ConvertToHex(std::string& digits) const;

 private:
  int base_ = 16;  // It is 2, 10 or 16.
  // Zero allows any length. The server pads hex on the right, so it would accept a value that has
  // lost a leading zero, and shift its bits.
  size_t digit_count_ = 0;
};

}  // namespace nearwell::cli
