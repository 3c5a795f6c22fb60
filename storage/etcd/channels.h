#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "storage/etcd/etcd_client.h"

namespace nearwell::etcd {

struct Channel {
  std::string address;  // HOST:PORT
  std::shared_ptr<grpc::Channel> channel;
};

// Validates `settings`, and returns a channel for each endpoint, which connects on first use.
StatusOr<std::vector<Channel>> CreateChannels(const Client::Settings& settings);

}  // namespace nearwell::etcd
