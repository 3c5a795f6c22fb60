#include "tests/services/child_process.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "base/unique_fd.h"

namespace nearwell {
namespace {

std::vector<std::string> MergeEnvironment(const std::vector<std::string>& overrides) {
  std::vector<std::string> merged = overrides;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view prefix = variable.substr(0, variable.find('=') + 1);
    if (std::ranges::none_of(overrides, [&](const auto& own) { return own.starts_with(prefix); })) {
      merged.emplace_back(variable);
    }
  }
  return merged;
}

std::vector<char*> MakePointerArray(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns the pid of a new process that dies with the calling thread, or -1.
pid_t SpawnProcess(const std::filesystem::path& program, const ChildProcess::Options& options,
                   int log_fd) {
  std::vector<std::string> arguments = options.argv;
  std::vector<std::string> environment = MergeEnvironment(options.environment);
  const std::vector<char*> argv = MakePointerArray(arguments);
  const std::vector<char*> envp = MakePointerArray(environment);
  const pid_t parent = getpid();
  // Unlike fork(), this runs no fork handler of gRPC.
  const pid_t pid = _Fork();
  if (pid != 0) return pid;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  dup2(log_fd, STDOUT_FILENO);
  dup2(log_fd, STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, 0);
  // The parent may have died before prctl().
  if (getppid() == parent) execve(program.c_str(), argv.data(), envp.data());
  _exit(127);
}

// Leaves the process a zombie, so that a later signal cannot reach another process with its pid.
int WaitForExitCode(pid_t pid) {
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

}  // namespace

ChildProcess::ChildProcess(const Options& options) {
  const std::string& name = options.argv.at(0);
  const std::filesystem::path program =
      name.contains('/') ? std::filesystem::path(name) : FindProgram(name);
  if (access(program.c_str(), X_OK) != 0) {
    throw std::runtime_error(fmt::format("cannot find the executable {}", name));
  }
  const UniqueFd log(
      open(options.log_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log.valid()) {
    throw std::runtime_error(fmt::format("cannot open log_file {}", options.log_file.string()));
  }
  // The child is signalled when the thread that created it exits, so that thread must outlive it.
  std::promise<pid_t> promise;
  std::future<pid_t> spawned = promise.get_future();
  exit_code_ = std::async(std::launch::async, [&, promise = std::move(promise)]() mutable {
    const pid_t pid = SpawnProcess(program, options, log.get());
    promise.set_value(pid);
    return pid < 0 ? -1 : WaitForExitCode(pid);
  });
  pid_ = spawned.get();
  if (pid_ < 0) throw std::runtime_error(fmt::format("cannot create a process for {}", name));
}

ChildProcess::~ChildProcess() {
  Signal(SIGKILL);
  exit_code_.wait();
  waitpid(pid_, nullptr, 0);
}

bool ChildProcess::IsRunning() const {
  return exit_code_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

void ChildProcess::Signal(int signal_number) const { kill(pid_, signal_number); }

int ChildProcess::Wait() const { return exit_code_.get(); }

std::filesystem::path FindProgram(const std::string& name) {
  const char* const search_path = std::getenv("PATH");
  const std::vector<std::string> directories =
      absl::StrSplit(search_path != nullptr ? search_path : "", ':', absl::SkipEmpty());
  for (const std::string& directory : directories) {
    std::filesystem::path path = std::filesystem::path(directory) / name;
    if (access(path.c_str(), X_OK) == 0 && is_regular_file(path)) return path;
  }
  return {};
}

}  // namespace nearwell
