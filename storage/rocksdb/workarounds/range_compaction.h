#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/rocksdb/database.h"

namespace nearwell {

struct CompactionRange {
  std::string begin;
  std::string end;  // Exclusive.
};
using KeyRanges = std::vector<CompactionRange>;  // Disjoint, and in ascending order.

// Returns whether any of `ranges` has a key in [first_key, last_key].
bool OverlapsAny(const KeyRanges& ranges, std::string_view first_key, std::string_view last_key);

// Compacts the SST files of `column_family` that hold keys in `ranges`. Drops entries that were
// deleted or purged before the last flush, unless a ReadSnapshot still sees them. It uses
// RewriteFiles(), so callers should serialize calls.
//
// This replaces RocksDB's CompactRange, which may trigger a flush. RocksDB 7.8 selects the column
// families to flush before it blocks writers, so the flush can miss one, which aborts builds with
// assertions. RocksDB 8.1 fixes that (pull request 11148), and retires this together with
// RewriteFiles().
Status CompactKeyRanges(Database& database, ColumnFamily column_family, const KeyRanges& ranges);

}  // namespace nearwell
