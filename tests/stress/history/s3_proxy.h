// An HTTP/1.1 proxy that injects faults between a client and an S3 server. It forwards bytes
// unchanged, Host header included, so that SigV4 signatures stay valid.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "base/mutex.h"
#include "base/status.h"
#include "tests/stress/history/http_connection.h"
#include "tests/stress/history/random.h"

namespace nearwell::history {

// Thread-safe. Each connection has a thread, and a connection of its own to the server.
class S3Proxy {
 public:
  struct Faults {
    // The share of requests that get a 5xx error. Half of those are executed nevertheless.
    int error_percent = 0;
    // The share of requests that are executed, and whose connection then closes without a reply.
    int lost_reply_percent = 0;
    // Each request waits for `delay` and a random part of `jitter`, even if its client has gone.
    std::chrono::milliseconds delay{};
    std::chrono::milliseconds jitter{};
    // While this is set, PUT requests are executed, but their replies wait.
    bool hold_uploads = false;
  };

  struct Counters {
    int64_t request_count = 0;
    int64_t delete_request_count = 0;
    int64_t error_count = 0;
    int64_t lost_reply_count = 0;
    int64_t delayed_count = 0;
    // The replies that are waiting now.
    int64_t held_upload_count = 0;
  };

  // Listens on a free port of the IPv4 address `host`. `upstream` is HOST:PORT.
  static StatusOr<std::unique_ptr<S3Proxy>> Start(const std::string& host,
                                                  const std::string& upstream, Random random);
  ~S3Proxy();

  // Returns HOST:PORT.
  const std::string& address() const { return address_; }
  Counters GetCounters() const;
  void UpdateFaults(const std::function<void(Faults&)>& update);

 private:
  enum class Action : uint8_t { kForward, kReject, kReplaceReply, kDropReply };

  S3Proxy(UniqueFd listener, std::string address, const sockaddr_storage& upstream, Random random);

  void AcceptConnections();
  void ServeConnection(HttpConnection client);
  // Returns false if the connection must close.
  bool ForwardRequest(HttpConnection& client, HttpConnection& server);
  // Counts `request`, delays it, and picks its fault.
  Action AdmitRequest(std::string_view request);
  void HoldUploadReply();

  const UniqueFd listener_;
  const std::string address_;
  const sockaddr_storage upstream_;

  mutable Mutex mutex_;
  CondVar changed_;
  Random random_ ABSL_GUARDED_BY(mutex_);
  Faults faults_ ABSL_GUARDED_BY(mutex_);
  Counters counters_ ABSL_GUARDED_BY(mutex_);
  // The destructor shuts these down, to interrupt the threads that use them.
  std::set<int> open_sockets_ ABSL_GUARDED_BY(mutex_);
  bool is_stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread acceptor_;
};

}  // namespace nearwell::history
