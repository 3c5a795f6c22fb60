#include "core/space/text/alphabet.h"

#include <algorithm>
#include <numeric>

namespace nearwell {
namespace {

// At least this many symbols are reserved for code points that are not in the sample.
constexpr size_t kMinSharedSymbols = 16;

}  // namespace

PairSignature ComputePairSignature(Symbols symbols) {
  PairSignature signature{};
  for (size_t i = 1; i < symbols.size(); ++i) {
    const uint32_t bit = (uint32_t{symbols[i - 1]} << 8 | symbols[i]) * 0x9E3779B1U >> 24;
    signature[bit / 64] |= uint64_t{1} << bit % 64;
  }
  return signature;
}

Alphabet::Alphabet(std::vector<char32_t> code_points) : code_points_(std::move(code_points)) {
  code_points_.resize(std::min(code_points_.size(), kSymbolCount - kMinSharedSymbols));
  for (size_t symbol = 0; symbol < code_points_.size(); ++symbol) {
    symbols_[code_points_[symbol]] = static_cast<uint8_t>(symbol);
  }
  for (char32_t c = 0; c < ascii_symbols_.size(); ++c) ascii_symbols_[c] = LookUpSymbol(c);
}

template <typename Visit>
void Alphabet::ForEachOccurrence(Symbols symbols, Visit visit) {
  std::array<uint8_t, kSymbolCount> occurrence_counts{};
  for (const uint8_t symbol : symbols) {
    if (occurrence_counts[symbol] < kMaxOccurrences)
      visit(symbol * kMaxOccurrences + occurrence_counts[symbol]++);
  }
}

Alphabet Alphabet::Train(std::span<const std::u32string> sample) {
  // ASCII is always included, so that it gets dedicated symbols if any are free.
  absl::flat_hash_map<uint32_t, size_t> counts;
  for (char32_t c = 0; c < 128; ++c) counts[c] = 0;
  for (const std::u32string& text : sample) {
    for (const char32_t c : text) ++counts[c];
  }
  std::vector<char32_t> code_points;
  for (const auto& [c, count] : counts) code_points.push_back(c);
  std::ranges::sort(code_points, {}, [&](char32_t c) { return std::pair(~counts[c], c); });
  // A large script needs many shared symbols to keep the collision rate low.
  if (code_points.size() > 2 * kSymbolCount) code_points.resize(kSymbolCount / 2);
  Alphabet alphabet(std::move(code_points));

  std::vector<size_t> frequencies(alphabet.signature_bits_.size());
  std::vector<uint8_t> symbols;
  for (const std::u32string& text : sample) {
    symbols.clear();
    alphabet.Encode(text, symbols);
    ForEachOccurrence(symbols, [&](size_t occurrence) { ++frequencies[occurrence]; });
  }
  // In descending frequency, assigns each occurrence to the least loaded bit.
  std::vector<size_t> occurrences(frequencies.size());
  std::iota(occurrences.begin(), occurrences.end(), 0);
  std::ranges::stable_sort(occurrences, std::greater<>(), [&](size_t i) { return frequencies[i]; });
  std::array<size_t, 64> loads{};
  for (const size_t i : occurrences) {
    const size_t bit = frequencies[i] > 0
                           ? std::ranges::min_element(loads) - loads.begin()
                           : (i / kMaxOccurrences + 26 * (i % kMaxOccurrences)) % loads.size();
    loads[bit] += frequencies[i];
    alphabet.signature_bits_[i] = static_cast<uint8_t>(bit);
  }
  return alphabet;
}

uint8_t Alphabet::LookUpSymbol(char32_t code_point) const {
  const auto it = symbols_.find(code_point);
  if (it != symbols_.end()) return it->second;
  return static_cast<uint8_t>(code_points_.size() +
                              code_point % (kSymbolCount - code_points_.size()));
}

bool Alphabet::Encode(std::u32string_view text, std::vector<uint8_t>& symbols) const {
  bool all_dedicated = true;
  for (const char32_t c : text) {
    symbols.push_back(c < ascii_symbols_.size() ? ascii_symbols_[c] : LookUpSymbol(c));
    all_dedicated = all_dedicated && symbols.back() < code_points_.size();
  }
  return all_dedicated;
}

uint64_t Alphabet::ComputeLetterSignature(Symbols symbols) const {
  uint64_t signature = 0;
  ForEachOccurrence(symbols, [&](size_t occurrence) {
    signature |= uint64_t{1} << signature_bits_[occurrence] % 64;
  });
  return signature;
}

void Alphabet::Write(ByteWriter& writer) const {
  writer.PutArray(code_points_);
  writer.Put(signature_bits_);
}

Alphabet Alphabet::Read(ByteReader& reader) {
  Alphabet alphabet(reader.GetArray<char32_t>());
  alphabet.signature_bits_ = reader.Get<decltype(signature_bits_)>();
  return alphabet;
}

}  // namespace nearwell
