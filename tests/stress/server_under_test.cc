#include "tests/stress/server_under_test.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <utility>

#include "server/server.h"
#include "tests/support/faulty_disk.h"

namespace nearwell::stress {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMemoryBytes = size_t{32} << 20;

void SleepMicros(uint64_t micros) {
  std::this_thread::sleep_for(std::chrono::microseconds(micros));
}

class SubprocessServer final : public ServerUnderTest {
 public:
  SubprocessServer(fs::path program, fs::path data_directory)
      : program_(std::move(program)),
        data_directory_(std::move(data_directory)),
        log_path_(data_directory_.string() + ".log") {}
  ~SubprocessServer() override { Kill(); }

  StatusOr<std::string> Start() override {
    Spawn();
    fault_injected_ = false;
    for (std::string last_line;; SleepMicros(2000)) {
      const bool exited = waitpid(pid_, nullptr, WNOHANG) != 0;
      std::ifstream log(log_path_);
      for (std::string line; std::getline(log, line); last_line = line) {
        const size_t begin = line.find("127.0.0.1:");
        if (begin != std::string::npos) return line.substr(begin, line.find(' ', begin) - begin);
      }
      if (!exited) continue;
      pid_ = 0;
      return Error(StatusCode::kInternal, "the server does not start: {}", last_line);
    }
  }

  std::string InjectFault(Random& random) override {
    SleepMicros(random() % 300'000);
    fault_injected_ = true;
    Kill();
    return "SIGKILL";
  }

  bool fault_injected() const override { return fault_injected_; }

  // One time in four, kills the server again during its recovery.
  bool ClearFault(Random& random) override {
    if (random() % 4 == 0) {
      Spawn();
      SleepMicros(random() % 80'000);
      Kill();
    }
    return true;
  }

 private:
  void Spawn() {
    std::array<std::string, 5> argument_strings = {program_, "--data=" + data_directory_.string(),
                                                   "--listen=127.0.0.1:0", "--threads=16",
                                                   fmt::format("--memory={}", kMemoryBytes)};
    std::array<char*, argument_strings.size() + 1> arguments{};
    for (size_t i = 0; i < argument_strings.size(); ++i) arguments[i] = argument_strings[i].data();
    posix_spawn_file_actions_t file_actions;
    posix_spawn_file_actions_init(&file_actions);
    posix_spawn_file_actions_addopen(&file_actions, STDERR_FILENO, log_path_.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn(&pid_, program_.c_str(), &file_actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&file_actions);
  }

  void Kill() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    int wait_status = 0;
    waitpid(std::exchange(pid_, 0), &wait_status, 0);
    if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL) return;
    std::cerr << "The server ended by itself, with status " << wait_status << ":\n"
              << std::ifstream(log_path_).rdbuf();
    std::abort();
  }

  fs::path program_;
  fs::path data_directory_;
  fs::path log_path_;
  pid_t pid_ = 0;
  std::atomic<bool> fault_injected_ = false;
};

class FaultyDiskServer final : public ServerUnderTest {
 public:
  FaultyDiskServer(fs::path data_directory, uint64_t seed) : disk_(seed) {
    using std::chrono::milliseconds;
    settings_.catalog = {std::move(data_directory),
                         kMemoryBytes,
                         {200, milliseconds(1), milliseconds(1)},
                         disk_.storage_env()};
    settings_.listen = "127.0.0.1:0";
    settings_.threads = 16;
  }

  StatusOr<std::string> Start() override {
    if (!server_) {
      ASSIGN_OR_RETURN(server_, Server::Start(settings_));
    }
    return server_->address();
  }

  std::string InjectFault(Random& random) override {
    constexpr std::array kNames = {"failed read", "failed write", "failed sync", "full disk",
                                   "power cut"};
    SleepMicros(random() % 50'000);
    fault_ = static_cast<Fault>(random() % kNames.size());
    Arm(random);
    while (!disk_.fault_injected()) SleepMicros(1000);
    // The delay is sometimes long enough for a recovery attempt to fail.
    SleepMicros(random() % (random() % 4 == 0 ? 100'000 : 10'000));
    return kNames[std::to_underlying(fault_)];
  }

  bool fault_injected() const override { return disk_.fault_injected(); }

  bool ClearFault(Random& random) override {
    const bool crashed = fault_ == Fault::kPowerLoss;
    if (crashed) {
      server_.reset();
      disk_.DropUnsynced();
      // Injects another fault during startup.
      fault_ = static_cast<Fault>(random() % 5);
      Arm(random);
      Server::Start(settings_).IgnoreError();
      disk_.DropUnsynced();
    }
    disk_.ClearFault();
    return crashed;
  }

 private:
  using Fault = FaultyDisk::Fault;

  void Arm(Random& random) {
    const bool persistent = fault_ == Fault::kPowerLoss || random() % 2 == 0;
    disk_.Arm(fault_, static_cast<int>(random() % (fault_ == Fault::kFailedRead ? 10 : 100)),
              persistent ? INT32_MAX : static_cast<int>(1 + random() % 3));
  }

  FaultyDisk disk_;
  Server::Settings settings_;
  std::unique_ptr<Server> server_;
  Fault fault_ = Fault::kFailedRead;
};

}  // namespace

std::unique_ptr<ServerUnderTest> ServerUnderTest::CreateSubprocess(fs::path program,
                                                                   fs::path data_directory) {
  return std::make_unique<SubprocessServer>(std::move(program), std::move(data_directory));
}

std::unique_ptr<ServerUnderTest> ServerUnderTest::CreateOnFaultyDisk(fs::path data_directory,
                                                                     uint64_t seed) {
  return std::make_unique<FaultyDiskServer>(std::move(data_directory), seed);
}

}  // namespace nearwell::stress
