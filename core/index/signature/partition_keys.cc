#include "core/index/signature/partition_keys.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace nearwell {
namespace {

// Returns where `part` starts in a string of `length`. The last parts are the longest, because the
// endings of words vary least.
int GetPartStart(int length, int part) { return length * part / kPartCount; }

// The hash is stored, so it must be the same in every process.
uint32_t HashSymbols(Symbols symbols, int seed) {
  constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15;
  uint64_t hash = seed * kMultiplier;
  for (const uint8_t symbol : symbols) hash = (std::rotl(hash, 23) + symbol + 1) * kMultiplier;
  return static_cast<uint32_t>(hash >> 32);
}

// Symbols are numbered by frequency, so the most frequent ones share no bit.
uint32_t ComputeSymbolSet(Symbols symbols) {
  uint32_t bits = 0;
  for (const uint8_t symbol : symbols) bits |= 1U << symbol % 32;
  return bits;
}

// Reads `text` as if it were an edited string of `length`. The first part then starts the text, and
// the last part ends it.
class Alignment {
 public:
  // `middle_shift` is how much later the middle part starts in `text` than in the string.
  Alignment(Symbols text, int length, int middle_shift)
      : text_(text),
        length_(length),
        shifts_{0, middle_shift, static_cast<int>(text.size()) - length} {}

  bool ContainsPart(int part) const {
    return GetPartStart(length_, part) + shifts_[part] >= 0 &&
           GetPartStart(length_, part + 1) + shifts_[part] <= std::ssize(text_);
  }

  // Returns the key of `part`, without its cell.
  PartitionKey ComputeBucketKey(int part) const {
    const Symbols symbols = GetPart(part);
    // No edit crosses an intact part, so the two sides use different bits.
    return {.bucket_hash = HashSymbols(symbols, length_),
            .cell = 0,
            .signature = ComputeSymbolSet({text_.begin(), symbols.begin()}) |
                         std::rotl(ComputeSymbolSet({symbols.end(), text_.end()}), 16)};
  }

  PartitionKey ComputeCellKey(int part) const {
    PartitionKey key = ComputeBucketKey(part);
    key.cell = HashSymbols(GetPart((part + 1) % kPartCount), length_) % kCellsPerBucket;
    return key;
  }

 private:
  Symbols GetPart(int part) const {
    const int start = GetPartStart(length_, part);
    return text_.subspan(start + shifts_[part], GetPartStart(length_, part + 1) - start);
  }

  Symbols text_;
  int length_;
  std::array<int, kPartCount> shifts_;
};

// Appends the probe for the strings of `length` that are within `edit_count` of `text` and have
// `part` intact, if there can be any. Unless `is_whole_bucket`, the next part must be intact too.
void AppendProbe(Symbols text, int length, int edit_count, int part, int middle_shift,
                 bool is_whole_bucket, PartitionProbes& probes) {
  const int excess_length = static_cast<int>(text.size()) - length;
  const Alignment alignment(text, length, middle_shift);
  if (std::abs(excess_length) > edit_count || !alignment.ContainsPart(part) ||
      (!is_whole_bucket && !alignment.ContainsPart((part + 1) % kPartCount)))
    return;
  // An insertion removes no symbol, and a deletion adds none.
  probes.push_back(
      {.key = is_whole_bucket ? alignment.ComputeBucketKey(part) : alignment.ComputeCellKey(part),
       .part = static_cast<uint8_t>(part),
       .is_whole_bucket = is_whole_bucket,
       .max_missing_bits = static_cast<uint8_t>(edit_count - std::max(-excess_length, 0)),
       .max_extra_bits = static_cast<uint8_t>(edit_count - std::max(excess_length, 0))});
}

// A swap across a boundary changes two parts. If another edit changes the third, then undoing the
// swap restores the outer part at that boundary.
void AppendSwapProbes(const PartitionQuery& query, int length, PartitionProbes& probes) {
  absl::InlinedVector<uint8_t, 64> text(query.symbols.begin(), query.symbols.end());
  const auto text_length = static_cast<int>(text.size());
  for (const int part : {0, 2}) {
    const int boundary =
        part == 0 ? GetPartStart(length, 1) : GetPartStart(length, 2) + text_length - length;
    if (boundary <= 0 || boundary >= text_length) continue;
    std::swap(text[boundary - 1], text[boundary]);
    AppendProbe(text, length, query.radius - 1, part, 0, query.radius == 2, probes);
    std::swap(text[boundary - 1], text[boundary]);
  }
}

void AppendLengthProbes(const PartitionQuery& query, int length, PartitionProbes& probes) {
  const int excess_length = static_cast<int>(query.symbols.size()) - length;
  const auto append_probe = [&](int part, int middle_shift) {
    AppendProbe(query.symbols, length, query.radius, part, middle_shift, query.radius == 2, probes);
  };
  append_probe(0, 0);
  if (query.radius == 0) return;
  append_probe(2, 0);
  if (query.radius == 1) {
    append_probe(1, excess_length);
  } else {
    // If neither outer part is intact, each has one edit.
    for (int shift = -1; shift <= 1; ++shift) {
      if (std::abs(excess_length - shift) <= 1) append_probe(1, shift);
    }
  }
  if (query.allows_swaps) AppendSwapProbes(query, length, probes);
}

}  // namespace

std::array<PartitionKey, kPartCount> ComputePartitionKeys(Symbols string) {
  const Alignment alignment(string, static_cast<int>(string.size()), 0);
  return {alignment.ComputeCellKey(0), alignment.ComputeCellKey(1), alignment.ComputeCellKey(2)};
}

void AppendPartitionProbes(const PartitionQuery& query, int min_length, int max_length,
                           PartitionProbes& probes) {
  const auto query_length = static_cast<int>(query.symbols.size());
  max_length = std::min(max_length, query_length + query.radius);
  for (int length = std::max(min_length, query_length - query.radius); length <= max_length;
       ++length) {
    AppendLengthProbes(query, length, probes);
  }
}

}  // namespace nearwell
