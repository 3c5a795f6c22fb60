// Encodes strings as one byte per code point, and computes signatures that bound edit distance.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace nearwell {

using Symbols = std::span<const uint8_t>;

// A hashed bit set of the adjacent symbol pairs (bigrams) in a string. An edit removes at most two
// pairs, so popcount(a & ~b) / 2 is a lower bound on the edit distance.
using PairSignature = std::array<uint64_t, 4>;
PairSignature ComputePairSignature(Symbols symbols);

inline uint32_t CountPairs(const PairSignature& signature) {
  uint32_t count = 0;
  for (const uint64_t bits : signature) count += std::popcount(bits);
  return count;
}

// Maps code points to one-byte symbols. Each of the most frequent code points has a dedicated
// symbol, and the rest share the remaining symbols. Sharing can only reduce a distance, so the
// distance between symbol strings is a lower bound, and is exact if either string has no shared
// symbol.
class Alphabet {
 public:
  static Alphabet Train(std::span<const std::u32string> sample);

  // Appends the symbols of `text` to `symbols`. Returns true if none of them is shared.
  bool Encode(std::u32string_view text, std::vector<uint8_t>& symbols) const;

  // Returns a signature with one bit per (symbol, nth occurrence); rare ones share bits. Each bit
  // set in a but not in b requires a deletion or substitution, and any length deficit requires
  // insertions, so
  //   d(a, b) >= popcount(a & ~b) + max(0, length b - length a).
  uint64_t ComputeLetterSignature(Symbols symbols) const;

  void Write(ByteWriter& writer) const;
  static Alphabet Read(ByteReader& reader);

 private:
  static constexpr size_t kSymbolCount = 256;
  static constexpr size_t kMaxOccurrences = 8;  // Later occurrences of a symbol are ignored.

  explicit Alphabet(std::vector<char32_t> code_points);

  uint8_t LookUpSymbol(char32_t code_point) const;
  template <typename Visit>
  static void ForEachOccurrence(Symbols symbols, Visit visit);

  std::vector<char32_t> code_points_;  // The code point of each dedicated symbol.
  absl::flat_hash_map<uint32_t, uint8_t> symbols_;
  std::array<uint8_t, 128> ascii_symbols_{};
  std::array<uint8_t, kSymbolCount * kMaxOccurrences> signature_bits_{};
};

}  // namespace nearwell
