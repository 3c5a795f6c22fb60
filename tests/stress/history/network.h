// The network of a cluster under test: a namespace for each node, and a bridge between them in a
// private namespace of this process. The kernel removes all of it when the process exits.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace nearwell::history {

inline constexpr int kNodeCount = 3;

// The hosts that a node can be partitioned from. Clients always reach every node.
enum class Peer : uint8_t { kOtherNodes, kEtcd, kS3 };

// Thread-safe.
class Network {
 public:
  // Puts every host on loopback, which allows no partition.
  Network() = default;

  // Moves this process to a new network namespace, so it must have only one thread. After an error,
  // loopback still works. The output of the commands that it runs goes to `log_path`.
  static StatusOr<Network> CreateIsolated(const std::filesystem::path& log_path);

  bool is_isolated() const { return !node_namespaces_.empty(); }
  std::string GetNodeHost(int node_index) const;
  // These two are addresses in the namespace of this process.
  std::string GetEtcdHost() const;
  std::string GetS3Host() const;

  // Returns a command that runs `argv` in the namespace of a node, without forking.
  std::vector<std::string> WrapCommand(int node_index, std::vector<std::string> argv) const;

  // Starts or stops the silent loss of packets from a node to `peer`. Between nodes, both
  // directions are lost. It requires is_isolated().
  Status SetPartitioned(int node_index, Peer peer, bool is_partitioned) const;

 private:
  Status AddNode();
  std::string GetNamespacePath(int node_index) const;
  Status SetPacketLoss(int node_index, const std::string& destination, bool is_lost) const;
  // Runs `ip` with `arguments`, in the namespace of a node or else in that of this process.
  Status RunIpCommand(std::optional<int> node_index, const std::string& arguments) const;

  std::filesystem::path log_path_;
  std::vector<UniqueFd> node_namespaces_;
};

}  // namespace nearwell::history
