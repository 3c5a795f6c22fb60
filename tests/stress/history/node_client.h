// Calls one node through the generated stub. It never retries, so each call is one operation.
#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <string>

#include "nearwell/v1/nearwell.grpc.pb.h"
#include "tests/stress/history/messages.h"

namespace nearwell::history {

// Returns whether a correct server may cause `error` during a fault. An error of the transport,
// which has no ErrorDetails::reason, has the code UNAVAILABLE or DEADLINE_EXCEEDED here.
bool IsTransientError(const Status& error);

// Thread-safe.
class NodeClient {
 public:
  // Every call has the deadline `timeout`.
  NodeClient(const std::string& address, std::chrono::milliseconds timeout);

  // Returns whether the channel is connected within `timeout`.
  bool WaitForConnection(std::chrono::milliseconds timeout) const;

  // A failed condition is a Result, and not an error.
  StatusOr<Result> Execute(const CollectionSettings& collection, const Request& request) const;
  StatusOr<Snapshot> ReadSnapshot(const CollectionSettings& collection) const;
  Status CreateCollection(const CollectionSettings& collection) const;
  Status Optimize(const CollectionSettings& collection, bool new_items_only) const;
  // Returns the address of the leader of `collection`, or UNAVAILABLE if no node claims to be it.
  StatusOr<std::string> FindLeader(const CollectionSettings& collection) const;

 private:
  using Stub = v1::Nearwell::Stub;

  template <typename Message, typename Response>
  using UnaryMethod = grpc::Status (Stub::*)(grpc::ClientContext*, const Message&, Response*);
  template <typename Message, typename Response>
  using StreamMethod = std::unique_ptr<grpc::ClientReader<Response>> (Stub::*)(grpc::ClientContext*,
                                                                               const Message&);

  template <typename Message, typename Response>
  StatusOr<Response> Call(UnaryMethod<Message, Response> method, const Message& message) const;
  template <typename Message, typename Response>
  StatusOr<std::vector<Response>> Call(StreamMethod<Message, Response> method,
                                       const Message& message) const;
  template <typename Message>
  StatusOr<std::vector<v1::Item>> ReadItems(StreamMethod<Message, v1::ItemsResponse> method,
                                            const Message& message) const;
  StatusOr<Result> Dispatch(const CollectionSettings& collection, const Request& request) const;

  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
  std::chrono::milliseconds timeout_;
};

}  // namespace nearwell::history
