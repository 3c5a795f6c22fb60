// Finds the candidates within two edits of a query by the pigeonhole principle, as Pass-Join does:
// if a string is cut into three parts, then two edits leave one part intact, and one edit two.
//
// Each part has a hash table. That part and the string's length select a bucket, and the next part
// selects a cell of that bucket. The entries of a bucket are consecutive, in order of cell. An
// entry is a slot, with a signature of the symbols outside the part that rejects most false
// candidates.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>

#include "core/index/index_type.h"
#include "core/index/signature/partition_keys.h"

namespace nearwell {

class PartitionIndex {
 public:
  using Slots = absl::InlinedVector<uint32_t, 1024>;
  struct Candidates {
    Slots slots;
    size_t examined_entry_count = 0;
  };

  // Indexes the objects of `input`, whose quantizer is an EditQuantizer. `order` has the object
  // index of each slot.
  static Status Write(const IndexInput& input, std::span<const uint32_t> order,
                      ByteWriter& directory);
  static StatusOr<PartitionIndex> Open(ByteReader& directory, const StoredIndex& stored);

  // Fills the empty `candidates` with the distinct slots that match any of `probes`. Returns false,
  // with unspecified `candidates`, once there are more than `max_count` matches.
  StatusOr<bool> FindCandidates(std::span<const PartitionProbe> probes, size_t max_count,
                                Candidates& candidates, IoCounters& io) const;

 private:
  struct Table {
    Column buckets;  // A row has the index of each cell's first entry, and that of their end.
    Column groups;   // A row is an EntryGroup.
  };

  uint32_t slot_count_ = 0;
  std::array<Table, kPartCount> tables_;
};

}  // namespace nearwell
