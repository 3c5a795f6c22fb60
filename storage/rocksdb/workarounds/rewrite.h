// A wrapper of RocksDB's CompactFiles that tolerates disk failures. RocksDB 8.9 keeps the outputs
// of a failed manifest write (pull request 12030), but 9.10 still defers the error. This is retired
// together with CompactKeyRanges(), its only caller, by RocksDB 8.1.
#pragma once

#include <string>
#include <vector>

#include "storage/rocksdb/database.h"

namespace nearwell {

struct Rewrite {
  ColumnFamily column_family;
  // The names of the input files. RocksDB adds the files that they overlap, down to `level`.
  std::vector<std::string> inputs;
  int level;
  // Ascending split keys. No output file has keys on both sides of one.
  std::vector<std::string> split_keys;
};

// Adds to `database_options` the listener and partitioner that RewriteFiles() requires.
void InstallRewriteHooks(DatabaseOptions& database_options);

// Runs `rewrite`, and must be called within Database::Write(). Returns Aborted if it conflicts
// with another compaction. File deletions are disabled while it runs, so continuously overlapping
// calls would fill the disk.
rocksdb::Status RewriteFiles(Database& database, const DatabaseHandle& handle,
                             const Rewrite& rewrite, std::vector<std::string>& output_paths);

}  // namespace nearwell
