#include "core/index/signature/partition_index.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

#include "core/index/signature/entry_kernels.h"
#include "core/space/text/edit_quantizer.h"

namespace nearwell {
namespace {

using Bucket = std::array<uint32_t, kCellsPerBucket + 1>;

// More items to a bucket make a table smaller, and add false candidates to each probe.
uint32_t GetBucketCount(size_t slot_count) { return static_cast<uint32_t>(slot_count / 48 + 1); }

uint32_t GetGroupCount(size_t slot_count) {
  return static_cast<uint32_t>(DivideRoundingUp(slot_count, EntryGroup::kSize));
}

uint32_t GetBucketIndex(const PartitionKey& key, size_t slot_count) {
  return static_cast<uint32_t>(uint64_t{key.bucket_hash} * GetBucketCount(slot_count) >> 32);
}

struct UnsortedEntry {
  uint32_t cell;  // An index into the concatenated buckets.
  uint32_t signature;
};

// `entries` is indexed by slot.
void WriteTable(std::span<const UnsortedEntry> entries, PageWriter& pages, ByteWriter& directory) {
  // The last offset of each bucket acts as an empty cell.
  const uint32_t bucket_count = GetBucketCount(entries.size());
  std::vector<uint32_t> offsets(bucket_count * std::tuple_size_v<Bucket>);
  for (const UnsortedEntry& entry : entries) ++offsets[entry.cell];
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0U);
  Column::WriteFixed(AsBytes(offsets), bucket_count, pages, directory);

  std::vector<EntryGroup> groups(GetGroupCount(entries.size()));
  for (uint32_t slot = 0; const UnsortedEntry& entry : entries) {
    const uint32_t index = offsets[entry.cell]++;
    EntryGroup& group = groups[index / EntryGroup::kSize];
    group.signatures[index % EntryGroup::kSize] = entry.signature;
    group.slots[index % EntryGroup::kSize] = slot++;
  }
  Column::WriteFixed(AsBytes(groups), groups.size(), pages, directory);
}

// Keeps the first of equal slots. A hash table is several times faster than sorting here.
void RemoveDuplicates(PartitionIndex::Slots& slots) {
  constexpr uint32_t kEmpty = UINT32_MAX;
  const int bits = std::bit_width(4 * slots.size() + 1);
  absl::InlinedVector<uint32_t, 4096> seen(size_t{1} << bits, kEmpty);
  size_t count = 0;
  for (const uint32_t slot : slots) {
    size_t index = slot * 0x9E3779B97F4A7C15 >> (64 - bits);
    // This tests for both an empty and an equal entry with one, predictable branch.
    while (std::min(seen[index] ^ kEmpty, seen[index] ^ slot) != 0)
      index = (index + 1) & (seen.size() - 1);
    slots[count] = slot;
    count += std::exchange(seen[index], slot) == kEmpty ? 1 : 0;
  }
  slots.resize(count);
}

}  // namespace

Status PartitionIndex::Write(const IndexInput& input, std::span<const uint32_t> order,
                             ByteWriter& directory) {
  const auto& quantizer = static_cast<const EditQuantizer&>(input.quantizer);
  std::array<std::vector<UnsortedEntry>, kPartCount> tables;
  for (std::vector<UnsortedEntry>& entries : tables) entries.resize(order.size());
  RETURN_IF_ERROR(input.task.ForEachSlice(order.size(), 4096, [&](size_t begin, size_t end) {
    std::u32string code_points;
    std::vector<uint8_t> symbols;
    for (size_t slot = begin; slot < end; ++slot) {
      symbols.clear();
      quantizer.AppendSymbols(input.objects[order[slot]], code_points, symbols);
      for (size_t part = 0; const PartitionKey& key : ComputePartitionKeys(symbols)) {
        tables[part++][slot] = {
            GetBucketIndex(key, order.size()) * (kCellsPerBucket + 1) + key.cell, key.signature};
      }
    }
  }));
  for (const std::vector<UnsortedEntry>& entries : tables) {
    RETURN_IF_ERROR(input.task.Check());
    WriteTable(entries, input.pages, directory);
  }
  return OkStatus();
}

