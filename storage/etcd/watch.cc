#include "storage/etcd/watch.h"

#include <grpcpp/completion_queue.h>

#include <algorithm>
#include <vector>

#include "base/backoff.h"
#include "storage/etcd/errors.h"
#include "storage/etcd/messages.h"
#include "storage/etcd/transport.h"

namespace nearwell::etcd {
namespace {

// A blocking Watch call. Unlike gRPC's synchronous stream, it can have a deadline that applies only
// until the first response.
class WatchStream {
 public:
  using TimePoint = std::chrono::system_clock::time_point;

  WatchStream(Endpoint& endpoint, grpc::ClientContext& context, const pb::WatchRequest& request,
              TimePoint first_response_deadline)
      : context_(context),
        deadline_(first_response_deadline),
        stream_(endpoint.watch.AsyncWatch(&context, &queue_, this)) {
    if (!AwaitOperation()) return;
    stream_->Write(request, this);
    AwaitOperation();
  }

  // Returns false once the call has ended.
  bool Read(pb::WatchResponse& response) {
    stream_->Read(&response, this);
    const bool succeeded = AwaitOperation();
    deadline_ = TimePoint::max();
    return succeeded;
  }

  // Returns the reason that the call ended, which is never OK. Requires that Read() has failed.
  Status Finish() {
    grpc::Status status;
    stream_->Finish(&status, this);
    AwaitOperation();
    return status.ok() ? absl::UnavailableError("the watch ended") : ConvertError(status);
  }

 private:
  bool AwaitOperation() {
    void* tag = nullptr;
    bool succeeded = false;
    if (queue_.AsyncNext(&tag, &succeeded, deadline_) == grpc::CompletionQueue::TIMEOUT) {
      context_.TryCancel();
      queue_.Next(&tag, &succeeded);
    }
    return succeeded;
  }

  grpc::ClientContext& context_;
  TimePoint deadline_;
  grpc::CompletionQueue queue_;
  const std::unique_ptr<grpc::ClientAsyncReaderWriter<pb::WatchRequest, pb::WatchResponse>> stream_;
};

pb::WatchRequest CreateWatchRequest(const KeyRange& range, Revision delivered_revision) {
  pb::WatchRequest request;
  pb::WatchRequest::Create& create = *request.mutable_create_request();
  SetKeyRange(range, create);
  // This starts one revision early, because etcd 3.4 silently omits a deletion at start_revision if
  // the history was compacted at exactly that revision. Zero would mean the latest revision.
  create.set_start_revision(std::max<Revision>(delivered_revision, 1));
  create.set_progress_notify(true);
  return request;
}

Status ConvertCancellation(const pb::WatchResponse& response, Revision delivered_revision) {
  if (response.compact_revision() == 0) {
    return ConvertError({grpc::UNKNOWN, "the watch was cancelled: " + response.cancel_reason()});
  }
  return Error(StatusCode::kOutOfRange,
               "cannot watch after revision {}: the history was compacted at revision {}",
               delivered_revision, response.compact_revision());
}

// Returns the events of `response` after `delivered_revision`, which it then advances.
std::vector<WatchEvent> TakeNewEvents(pb::WatchResponse& response, Revision& delivered_revision) {
  std::vector<WatchEvent> events;
  for (pb::WatchResponse::Event& event : *response.mutable_events()) {
    if (event.kv().mod_revision() <= delivered_revision) continue;
    events.emplace_back(event.type() == pb::WatchResponse::Event::DELETE,
                        TakeEntry(*event.mutable_kv()));
  }
  if (!events.empty()) delivered_revision = events.back().entry.mod_revision;
  // A progress notification confirms that no event up to its revision is outstanding.
  if (response.events().empty() && !response.created()) {
    delivered_revision = std::max(delivered_revision, response.header().revision());
  }
  return events;
}

}  // namespace

Status RunWatch(Transport& transport, const KeyRange& range, Revision revision,
                const std::stop_token& stop,
                absl::FunctionRef<void(std::span<const WatchEvent>)> visit) {
  RetryBackoff backoff;
  const auto read_stream = [&](Endpoint& endpoint, grpc::ClientContext& context) {
    WatchStream stream(endpoint, context, CreateWatchRequest(range, revision),
                       transport.GetAttemptDeadline());
    for (pb::WatchResponse response; stream.Read(response);) {
      if (response.canceled() || response.compact_revision() != 0) {
        return ConvertCancellation(response, revision);
      }
      backoff = RetryBackoff();
      const std::vector<WatchEvent> events = TakeNewEvents(response, revision);
      if (!events.empty()) visit(events);
    }
    return stream.Finish();
  };
  while (!stop.stop_requested()) {
    const Status status = transport.RunStream(stop, read_stream);
    if (!absl::IsUnavailable(status) && !stop.stop_requested()) return status;
    backoff.Wait(stop);
  }
  return OkStatus();
}

}  // namespace nearwell::etcd
