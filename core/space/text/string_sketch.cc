#include "core/space/text/string_sketch.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"

namespace nearwell {
namespace {

constexpr size_t kGroup = StringBlock::kGroup;
constexpr size_t kPairWords = std::tuple_size_v<PairSignature>;
// Pair signatures prune better than letter signatures from about this mean length.
constexpr size_t kMinPairSignatureLength = 28;

// Signatures prune shorter strings well, and the planes of longer ones would save little time.
bool ShouldStorePlanes(const StringSummary& summary, size_t count) {
  constexpr size_t kMinLength = 20;
  constexpr size_t kMaxLength = 64;
  return summary.min_length == summary.max_length && summary.min_length >= kMinLength &&
         summary.max_length <= kMaxLength && count >= kMaxSlicedStrings / 2;
}

// Also sets `header.max_pair_count`.
std::vector<uint64_t> BuildPairSignatures(Symbols symbols, std::span<const uint32_t> offsets,
                                          StringBlock::Header& header) {
  std::vector<uint64_t> words(RoundUp(offsets.size() - 1, kGroup) * kPairWords);
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    const PairSignature pairs =
        ComputePairSignature(symbols.subspan(offsets[i], offsets[i + 1] - offsets[i]));
    header.max_pair_count = std::max(header.max_pair_count, CountPairs(pairs));
    for (size_t word = i / kGroup * kPairWords; const uint64_t bits : pairs)
      words[word++ * kGroup + i % kGroup] = bits;
  }
  return words;
}

// Also sets `header.symbol_bits`. The last planes are filled with copies of the last string, which
// cannot delay the kernel's early exit.
std::vector<uint64_t> BuildPlanes(Symbols symbols, size_t count, StringBlock::Header& header) {
  const size_t length = header.summary.min_length;
  header.symbol_bits = static_cast<uint8_t>(std::bit_width(std::ranges::max(symbols) | 1U));
  const size_t plane_count = length * header.symbol_bits;
  const size_t padded_count = RoundUp(count, kMaxSlicedStrings);
  std::vector<uint64_t> words(padded_count / 64 * plane_count);
  for (size_t i = 0; i < padded_count; ++i) {
    size_t plane = i / kMaxSlicedStrings * plane_count;
    for (const uint64_t symbol : symbols.subspan(std::min(i, count - 1) * length, length)) {
      for (size_t bit = 0; bit < header.symbol_bits; ++bit, ++plane) {
        words[plane * BitPlanes::kPlaneWords + i % kMaxSlicedStrings / 64] |= (symbol >> bit & 1)
                                                                              << i % 64;
      }
    }
  }
  return words;
}

std::vector<uint64_t> BuildSummaries(std::span<const uint64_t> letters, size_t stride) {
  std::vector<uint64_t> words(StringBlock::CountSummaryWords(letters.size(), stride));
  for (size_t i = 0; i * stride < letters.size(); ++i) {
    StringSummary summary;
    for (const uint64_t signature :
         letters.subspan(i * stride, std::min(stride, letters.size() - i * stride))) {
      summary.Add(signature, 0);
    }
    const size_t word = i / kGroup * 2 * kGroup + i % kGroup;
    words[word] = summary.and_mask;
    words[word + kGroup] = summary.or_mask;
  }
  return words;
}

}  // namespace

void StringSummary::Add(uint64_t letters, size_t length) {
  and_mask &= letters;
  or_mask |= letters;
  min_length = std::min(min_length, static_cast<uint32_t>(length));
  max_length = std::max(max_length, static_cast<uint32_t>(length));
}

std::string StringBlock::Encode(const Alphabet& alphabet, Symbols symbols,
                                std::span<const uint32_t> offsets) {
  const size_t count = offsets.size() - 1;
  Header header;
  std::vector<uint64_t> letters(count);
  for (size_t i = 0; i < count; ++i) {
    const Symbols string = symbols.subspan(offsets[i], offsets[i + 1] - offsets[i]);
    letters[i] = alphabet.ComputeLetterSignature(string);
    header.summary.Add(letters[i], string.size());
  }
  std::vector<uint64_t> planes;
  if (ShouldStorePlanes(header.summary, count)) planes = BuildPlanes(symbols, count, header);
  std::vector<uint64_t> signatures;
  if (symbols.size() < kMinPairSignatureLength * count) {
    signatures = letters;
    signatures.resize(RoundUp(count, kGroup));
  } else if (planes.empty()) {
    header.signature_kind = SignatureKind::kPairs;
    signatures = BuildPairSignatures(symbols, offsets, header);
  } else {
    header.signature_kind = SignatureKind::kNone;
  }
  header.plane_word_count = static_cast<uint32_t>(planes.size());
  header.signature_word_count = static_cast<uint32_t>(signatures.size());

  std::string bytes = PadToCacheLine(header);
  if (header.signature_kind == SignatureKind::kLetters) {
    bytes.append(AsBytes(BuildSummaries(letters, kGroup * kGroup)))
        .append(AsBytes(BuildSummaries(letters, kGroup)));
  }
  bytes.append(AsBytes(signatures)).append(AsBytes(planes));
  if (header.summary.min_length != header.summary.max_length) bytes.append(AsBytes(offsets));
  return bytes.append(AsBytes(symbols));
}

}  // namespace nearwell
