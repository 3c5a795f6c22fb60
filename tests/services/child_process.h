#pragma once

#include <sys/types.h>

#include <filesystem>
#include <future>
#include <string>
#include <vector>

namespace nearwell {

// Runs a program, which is killed when this object is destroyed or this process dies. Thread-safe.
class ChildProcess {
 public:
  struct Options {
    std::vector<std::string> argv;  // A first element without a slash is looked up on PATH.
    std::vector<std::string> environment{};  // NAME=VALUE, which override the inherited variables.
    std::filesystem::path log_file = "/dev/null";  // Standard output and error are appended to it.
  };

  // Throws std::runtime_error if the program is not found or no process can be created.
  explicit ChildProcess(const Options& options);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  bool IsRunning() const;
  // Has no effect once the process has exited.
  void Signal(int signal_number) const;
  // Waits for the process to exit. Returns its exit code, or 128 plus the signal that ended it.
  int Wait() const;

 private:
  pid_t pid_ = -1;
  std::shared_future<int> exit_code_;
};

// Returns the path of the executable `name` on PATH, or an empty path.
std::filesystem::path FindProgram(const std::string& name);

}  // namespace nearwell
