// Checks that a cluster of three nodes is linearizable under faults.
#pragma once

#include <cstdint>
#include <filesystem>

namespace nearwell::history {

// Injects `fault_count` faults into a cluster of `server_program`, and prints a summary or the
// violation. Returns an exit code: 0 if the check passed, 77 if etcd or MinIO is missing, and
// otherwise 1. The process must have only one thread, because it enters new namespaces.
int RunHistoryCheck(const std::filesystem::path& server_program, int fault_count, uint64_t seed);

}  // namespace nearwell::history
