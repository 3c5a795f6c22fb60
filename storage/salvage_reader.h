#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "storage/store.h"

namespace nearwell {

class DatabaseHandle;
struct DatabaseOptions;

// Reads the recoverable data of a data directory whose records are corrupt, without modifying it.
class SalvageReader {
 public:
  // Opens `directory`. If RocksDB cannot open the records, repairs a copy in `scratch_directory`.
  static StatusOr<std::unique_ptr<SalvageReader>> Open(
      const std::filesystem::path& directory, const std::filesystem::path& scratch_directory);
  ~SalvageReader();

  // Returns the number of acknowledged commits missing from the WAL, or nullopt if the stored
  // commit count is unreadable.
  std::optional<uint64_t> lost_commits() const { return lost_commits_; }
  // Returns whether the database needed a repair, which omits corrupt SST files.
  bool repaired() const { return repaired_; }

  StatusOr<std::map<CollectionId, std::string>> ReadConfigs() const;

  // Visits the readable records of `collection` in sequence order. Returns whether all were
  // readable.
  StatusOr<bool> ScanRecords(CollectionId collection, RecordVisitor visit) const;

  // Visits the ids in `collection` whose records, or else whose attribute updates, are unreadable,
  // as far as the id index is readable.
  void ScanDamagedIds(CollectionId collection,
                      absl::FunctionRef<void(std::string_view id, bool has_record)> visit) const;

 private:
  SalvageReader();

  void CountLostCommits();
  bool IsManifestTruncated() const;
  Status Repair(const std::filesystem::path& scratch_directory);

  std::unique_ptr<CommitCountFile> commit_count_file_;
  std::unique_ptr<DatabaseOptions> options_;
  std::unique_ptr<DatabaseHandle> records_;
  std::optional<uint64_t> lost_commits_;
  bool repaired_ = false;
};

}  // namespace nearwell
