#include "tests/stress/history/cluster.h"

#include <fmt/chrono.h>

#include <csignal>
#include <fstream>

#include "tests/stress/history/polling.h"

namespace nearwell::history {
namespace {

// ChildProcess::Wait() adds this to the number of a fatal signal.
constexpr int kSignalExitBase = 128;

bool LogContains(const std::filesystem::path& path, std::streamoff offset, std::string_view text) {
  std::ifstream log(path);
  log.seekg(offset);
  for (std::string line; std::getline(log, line);) {
    if (line.contains(text)) return true;
  }
  return false;
}

}  // namespace

Cluster::Cluster(std::filesystem::path server_program, std::filesystem::path directory,
                 Network network)
    : server_program_(std::move(server_program)),
      directory_(std::move(directory)),
      network_(std::move(network)),
      etcd_({.directory = directory_ / "etcd", .host = network_.GetEtcdHost()}),
      minio_({.directory = directory_ / "minio"}) {}

Status Cluster::Start(Random random) {
  const std::string upstream = fmt::format("127.0.0.1:{}", minio_.port());
  for (int index = 0; index < kNodeCount; ++index) {
    Node& node = nodes_[index];
    node.address = fmt::format("{}:{}", network_.GetNodeHost(index), FindFreePort());
    ASSIGN_OR_RETURN(node.proxy, S3Proxy::Start(network_.GetS3Host(), upstream, random.Split()));
    RETURN_IF_ERROR(StartNode(index));
  }
  return OkStatus();
}

Status Cluster::StartNode(int node_index) {
  const ChildProcess::Options command = GetNodeCommand(node_index);
  const auto log_offset =
      static_cast<std::streamoff>(exists(command.log_file) ? file_size(command.log_file) : 0);
  std::optional<ChildProcess>& process = nodes_[node_index].process;
  process.emplace(command);
  const bool is_settled = PollUntil(kRecoveryTimeout, [&] {
    return !process->IsRunning() || LogContains(command.log_file, log_offset, "listening on ");
  });
  if (is_settled) return CheckNodeRunning(node_index);
  return Error(StatusCode::kDeadlineExceeded, "node {} did not join in {}", node_index,
               kRecoveryTimeout);
}

Status Cluster::StopNode(int node_index, int signal_number) {
  RETURN_IF_ERROR(CheckNodeRunning(node_index));
  const ChildProcess& process = *nodes_[node_index].process;
  process.Signal(signal_number);
  if (!PollUntil(kRecoveryTimeout, [&] { return !process.IsRunning(); })) {
    return Error(StatusCode::kDeadlineExceeded, "node {} did not exit in {} after signal {}",
                 node_index, kRecoveryTimeout, signal_number);
  }
  const int expected = signal_number == SIGKILL ? kSignalExitBase + SIGKILL : 0;
  if (process.Wait() == expected) return OkStatus();
  return Error(StatusCode::kInternal, "node {} exited with code {} after signal {}; expected {}",
               node_index, process.Wait(), signal_number, expected);
}

void Cluster::SignalNode(int node_index, int signal_number) const {
  nodes_[node_index].process->Signal(signal_number);
}

void Cluster::WipeDisk(int node_index) const { remove_all(GetDataDirectory(node_index)); }

Status Cluster::CheckNodesRunning() const {
  for (int index = 0; index < kNodeCount; ++index) RETURN_IF_ERROR(CheckNodeRunning(index));
  return OkStatus();
}

std::vector<std::string> Cluster::GetAddresses() const {
  std::vector<std::string> addresses;
  for (const Node& node : nodes_) addresses.push_back(node.address);
  return addresses;
}

S3Proxy::Counters Cluster::GetS3Counters() const {
  S3Proxy::Counters sums;
  for (const Node& node : nodes_) {
    const S3Proxy::Counters counters = node.proxy->GetCounters();
    sums.request_count += counters.request_count;
    sums.delete_request_count += counters.delete_request_count;
    sums.error_count += counters.error_count;
    sums.lost_reply_count += counters.lost_reply_count;
    sums.delayed_count += counters.delayed_count;
    sums.held_upload_count += counters.held_upload_count;
  }
  return sums;
}

std::filesystem::path Cluster::GetDataDirectory(int node_index) const {
  return directory_ / fmt::format("node{}", node_index);
}

ChildProcess::Options Cluster::GetNodeCommand(int node_index) const {
  const Node& node = nodes_[node_index];
  const std::string data_directory = GetDataDirectory(node_index);
  std::vector<std::string> argv = {server_program_,
                                   "--data=" + data_directory,
                                   "--listen=" + node.address,
                                   "--no-auth",
                                   "--memory=64MiB",
                                   "--etcd=" + etcd_.endpoint(),
                                   fmt::format("--object-store=s3://{}/history", minio_.bucket()),
                                   "--s3-endpoint=http://" + node.proxy->address(),
                                   fmt::format("--lease-seconds={}", kLeaseDuration.count()),
                                   "--gc-seconds=2"};
  std::vector<std::string> environment = minio_.GetClientEnvironment();
  // An inherited HTTP proxy must not receive the traffic of the cluster.
  environment.insert(environment.end(),
                     {"grpc_proxy=", "http_proxy=", "https_proxy=", "no_proxy=*"});
  return {.argv = network_.WrapCommand(node_index, std::move(argv)),
          .environment = std::move(environment),
          .log_file = data_directory + ".log"};
}

Status Cluster::CheckNodeRunning(int node_index) const {
  const ChildProcess& process = *nodes_[node_index].process;
  if (process.IsRunning()) return OkStatus();
  return Error(StatusCode::kInternal, "node {} exited by itself with code {}", node_index,
               process.Wait());
}

}  // namespace nearwell::history
