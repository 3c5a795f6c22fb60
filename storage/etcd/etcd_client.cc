#include "storage/etcd/etcd_client.h"

#include "storage/etcd/channels.h"
#include "storage/etcd/errors.h"
#include "storage/etcd/messages.h"
#include "storage/etcd/transport.h"
#include "storage/etcd/watch.h"

namespace nearwell::etcd {
namespace {

// Calls the unary `method` of `service`, with retries.
template <typename Stub, typename Request, typename Response>
StatusOr<Response> CallUnary(Transport& transport, Stub Endpoint::* service,
                             grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Response*),
                             const Request& request) {
  Response response;
  RETURN_IF_ERROR(transport.Call([&](Endpoint& endpoint, grpc::ClientContext& context) {
    return ConvertError((endpoint.*service.*method)(&context, request, &response));
  }));
  return response;
}

StatusOr<RangeResult> ReadPages(Transport& transport, const KeyRange& range, Revision revision) {
  constexpr int64_t kEntriesPerPage = 1000;
  pb::RangeRequest request;
  SetKeyRange(range, request);
  request.set_limit(kEntriesPerPage);
  RangeResult result{.revision = revision, .entries = {}};
  while (true) {
    request.set_revision(result.revision);
    ASSIGN_OR_RETURN(pb::RangeResponse page,
                     CallUnary(transport, &Endpoint::kv, &pb::KV::Stub::Range, request));
    if (result.revision == 0) result.revision = page.header().revision();
    for (pb::KeyValue& entry : *page.mutable_kvs()) result.entries.push_back(TakeEntry(entry));
    if (!page.more() || page.kvs().empty()) return result;
    request.set_key(result.entries.back().key + '\0');
  }
}

}  // namespace

KeyRange KeyRange::FromPrefix(const std::string& prefix) {
  // etcd has no empty key, and takes a zero byte as the end of an unbounded range.
  const std::string zero_byte(1, '\0');
  std::string end = prefix.substr(0, prefix.find_last_not_of('\xFF') + 1);
  if (!end.empty()) ++end.back();
  return {prefix.empty() ? zero_byte : prefix, end.empty() ? zero_byte : end};
}

class Client::Impl : public Transport {
 public:
  using Transport::Transport;
};

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Client::~Client() = default;

StatusOr<std::unique_ptr<Client>> Client::Create(const Settings& settings) {
  ASSIGN_OR_RETURN(const std::vector<Channel> channels, CreateChannels(settings));
  return std::unique_ptr<Client>(new Client(std::make_unique<Impl>(settings, channels)));
}

StatusOr<std::optional<KeyValue>> Client::Get(const std::string& key) {
  pb::RangeRequest request;
  request.set_key(key);
  ASSIGN_OR_RETURN(pb::RangeResponse response,
                   CallUnary(*impl_, &Endpoint::kv, &pb::KV::Stub::Range, request));
  return TakeFirstEntry(response);
}

StatusOr<RangeResult> Client::Range(const KeyRange& range, Revision revision) {
  while (true) {
    StatusOr<RangeResult> result = ReadPages(*impl_, range, revision);
    // A read of the latest revision restarts if that revision is compacted between its pages.
    if (revision != 0 || !absl::IsOutOfRange(result.status())) return result;
  }
}

StatusOr<TransactionResult> Client::Commit(const Transaction& transaction) {
  ASSIGN_OR_RETURN(pb::TxnResponse response, CallUnary(*impl_, &Endpoint::kv, &pb::KV::Stub::Txn,
                                                       EncodeTransaction(transaction)));
  TransactionResult result{response.succeeded(), response.header().revision(), {}};
  if (result.succeeded) return result;
  for (pb::ResponseOp& read : *response.mutable_responses()) {
    result.reads.push_back(TakeFirstEntry(*read.mutable_response_range()));
  }
  return result;
}

StatusOr<LeaseId> Client::GrantLease(std::chrono::seconds time_to_live) {
  pb::LeaseGrantRequest request;
  request.set_ttl_seconds(time_to_live.count());
  ASSIGN_OR_RETURN(const pb::LeaseGrantResponse response,
                   CallUnary(*impl_, &Endpoint::lease, &pb::Lease::Stub::LeaseGrant, request));
  return response.id();
}

Status Client::RenewLease(LeaseId lease) {
  pb::LeaseKeepAliveRequest request;
  request.set_id(lease);
  return impl_->CallWithoutRetry([&](Endpoint& endpoint, grpc::ClientContext& context) {
    const auto stream = endpoint.lease.LeaseKeepAlive(&context);
    stream->WriteLast(request, {});
    pb::LeaseKeepAliveResponse response;
    if (!stream->Read(&response)) {
      RETURN_IF_ERROR(ConvertError(stream->Finish()));
      return absl::UnavailableError("the renewal of a lease has no response");
    }
    // The response decides the result, however the stream ends.
    stream->Finish();
    if (response.ttl_seconds() > 0) return OkStatus();
    return Error(StatusCode::kNotFound, "lease {:x} has expired", lease);
  });
}

Status Client::RevokeLease(LeaseId lease) {
  pb::LeaseRevokeRequest request;
  request.set_id(lease);
  const Status status =
      CallUnary(*impl_, &Endpoint::lease, &pb::Lease::Stub::LeaseRevoke, request).status();
  return absl::IsNotFound(status) ? OkStatus() : status;
}

Status Client::Watch(const KeyRange& range, Revision revision, const std::stop_token& stop,
                     absl::FunctionRef<void(std::span<const WatchEvent>)> visit) {
  return RunWatch(*impl_, range, revision, stop, visit);
}

Status Client::Compact(Revision revision) {
  pb::CompactionRequest request;
  request.set_revision(revision);
  const Status status = CallUnary(*impl_, &Endpoint::kv, &pb::KV::Stub::Compact, request).status();
  return absl::IsOutOfRange(status) ? OkStatus() : status;
}

void Client::Cancel() { impl_->Cancel(); }

uint64_t Client::request_count() const { return impl_->request_count(); }

}  // namespace nearwell::etcd
