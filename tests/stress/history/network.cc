#include "tests/stress/history/network.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sched.h>

#include <fstream>
#include <future>

#include "tests/services/child_process.h"

namespace nearwell::history {
namespace {

constexpr const char* kLoopbackHost = "127.0.0.1";
// The bridge has all three. The first is the source address of the clients.
constexpr const char* kClientHost = "10.0.0.1";
constexpr const char* kEtcdHost = "10.0.0.2";
constexpr const char* kS3Host = "10.0.0.3";

// Makes this process root in a new user namespace, where it may create network namespaces.
Status EnterUserNamespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWUSER) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create a user namespace");
  }
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << fmt::format("0 {} 1", user);
  std::ofstream("/proc/self/gid_map") << fmt::format("0 {} 1", group);
  return OkStatus();
}

// Moves the calling thread to a new network namespace.
Status EnterNetworkNamespace() {
  if (unshare(CLONE_NEWNET) == 0) return OkStatus();
  return absl::ErrnoToStatus(errno, "cannot create a network namespace");
}

// Returns a descriptor that keeps a new network namespace alive.
StatusOr<UniqueFd> CreateNetworkNamespace() {
  const auto create = []() -> StatusOr<UniqueFd> {
    RETURN_IF_ERROR(EnterNetworkNamespace());
    return UniqueFd(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  };
  return std::async(std::launch::async, create).get();
}

}  // namespace

StatusOr<Network> Network::CreateIsolated(const std::filesystem::path& log_path) {
  for (const char* const program : {"ip", "nsenter"}) {
    if (FindProgram(program).empty()) {
      return Error(StatusCode::kNotFound, "{} is not on PATH", program);
    }
  }
  if (!EnterNetworkNamespace().ok()) {
    RETURN_IF_ERROR(EnterUserNamespace());
    RETURN_IF_ERROR(EnterNetworkNamespace());
  }
  Network network;
  network.log_path_ = log_path;
  RETURN_IF_ERROR(network.RunIpCommand(std::nullopt, "link set lo up"));
  // Without an address of its own, a bridge changes its address as ports are added.
  RETURN_IF_ERROR(network.RunIpCommand(
      std::nullopt, "link add name bridge0 address 02:00:00:00:00:01 up type bridge"));
  for (const char* const host : {kClientHost, kEtcdHost, kS3Host}) {
    RETURN_IF_ERROR(
        network.RunIpCommand(std::nullopt, fmt::format("address add {}/24 dev bridge0", host)));
  }
  for (int i = 0; i < kNodeCount; ++i) RETURN_IF_ERROR(network.AddNode());
  return network;
}

std::string Network::GetNodeHost(int node_index) const {
  return is_isolated() ? fmt::format("10.0.0.{}", 10 + node_index) : kLoopbackHost;
}

std::string Network::GetEtcdHost() const { return is_isolated() ? kEtcdHost : kLoopbackHost; }

std::string Network::GetS3Host() const { return is_isolated() ? kS3Host : kLoopbackHost; }

std::vector<std::string> Network::WrapCommand(int node_index, std::vector<std::string> argv) const {
  if (is_isolated())
    argv.insert(argv.begin(), {"nsenter", "--net=" + GetNamespacePath(node_index)});
  return argv;
}

Status Network::SetPartitioned(int node_index, Peer peer, bool is_partitioned) const {
  if (peer != Peer::kOtherNodes) {
    return SetPacketLoss(node_index, peer == Peer::kEtcd ? kEtcdHost : kS3Host, is_partitioned);
  }
  for (int other_index = 0; other_index < kNodeCount; ++other_index) {
    if (other_index == node_index) continue;
    RETURN_IF_ERROR(SetPacketLoss(node_index, GetNodeHost(other_index), is_partitioned));
    RETURN_IF_ERROR(SetPacketLoss(other_index, GetNodeHost(node_index), is_partitioned));
  }
  return OkStatus();
}

Status Network::AddNode() {
  const auto index = static_cast<int>(node_namespaces_.size());
  ASSIGN_OR_RETURN(UniqueFd node_namespace, CreateNetworkNamespace());
  node_namespaces_.push_back(std::move(node_namespace));
  RETURN_IF_ERROR(RunIpCommand(
      std::nullopt,
      fmt::format("link add name node{} master bridge0 up type veth peer name eth0 netns {}", index,
                  GetNamespacePath(index))));
  RETURN_IF_ERROR(
      RunIpCommand(index, fmt::format("address add {}/24 dev eth0", GetNodeHost(index))));
  RETURN_IF_ERROR(RunIpCommand(index, "link set eth0 up"));
  return RunIpCommand(index, "link set lo up");
}

std::string Network::GetNamespacePath(int node_index) const {
  return fmt::format("/proc/{}/fd/{}", getpid(), node_namespaces_[node_index].get());
}

// No interface has this link-layer address, so its frames are lost. A blackhole route would instead
// give the sender an error at once.
Status Network::SetPacketLoss(int node_index, const std::string& destination, bool is_lost) const {
  return RunIpCommand(
      node_index,
      is_lost ? fmt::format("neighbor replace {} dev eth0 lladdr 02:00:00:00:00:ff", destination)
              : fmt::format("neighbor delete {} dev eth0", destination));
}

Status Network::RunIpCommand(std::optional<int> node_index, const std::string& arguments) const {
  std::vector<std::string> argv = absl::StrSplit("ip " + arguments, ' ');
  if (node_index) argv = WrapCommand(*node_index, std::move(argv));
  const int exit_code = ChildProcess({.argv = argv, .log_file = log_path_}).Wait();
  if (exit_code == 0) return OkStatus();
  return Error(StatusCode::kInternal, "`ip {}` failed with exit code {}", arguments, exit_code);
}

}  // namespace nearwell::history
