#include <absl/synchronization/mutex.h>
#include <google/protobuf/stubs/logging.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <csignal>

#include "base/secrets.h"
#include "core/collection/salvage.h"
#include "core/space/simd_level.h"
#include "server/flags.h"

namespace nearwell {
namespace {

Status RunServer(const Flags& flags) {
  // The signals are blocked before any thread starts, so that only sigtimedwait() receives them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  Server::Settings settings = flags.server;
  ASSIGN_OR_RETURN(settings.access.tokens, LoadTokens(flags.token_file, "NEARWELL_TOKEN"));
  ASSIGN_OR_RETURN(settings.access.read_tokens,
                   LoadTokens(flags.read_token_file, "NEARWELL_READ_TOKEN"));
  if (const char* const password = std::getenv("NEARWELL_ETCD_PASSWORD"))
    settings.cluster.etcd.password = password;
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(settings));
  if (!settings.http.empty()) spdlog::info("http on {}", server->http_address());
  if (!settings.metrics.empty()) spdlog::info("metrics on {}", server->metrics_address());
  spdlog::info("listening on {} (data {}, {} threads, {} MiB, {})", server->address(),
               settings.catalog.directory.string(), settings.threads,
               settings.catalog.memory_bytes >> 20, flags.simd);
  constexpr timespec kSweepInterval = {.tv_sec = 1, .tv_nsec = 0};
  while (sigtimedwait(&stop_signals, nullptr, &kSweepInterval) < 0) server->CloseIdleCursors();
  spdlog::info("stopping");
  if (const Status flush_status = server->Stop(); !flush_status.ok()) {
    spdlog::warn("the latest writes remain in the write-ahead log: {}",
                 GetStatusMessage(flush_status));
  }
  return OkStatus();
}

Status SalvageAndReport(const Flags& flags) {
  Catalog::Settings output_settings = flags.server.catalog;
  output_settings.directory = flags.salvage_to;
  Workers workers(flags.server.threads);
  const std::filesystem::path& source_directory = flags.server.catalog.directory;
  const StatusOr<SalvageReport> result = Salvage(source_directory, output_settings, workers);
  if (!result.ok())
    return AddContext("cannot salvage " + source_directory.string(), result.status());
  const SalvageReport& report = *result;
  for (const auto& [name, items, is_complete, lost_ids, stale_ids] : report.collections) {
    fmt::print("{}: saved {} items{}\n", name, items,
               is_complete ? "" : "; the unreadable blocks may contain more");
    for (const std::string& id : lost_ids) fmt::print("{}: lost {:?}\n", name, id);
    for (const std::string& id : stale_ids)
      fmt::print("{}: may have lost the updates of {:?}\n", name, id);
  }
  if (!report.lost_commits)
    fmt::print("Cannot determine whether the write-ahead log lost any writes.\n");
  if (report.lost_commits > 0) {
    fmt::print(
        "The write-ahead log lost {} acknowledged writes. Items may be missing or stale, and "
        "deleted items may reappear.\n",
        *report.lost_commits);
  }
  if (report.repaired) {
    fmt::print("The RocksDB MANIFEST was corrupt, and has been rebuilt from the intact files.\n");
  }
  fmt::print("Start the server with --data {}\n", output_settings.directory.string());
  return OkStatus();
}

int Main(int argc, char** argv) {
  const std::variant<Flags, int> parsed = Flags::Parse(argc, argv);
  const Flags* const flags = std::get_if<Flags>(&parsed);
  if (flags == nullptr) return std::get<int>(parsed);

  umask(S_IRWXG | S_IRWXO);
  RaiseDescriptorLimit();
  // A closed log pipe or a file size limit must not terminate the server.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("nearwell"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %l %v");
  // Protobuf logs only malformed requests, which are already reported to the client.
  google::protobuf::SetLogHandler(nullptr);
  Status status = SetSimdLevel(flags->simd);
  if (status.ok())
    status = flags->salvage_to.empty() ? RunServer(*flags) : SalvageAndReport(*flags);
  if (!status.ok()) spdlog::critical("{}", GetStatusMessage(status));
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace nearwell

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  // Debian's Abseil enables deadlock detection, which slows every lock inside gRPC.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return nearwell::Main(argc, argv);
}
