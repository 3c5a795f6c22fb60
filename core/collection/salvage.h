#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/collection/catalog.h"

namespace nearwell {

struct SalvageReport {
  struct CollectionResult {
    std::string collection;
    uint64_t items = 0;
    bool is_complete = true;  // This is true if every stored record was readable.
    std::vector<std::string> lost_ids;
    std::vector<std::string> stale_ids;  // These were saved without any attribute updates.
  };

  std::vector<CollectionResult> collections;
  // This counts the acknowledged writes missing from the WAL, or is nullopt if that is unknown.
  std::optional<uint64_t> lost_commits;
  bool repaired = false;  // This is true if RocksDB's list of tables had to be rebuilt.
};

// Copies the readable data of the corrupt `source_directory`, which is not modified, into the new
// data directory destination.directory.
StatusOr<SalvageReport> Salvage(const std::filesystem::path& source_directory,
                                const Catalog::Settings& destination, Workers& workers);

}  // namespace nearwell
