#include "tests/stress/history/s3_proxy.h"

#include <absl/strings/numbers.h>
#include <netinet/in.h>

#include <future>
#include <list>

#include "base/network.h"

namespace nearwell::history {
namespace {

std::string FormatErrorReply(std::string_view status_line, std::string_view code) {
  const std::string body =
      fmt::format("<Error><Code>{}</Code><Message>Injected fault</Message></Error>", code);
  return fmt::format("HTTP/1.1 {}\r\nContent-Type: application/xml\r\nContent-Length: {}\r\n\r\n{}",
                     status_line, body.size(), body);
}

bool SendErrorReply(HttpConnection& client, std::string_view request, std::string reply) {
  if (request.starts_with("HEAD ")) reply.resize(reply.find('<'));
  return client.Write(reply);
}

// Matches DeleteObject and DeleteObjects, but not AbortMultipartUpload.
bool IsDeleteRequest(std::string_view request) {
  const std::string_view line = request.substr(0, request.find('\r'));
  return (line.starts_with("DELETE ") && !line.contains("uploadId=")) ||
         (line.starts_with("POST ") && line.contains("?delete"));
}

}  // namespace

StatusOr<std::unique_ptr<S3Proxy>> S3Proxy::Start(const std::string& host,
                                                  const std::string& upstream, Random random) {
  const size_t colon = upstream.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(upstream.substr(colon + 1), &port) ||
      port > UINT16_MAX) {
    return InvalidArgument("upstream is {}; expected HOST:PORT", Quote(upstream));
  }
  ASSIGN_OR_RETURN(const auto upstream_addresses, ResolveHost(upstream.substr(0, colon), port));
  ASSIGN_OR_RETURN(auto local_addresses, ResolveHost(host));
  auto* const local = reinterpret_cast<sockaddr*>(local_addresses.data());
  socklen_t size = sizeof(sockaddr_in);
  UniqueFd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), local, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), local, &size) != 0) {
    return absl::ErrnoToStatus(errno, "cannot listen on host " + host);
  }
  const uint16_t local_port = ntohs(reinterpret_cast<sockaddr_in*>(local)->sin_port);
  return std::unique_ptr<S3Proxy>(new S3Proxy(std::move(listener),
                                              fmt::format("{}:{}", host, local_port),
                                              upstream_addresses.front(), random));
}

S3Proxy::S3Proxy(UniqueFd listener, std::string address, const sockaddr_storage& upstream,
                 Random random)
    : listener_(std::move(listener)),
      address_(std::move(address)),
      upstream_(upstream),
      random_(random),
      open_sockets_{listener_.get()},
      acceptor_(&S3Proxy::AcceptConnections, this) {}

S3Proxy::~S3Proxy() {
  MutexLock lock(mutex_);
  is_stopping_ = true;
  for (const int fd : open_sockets_) shutdown(fd, SHUT_RDWR);
  changed_.NotifyAll();
  lock.Unlock();
  acceptor_.join();
}

S3Proxy::Counters S3Proxy::GetCounters() const {
  const MutexLock lock(mutex_);
  return counters_;
}

void S3Proxy::UpdateFaults(const std::function<void(Faults&)>& update) {
  const MutexLock lock(mutex_);
  update(faults_);
  changed_.NotifyAll();
}

void S3Proxy::AcceptConnections() {
  // The destructor of each future joins its thread.
  std::list<std::future<void>> connections;
  while (true) {
    UniqueFd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    // This is the error of a listener that has been shut down.
    if (!client.valid() && errno == EINVAL) return;
    if (!client.valid()) continue;
    connections.remove_if([](const std::future<void>& connection) {
      return connection.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    connections.push_back(std::async(std::launch::async, &S3Proxy::ServeConnection, this,
                                     HttpConnection(std::move(client))));
  }
}

void S3Proxy::ServeConnection(HttpConnection client) {
  HttpConnection server(UniqueFd(socket(upstream_.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  if (connect(server.fd(), reinterpret_cast<const sockaddr*>(&upstream_), sizeof upstream_) != 0) {
    return;
  }
  MutexLock lock(mutex_);
  if (is_stopping_) return;
  open_sockets_.insert({client.fd(), server.fd()});
  lock.Unlock();
  while (ForwardRequest(client, server)) {
  }
  lock.Lock();
  open_sockets_.erase(client.fd());
  open_sockets_.erase(server.fd());
}

bool S3Proxy::ForwardRequest(HttpConnection& client, HttpConnection& server) {
  const std::optional<std::string> request = client.ReadRequest();
  if (!request) return false;
  const Action action = AdmitRequest(*request);
  if (action == Action::kReject) {
    return SendErrorReply(client, *request, FormatErrorReply("503 Slow Down", "SlowDown"));
  }
  // A server may reply and close before it has read the whole request, so a failure is ignored.
  server.Write(*request);
  const std::optional<std::string> reply = server.ReadResponse(*request);
  if (!reply || action == Action::kDropReply) return false;
  if (request->starts_with("PUT ")) HoldUploadReply();
  if (action == Action::kForward) return client.Write(*reply);
  return SendErrorReply(client, *request,
                        FormatErrorReply("500 Internal Server Error", "InternalError"));
}

S3Proxy::Action S3Proxy::AdmitRequest(std::string_view request) {
  MutexLock lock(mutex_);
  ++counters_.request_count;
  if (IsDeleteRequest(request)) ++counters_.delete_request_count;
  const std::chrono::milliseconds delay =
      faults_.delay + random_.PickMilliseconds(0, static_cast<int>(faults_.jitter.count()));
  if (delay.count() > 0) ++counters_.delayed_count;
  Action action = Action::kForward;
  if (random_.PickBoolean(faults_.error_percent)) {
    ++counters_.error_count;
    action = random_.PickBoolean(50) ? Action::kReject : Action::kReplaceReply;
  } else if (random_.PickBoolean(faults_.lost_reply_percent)) {
    ++counters_.lost_reply_count;
    action = Action::kDropReply;
  }
  lock.Unlock();
  std::this_thread::sleep_for(delay);
  return action;
}

void S3Proxy::HoldUploadReply() {
  MutexLock lock(mutex_);
  ++counters_.held_upload_count;
  while (faults_.hold_uploads && !is_stopping_) changed_.Wait(lock);
  --counters_.held_upload_count;
}

}  // namespace nearwell::history
