// The processes of a cluster under test: etcd, MinIO, and nodes that each have their own S3 proxy.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>

#include "tests/services/service_processes.h"
#include "tests/stress/history/network.h"
#include "tests/stress/history/s3_proxy.h"

namespace nearwell::history {

inline constexpr std::chrono::seconds kLeaseDuration{2};

// Calls for different nodes may be concurrent. As the service processes do, it throws if a program
// cannot be run.
class Cluster {
 public:
  // Starts etcd and MinIO. Data and logs go to `directory`.
  Cluster(std::filesystem::path server_program, std::filesystem::path directory, Network network);

  // Starts the proxies and the nodes.
  Status Start(Random random);

  // Starts a node that is stopped, on the same address as before, and waits until it has joined.
  Status StartNode(int node_index);
  // Sends SIGKILL or SIGTERM, and waits for the exit. Fails if the node crashes or has exited.
  Status StopNode(int node_index, int signal_number);
  void SignalNode(int node_index, int signal_number) const;
  // Deletes the data directory of a node that is stopped.
  void WipeDisk(int node_index) const;
  // Fails if any node has exited.
  Status CheckNodesRunning() const;

  std::vector<std::string> GetAddresses() const;
  // Returns the sums over all proxies.
  S3Proxy::Counters GetS3Counters() const;
  S3Proxy& proxy(int node_index) { return *nodes_[node_index].proxy; }
  EtcdProcess& etcd() { return etcd_; }
  const Network& network() const { return network_; }

 private:
  struct Node {
    std::string address;
    std::unique_ptr<S3Proxy> proxy;
    std::optional<ChildProcess> process;
  };

  std::filesystem::path GetDataDirectory(int node_index) const;
  ChildProcess::Options GetNodeCommand(int node_index) const;
  Status CheckNodeRunning(int node_index) const;

  const std::filesystem::path server_program_;
  const std::filesystem::path directory_;
  const Network network_;
  EtcdProcess etcd_;
  MinioProcess minio_;
  std::array<Node, kNodeCount> nodes_;
};

}  // namespace nearwell::history
