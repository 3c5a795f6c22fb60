// Recovery from a power failure that left a log at its new length, with zeros in place of its last
// write. RocksDB accepts a truncated last record, but not one whose checksum is wrong.
#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>

namespace nearwell {

// Truncates the trailing zeros of the newest write-ahead log in `directory`, of the newest
// manifest, or of both, until `verify` returns true. If it never does, restores the zeros and
// returns false.
bool TruncateZeroedTails(const std::filesystem::path& directory, absl::FunctionRef<bool()> verify);

}  // namespace nearwell
