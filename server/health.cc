#include "server/health.h"

#include <chrono>
#include <condition_variable>
#include <functional>

#include "nearwell/v1/nearwell.grpc.pb.h"

namespace nearwell {
namespace {

// Every tag on the completion queue points to a Completion.
using Completion = std::function<void(bool ok)>;

}  // namespace

struct Health::Watcher {
  grpc::ServerContext context;
  Request request;
  grpc::ServerAsyncWriter<Response> stream{&context};
  Response last_reply;
  bool idle = false;      // The call has started, and no write is pending.
  bool finished = false;  // Finish() has been called.
  bool done = false;      // gRPC has ended the call.
  Completion on_start;
  Completion on_write = [this](bool /*ok*/) { idle = true; };
  Completion on_done = [this](bool /*ok*/) { done = true; };
};

Health::Health(const Backend& backend) : backend_(backend) {}

Health::~Health() = default;

void Health::Register(grpc::ServerBuilder& builder) {
  builder.RegisterService(this);
  queue_ = builder.AddCompletionQueue(/*is_frequently_polled=*/false);
}

void Health::Start() { thread_ = std::jthread(std::bind_front(&Health::RunWatchLoop, this)); }

Health::Response::ServingStatus Health::GetStatus(const std::string& service,
                                                  Backend::Health health) const {
  if (!service.empty() && service != v1::Nearwell::service_full_name() &&
      service != kReadServiceName) {
    return Response::SERVICE_UNKNOWN;
  }
  return !stopping_ && (service == kReadServiceName ? health.serves_reads : health.serves_writes)
             ? Response::SERVING
             : Response::NOT_SERVING;
}

grpc::Status Health::Check(grpc::ServerContext* /*context*/, const Request* request,
                           Response* reply) {
  reply->set_status(GetStatus(request->service(), backend_.GetHealth()));
  if (reply->status() == Response::SERVICE_UNKNOWN) return {grpc::NOT_FOUND, "unknown service"};
  return {};
}

// Drains the queue at intervals. A thread that blocked on it would become the poller for all
// connections, and would have to dispatch every other call to another thread.
void Health::RunWatchLoop(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kInterval{50};
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stop_condition;
  void* tag = nullptr;
  bool ok = false;
  RequestWatcher();
  while (!stop.stop_requested()) {
    while (queue_->AsyncNext(&tag, &ok, gpr_time_0(GPR_CLOCK_MONOTONIC)) ==
           grpc::CompletionQueue::GOT_EVENT) {
      (*static_cast<Completion*>(tag))(ok);
    }
    UpdateWatchers();
    stop_condition.wait_for(lock, stop, kInterval, [] { return false; });
  }
  queue_->Shutdown();
  while (queue_->Next(&tag, &ok)) continue;
  watchers_.clear();
}

void Health::RequestWatcher() {
  Watcher& watcher = watchers_.emplace_back();
  // The request fails only when the server shuts down.
  watcher.on_start = [this, &watcher](bool ok) {
    watcher.idle = ok;
    if (ok) RequestWatcher();
  };
  watcher.context.AsyncNotifyWhenDone(&watcher.on_done);
  RequestWatch(&watcher.context, &watcher.request, &watcher.stream, queue_.get(), queue_.get(),
               &watcher.on_start);
}

void Health::UpdateWatchers() {
  watchers_.remove_if([](const Watcher& watcher) { return watcher.idle && watcher.done; });
  if (watchers_.size() == 1) return;
  const Backend::Health health = backend_.GetHealth();
  for (Watcher& watcher : watchers_) {
    if (!watcher.idle || watcher.finished) continue;
    const bool stopping = stopping_;
    const Response::ServingStatus status = GetStatus(watcher.request.service(), health);
    if (status != watcher.last_reply.status()) {
      watcher.idle = false;
      watcher.last_reply.set_status(status);
      watcher.stream.Write(watcher.last_reply, &watcher.on_write);
    } else if (stopping) {
      watcher.idle = false;
      watcher.finished = true;
      watcher.stream.Finish(grpc::Status::OK, &watcher.on_write);
    }
  }
}

}  // namespace nearwell
