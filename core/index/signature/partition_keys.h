// The keys under which a PartitionIndex stores a string, and those that a query must look up.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <cstdint>

#include "core/space/text/alphabet.h"

namespace nearwell {

inline constexpr int kPartCount = 3;
// With this many cells, the offsets of a bucket fill one cache line.
inline constexpr uint32_t kCellsPerBucket = 15;

struct PartitionKey {
  uint32_t bucket_hash;  // Covers the part and the string's length.
  uint32_t cell;         // Depends on the next part, or the first after the last.
  // A hashed set of the symbols outside the part. An edit there adds at most one bit, and removes
  // at most one.
  uint32_t signature;
};

// Returns the key of `string` in the table of each part.
std::array<PartitionKey, kPartCount> ComputePartitionKeys(Symbols string);

// Matches the entries of one bucket or cell whose signatures are close to that of `key`.
struct PartitionProbe {
  PartitionKey key;
  uint8_t part;
  bool is_whole_bucket;
  uint8_t max_missing_bits;
  uint8_t max_extra_bits;
};

inline constexpr size_t kMaxPartitionProbes = 32;
using PartitionProbes = absl::InlinedVector<PartitionProbe, kMaxPartitionProbes>;

struct PartitionQuery {
  Symbols symbols;
  int radius;  // Less than kPartCount.
  bool allows_swaps;

  // In a shorter query, one swap around an inserted symbol can change all three parts.
  bool is_supported() const { return !allows_swaps || symbols.size() > kPartCount; }
};

// Appends probes of which at least one matches each string that is within the radius of `query`
// and has a length in [min_length, max_length]. The query must be supported.
void AppendPartitionProbes(const PartitionQuery& query, int min_length, int max_length,
                           PartitionProbes& probes);

}  // namespace nearwell
