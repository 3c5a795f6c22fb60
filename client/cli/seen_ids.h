#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "client/readers/row_stream.h"

namespace nearwell::cli {

// Finds the ids that an import gives twice, without keeping them. Those that count upwards, as
// positions do, are kept as runs, and the others as 128-bit hashes.
class SeenIds {
 public:
  // Returns the location of the earlier row, if one had that id.
  std::optional<RowStream::Location> Add(std::string_view id, RowStream::Location location);

 private:
  // Consecutive numbers after `prefix_`, in consecutive rows.
  struct IdRun {
    uint64_t first;
    uint64_t count;
    RowStream::Location location;
  };
  using Key = std::pair<uint64_t, uint64_t>;
  struct Hash {
    size_t operator()(const Key& key) const { return key.first; }
  };

  std::optional<uint64_t> ParseSuffix(std::string_view id);

  std::optional<std::string> prefix_;  // The first id without its trailing digits.
  std::vector<IdRun> runs_;            // In ascending order.
  absl::flat_hash_map<Key, RowStream::Location, Hash> hashed_ids_;
};

}  // namespace nearwell::cli
