#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/byte_buffer.h>

#include <chrono>
#include <memory>
#include <string>

#include "base/status.h"

namespace nearwell {

class Call;

// Carries the messages of one call, over gRPC or over HTTP. One thread may read while another
// writes.
class Transport {
 public:
  // How long a stopping server lets calls run before it cancels them.
  static constexpr std::chrono::seconds kShutdownGracePeriod{2};

  virtual ~Transport() = default;

  // Returns the value of the header `authorization`, or an empty string.
  virtual std::string_view GetAuthorization() const = 0;
  // Returns the client's address, for logging.
  virtual std::string GetPeer() const = 0;
  // Returns the context for a call to another node.
  virtual std::unique_ptr<grpc::ClientContext> CreateClientContext() const = 0;

  virtual bool IsPastDeadline() const = 0;
  // Only one thread at a time may call this.
  virtual bool IsCancelled() = 0;
  // Unblocks Read() and Write(). Thread-safe.
  virtual void Cancel() = 0;

  // Sets `bytes` to the next request of `call`, in Protobuf's wire format. Returns false at the end
  // of the stream.
  virtual StatusOr<bool> Read(Call& call, grpc::ByteBuffer& bytes) = 0;
  // Sends one reply of a stream.
  virtual Status Write(const google::protobuf::Message& reply) = 0;
  // Takes the only reply of a call. Returns how many bytes stay buffered until the call ends.
  virtual StatusOr<size_t> Finish(const google::protobuf::Message& reply) = 0;

 protected:
  static Status MakeClosedError() { return absl::CancelledError("the client closed the stream"); }
};

}  // namespace nearwell
