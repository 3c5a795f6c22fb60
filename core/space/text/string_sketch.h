// The block format for strings: signatures for filtering, and symbols for computing distances.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "core/space/text/alphabet.h"
#include "core/space/text/bit_sliced.h"

namespace nearwell {

// The encoded form in which a string is compared.
struct SketchedString {
  std::vector<uint8_t> symbols;
  bool exact = true;  // Whether distances between symbol strings are exact for this string.
  uint64_t letters = 0;
  PairSignature pairs{};
};

// Aggregates a set of strings, to bound the distance to all of them at once.
struct StringSummary {
  uint64_t and_mask = UINT64_MAX;  // The AND and OR of the letter signatures.
  uint64_t or_mask = 0;
  uint32_t min_length = UINT32_MAX;
  uint32_t max_length = 0;

  void Add(uint64_t letters, size_t length);
};

// A block is a Header in one cache line, followed by the arrays below in order.
//
// Short strings have letter signatures, with one summary per kGroup strings and one per kGroup
// groups. Long strings saturate a letter signature, so they have pair signatures instead.
//
// Many strings of one moderate length also have BitPlanes. Those give distances as fast as pair
// signatures give bounds, and so replace them.
struct StringBlock {
  static constexpr size_t kGroup = 16;
  static constexpr size_t kMaxStrings = 4096;

  enum class SignatureKind : uint8_t { kLetters, kPairs, kNone };

  struct Header {
    StringSummary summary;
    uint32_t signature_word_count = 0;
    uint32_t plane_word_count = 0;
    uint32_t max_pair_count = 0;  // The most bits that any pair signature has.
    uint16_t unused = 0;
    uint8_t symbol_bits = 0;  // See BitPlanes. It is 0 if there are none.
    SignatureKind signature_kind = SignatureKind::kLetters;
  };

  Header header;
  size_t count;
  // Each run of kGroup summaries stores its `and_mask` values, then its `or_mask` values.
  const uint64_t* top_summaries;
  const uint64_t* group_summaries;
  // Each group stores its letter signatures, or its pair signatures interleaved by word.
  const uint64_t* signatures;
  const uint64_t* planes;  // Those of each kMaxSlicedStrings strings in turn.
  // Offsets into `symbols`, plus an end offset. A block of uniform length has none.
  const uint32_t* offsets;
  const uint8_t* symbols;

  bool has_uniform_length() const { return header.summary.min_length == header.summary.max_length; }

  uint32_t GetOffset(uint32_t position) const {
    return has_uniform_length() ? position * header.summary.min_length : offsets[position];
  }
  Symbols GetString(uint32_t position) const {
    return {symbols + GetOffset(position), symbols + GetOffset(position + 1)};
  }

  // Returns the planes of the strings from `first`, which is a multiple of kMaxSlicedStrings.
  BitPlanes GetPlanes(size_t first) const {
    const uint32_t length = header.summary.min_length;
    return {planes + first / 64 * length * header.symbol_bits,
            std::min(count - first, kMaxSlicedStrings), length, header.symbol_bits};
  }

  // Returns whether the strings at positions `first` to `last`, inclusive, are all equal. Always
  // returns false if the block's strings differ in length.
  bool AreDuplicates(uint32_t first, uint32_t last) const {
    return has_uniform_length() &&
           (header.signature_kind != SignatureKind::kLetters ||
            signatures[first] == signatures[last]) &&
           std::equal(symbols + GetOffset(first), symbols + GetOffset(last),
                      symbols + GetOffset(first + 1));
  }

  // `offsets` delimits the strings in `symbols`.
  static std::string Encode(const Alphabet& alphabet, Symbols symbols,
                            std::span<const uint32_t> offsets);

  static StringBlock View(std::string_view bytes, size_t count) {
    StringBlock block;
    block.header = LoadUnaligned<Header>(bytes.data());
    block.count = count;
    // This has no branch, because a graph's walk alternates between the kinds of block.
    const size_t letter_flag = block.header.signature_kind == SignatureKind::kLetters ? 1 : 0;
    block.top_summaries = reinterpret_cast<const uint64_t*>(bytes.data() + kCacheLineBytes);
    block.group_summaries =
        block.top_summaries + letter_flag * CountSummaryWords(count, kGroup * kGroup);
    block.signatures = block.group_summaries + letter_flag * CountSummaryWords(count, kGroup);
    block.planes = block.signatures + block.header.signature_word_count;
    block.offsets = reinterpret_cast<const uint32_t*>(block.planes + block.header.plane_word_count);
    block.symbols = reinterpret_cast<const uint8_t*>(block.offsets +
                                                     (block.has_uniform_length() ? 0 : count + 1));
    return block;
  }

  // Returns the number of words needed for one summary per `stride` of `count` strings.
  static size_t CountSummaryWords(size_t count, size_t stride) {
    return 2 * RoundUp(DivideRoundingUp(count, stride), kGroup);
  }
};

// Writes to `positions` the strings whose signature lower bound is in [min_bound, max_bound], and
// returns their count. It may write up to kGroup entries past that count. Without signatures, every
// bound is 0.
size_t FilterStrings(const StringBlock& block, const SketchedString& query, uint32_t min_bound,
                     uint32_t max_bound, uint32_t* positions);

// Writes to `bounds` a lower bound on the distance from `query` to the strings of each summary.
void ComputeSummaryBounds(std::span<const StringSummary> summaries, const SketchedString& query,
                          float* bounds);

}  // namespace nearwell
