#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "nearwell/peer/v1/peer.grpc.pb.h"
#include "server/call.h"

namespace nearwell::distributed {

namespace wire = peer::v1;

// Makes the calls of the Peer service. Thread-safe.
class PeerClient {
 public:
  struct Peer {
    std::shared_ptr<grpc::Channel> channel;
    wire::Peer::Stub stub{channel};
  };

  // What one call needs. Its context carries the credential, and ends when the caller's does.
  struct Connection {
    Peer* peer;
    std::unique_ptr<grpc::ClientContext> context;
  };

  PeerClient(std::shared_ptr<grpc::ChannelCredentials> credentials, const std::string& token)
      : credentials_(std::move(credentials)), authorization_("Bearer " + token) {}

  // `call` is null for background work.
  Connection Connect(const std::string& address, const Call* call);
  // Makes the unary call whose request has the type of `request`.
  Status Invoke(const std::string& address, const Call* call, const Call::Message& request,
                Call::Message& reply,
                std::optional<std::chrono::milliseconds> timeout = std::nullopt);

 private:
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  const std::string authorization_;
  Mutex mutex_;
  std::map<std::string, Peer> peers_ ABSL_GUARDED_BY(mutex_);
};

// Returns whether `status`, from a peer, says nothing about the request: the node was not reached,
// is stopping, or rejects the credential.
bool IsPeerFailure(const Status& status);

}  // namespace nearwell::distributed
