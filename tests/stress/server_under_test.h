#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "tests/stress/model.h"

namespace nearwell::stress {

// A server into which the stress test injects faults.
class ServerUnderTest {
 public:
  // Runs `program` as a subprocess. The fault is SIGKILL.
  static std::unique_ptr<ServerUnderTest> CreateSubprocess(std::filesystem::path program,
                                                           std::filesystem::path data_directory);
  // Runs the server in this process, on a FaultyDisk.
  static std::unique_ptr<ServerUnderTest> CreateOnFaultyDisk(std::filesystem::path data_directory,
                                                             uint64_t seed);

  virtual ~ServerUnderTest() = default;

  // Starts the server if it is not running, and returns its address.
  virtual StatusOr<std::string> Start() = 0;
  // Injects a fault while clients are running. Blocks until it occurs, and returns its name.
  virtual std::string InjectFault(Random& random) = 0;
  // Returns whether a fault is active, so that calls may fail. Thread-safe.
  virtual bool fault_injected() const = 0;
  // Clears the fault after the clients have stopped. Returns whether the server crashed.
  virtual bool ClearFault(Random& random) = 0;
};

}  // namespace nearwell::stress