StatusOr<PartitionIndex> PartitionIndex::Open(ByteReader& directory, const StoredIndex& stored) {
  PartitionIndex index;
  index.slot_count_ = stored.slot_count;
  const auto open_column = [&](uint32_t row_count, size_t width) -> StatusOr<Column> {
    ASSIGN_OR_RETURN(Column column,
                     Column::Open(directory, row_count, stored.file, PageKind::kIndex));
    if (column.bytes() != row_count * width) return MalformedError("partition index");
    return column;
  };
  for (Table& table : index.tables_) {
    ASSIGN_OR_RETURN(table.buckets, open_column(GetBucketCount(stored.slot_count), sizeof(Bucket)));
    ASSIGN_OR_RETURN(table.groups,
                     open_column(GetGroupCount(stored.slot_count), sizeof(EntryGroup)));
  }
  return index;
}

// Each pass prefetches for the next, so that the cache misses of all the probes overlap. Inlining
// the column reads matters, because a search within one edit does little else.
[[gnu::flatten]] StatusOr<bool> PartitionIndex::FindCandidates(
    std::span<const PartitionProbe> probes, size_t max_count, Candidates& candidates,
    IoCounters& io) const {
  struct Cursor {
    ColumnReader reader;
    const Bucket* bucket;
    uint32_t begin;
    uint32_t end;
  };
  absl::InlinedVector<Cursor, kMaxPartitionProbes> cursors(probes.size());
  for (const PartitionProbe& probe : probes)
    tables_[probe.part].buckets.PrefetchLocation(GetBucketIndex(probe.key, slot_count_));
  for (auto [probe, cursor] : std::views::zip(probes, cursors)) {
    ASSIGN_OR_RETURN(
        const std::string_view row,
        cursor.reader.Get(tables_[probe.part].buckets, GetBucketIndex(probe.key, slot_count_), io));
    cursor.bucket = AsSpan<Bucket>(row).data();
    __builtin_prefetch(cursor.bucket);
  }
  for (auto [probe, cursor] : std::views::zip(probes, cursors)) {
    const uint32_t end_cell = probe.is_whole_bucket ? kCellsPerBucket : probe.key.cell + 1;
    cursor.begin = (*cursor.bucket)[probe.key.cell];
    cursor.end = std::min((*cursor.bucket)[end_cell], slot_count_);
    tables_[probe.part].groups.PrefetchLocation(cursor.begin / EntryGroup::kSize);
  }
  for (auto [probe, cursor] : std::views::zip(probes, cursors)) {
    if (cursor.begin >= cursor.end) continue;
    candidates.examined_entry_count += cursor.end - cursor.begin;
    const uint32_t row = cursor.begin / EntryGroup::kSize;
    ASSIGN_OR_RETURN(const std::string_view run,
                     cursor.reader.GetRun(tables_[probe.part].groups, row,
                                          std::min(GetGroupCount(cursor.end), row + 8), io));
    for (const EntryGroup& group : AsSpan<EntryGroup>(run)) __builtin_prefetch(&group.signatures);
  }
  constexpr uint32_t kMaxRunEntries = 1024;
  std::array<uint32_t, kMaxRunEntries> accepted;
  Slots& slots = candidates.slots;
  for (auto [probe, cursor] : std::views::zip(probes, cursors)) {
    while (cursor.begin < cursor.end) {
      const uint32_t row = cursor.begin / EntryGroup::kSize;
      const uint32_t first = row * EntryGroup::kSize;
      ASSIGN_OR_RETURN(const std::string_view run,
                       cursor.reader.GetRun(tables_[probe.part].groups, row,
                                            row + kMaxRunEntries / EntryGroup::kSize, io));
      const std::span<const EntryGroup> groups = AsSpan<EntryGroup>(run);
      const size_t end = std::min<size_t>(cursor.end - first, groups.size() * EntryGroup::kSize);
      const size_t count =
          FilterEntries(groups.data(), cursor.begin - first, end, probe, accepted.data());
      slots.insert(slots.end(), accepted.data(), accepted.data() + count);
      if (slots.size() > max_count) return false;
      cursor.begin = static_cast<uint32_t>(first + end);
    }
  }
  RemoveDuplicates(slots);
  return true;
}

}  // namespace nearwell
