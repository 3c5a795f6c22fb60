#include "client/client.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <array>

#include "base/secrets.h"
#include "client/batch_call.h"
#include "client/channel.h"
#include "client/connection.h"
#include "client/rpc_status.h"
#include "client/stub_calls.h"
#include "client/validate_utf8.h"

namespace nearwell {
namespace {

using client::Attempt;
using client::CallKind;
using client::CallStreaming;
using client::CallUnary;
using client::Connection;
using client::Stub;

// Fetches the remaining pages of `answer`, and merges them into it.
Status FetchRemainingPages(Connection& connection, v1::SearchRequest request,
                           v1::SearchResponse& answer) {
  while (!answer.next_page_token().empty()) {
    request.set_page_token(std::exchange(*answer.mutable_next_page_token(), ""));
    ASSIGN_OR_RETURN(const v1::SearchResponse page, CallUnary(connection, &Stub::Search, request));
    answer.MergeFrom(page);
  }
  return OkStatus();
}

auto MakeItemReplyVisitor(Client::ItemVisitor visit) {
  return [visit](const v1::ItemsResponse& reply) {
    for (const v1::Item& item : reply.items()) RETURN_IF_ERROR(visit(item));
    return OkStatus();
  };
}

template <typename Request>
Request MakeRequest(const std::string& collection) {
  Request request;
  request.set_collection(collection);
  return request;
}

}  // namespace

Client::Client(const std::string& address)
    : Client(std::make_shared<Connection>(client::SplitAddresses(address),
                                          grpc::InsecureChannelCredentials(), /*token=*/"",
                                          /*retry_timeout=*/std::chrono::milliseconds::zero(),
                                          /*call_timeout=*/std::chrono::milliseconds::zero())) {}

Client::Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

StatusOr<Client> Client::Connect(const Settings& settings) {
  std::string token;
  if (!settings.token.empty()) {
    ASSIGN_OR_RETURN(const auto tokens, ParseTokens("the token", settings.token));
    token = tokens.front().secret;
  }
  if (settings.certificate.empty() != settings.key.empty()) {
    return InvalidArgument(
        "certificate (--client-cert) and key (--client-key) must be set together");
  }
  bool tls = settings.tls;
  grpc::SslCredentialsOptions ssl_options;
  for (const auto& [path, text] : {std::tie(settings.tls_ca, ssl_options.pem_root_certs),
                                   std::tie(settings.certificate, ssl_options.pem_cert_chain),
                                   std::tie(settings.key, ssl_options.pem_private_key)}) {
    if (path.empty()) continue;
    ASSIGN_OR_RETURN(text, ReadSecretFile(path));
    tls = true;
  }
  std::vector<std::string> addresses = client::SplitAddresses(settings.address);
  for (const std::string& address : addresses) {
    if (token.empty() || tls || settings.allow_plaintext || client::IsLocalTarget(address))
      continue;
    return Error(StatusCode::kFailedPrecondition,
                 "refusing to send the token without TLS to {}, which is not a loopback address; "
                 "use --tls or --tls-ca, or --allow-plaintext on a trusted network",
                 Quote(address));
  }
  return Client(std::make_shared<Connection>(
      std::move(addresses),
      tls ? grpc::SslCredentials(ssl_options) : grpc::InsecureChannelCredentials(),
      std::move(token), settings.patience, settings.timeout));
}

StatusOr<bool> Client::IsServing(const std::string& service) const {
  return connection_->CheckHealth(service);
}

StatusOr<std::vector<v1::Node>> Client::ListNodes(const std::string& collection) const {
  ASSIGN_OR_RETURN(
      const v1::ListNodesResponse reply,
      CallUnary(*connection_, &Stub::ListNodes, MakeRequest<v1::ListNodesRequest>(collection)));
  return std::vector<v1::Node>(reply.nodes().begin(), reply.nodes().end());
}

StatusOr<v1::Collection> Client::Create(const v1::CreateCollectionRequest& request) const {
  return CallUnary(*connection_, &Stub::CreateCollection, request);
}

StatusOr<v1::Collection> Client::Describe(const std::string& collection) const {
  return Describe(MakeRequest<v1::GetCollectionRequest>(collection));
}

StatusOr<v1::Collection> Client::Describe(const v1::GetCollectionRequest& request) const {
  return CallUnary(*connection_, &Stub::GetCollection, request);
}

StatusOr<std::vector<v1::Collection>> Client::List() const {
  std::vector<v1::Collection> collections;
  v1::ListCollectionsRequest request;
  do {
    ASSIGN_OR_RETURN(const v1::ListCollectionsResponse page,
                     CallUnary(*connection_, &Stub::ListCollections, request));
    collections.append_range(page.collections());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return collections;
}

Status Client::Drop(const std::string& collection) const {
  return CallUnary(*connection_, &Stub::DropCollection,
                   MakeRequest<v1::DropCollectionRequest>(collection))
      .status();
}

Status Client::DropIfEmpty(const std::string& collection) const {
  auto request = MakeRequest<v1::DropCollectionRequest>(collection);
  request.set_only_if_empty(true);
  return CallUnary(*connection_, &Stub::DropCollection, request).status();
}

Status Client::Rename(const std::string& collection, const std::string& new_name,
                      bool replace) const {
  auto request = MakeRequest<v1::RenameCollectionRequest>(collection);
  request.set_new_name(new_name);
  request.set_replace(replace);
  return CallUnary(*connection_, &Stub::RenameCollection, request).status();
}

StatusOr<uint32_t> Client::Upsert(const v1::UpsertRequest& request,
                                  std::string_view more_items) const {
  ASSIGN_OR_RETURN(const v1::UpsertResponse reply, Write(request, more_items));
  return reply.stored();
}

StatusOr<v1::UpsertResponse> Client::Write(const v1::UpsertRequest& request,
                                           std::string_view more_items) const {
  if (more_items.empty()) return CallUnary(*connection_, &Stub::Upsert, request);
  RETURN_IF_ERROR(client::ValidateUtf8(request));
  // Protobuf parses concatenated messages as one merged message.
  const std::array slices = {grpc::Slice(request.SerializeAsString()),
                             grpc::Slice(more_items.data(), more_items.size())};
  const grpc::ByteBuffer bytes(slices.data(), slices.size());
  v1::UpsertResponse reply;
  RETURN_IF_ERROR(connection_->Call(CallKind::kWrite, [&](Attempt& attempt) {
    grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::UpsertResponse> stub(attempt.endpoint.channel);
    grpc::CompletionQueue queue;
    grpc::Status status;
    const auto call =
        stub.PrepareUnaryCall(&attempt.context, "/nearwell.v1.Nearwell/Upsert", bytes, &queue);
    call->StartCall();
    call->Finish(&reply, &status, &status);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    return FromGrpc(status);
  }));
  return reply;
}

StatusOr<v1::UpdateResponse> Client::Update(const v1::UpdateRequest& request) const {
  return CallUnary(*connection_, &Stub::Update, request);
}

StatusOr<v1::DeleteResponse> Client::Delete(const v1::DeleteRequest& request) const {
  return CallUnary(*connection_, &Stub::Delete, request);
}

StatusOr<uint32_t> Client::Delete(const std::string& collection,
                                  const std::vector<std::string>& ids) const {
  auto request = MakeRequest<v1::DeleteRequest>(collection);
  request.mutable_ids()->Add(ids.begin(), ids.end());
  ASSIGN_OR_RETURN(const v1::DeleteResponse reply, Delete(request));
  return reply.deleted();
}

Status Client::Get(const std::string& collection, const std::vector<std::string>& ids,
                   ItemVisitor visit) const {
  auto request = MakeRequest<v1::GetRequest>(collection);
  request.mutable_ids()->Add(ids.begin(), ids.end());
  return CallStreaming(*connection_, &Stub::Get, request, MakeItemReplyVisitor(visit));
}

Status Client::Export(const std::string& collection, ItemVisitor visit) const {
  return CallStreaming(*connection_, &Stub::Export, MakeRequest<v1::ExportRequest>(collection),
                       MakeItemReplyVisitor(visit));
}

Status Client::Export(const v1::ExportRequest& request, Visitor<v1::ItemsResponse> visit) const {
  return CallStreaming(*connection_, &Stub::Export, request, visit);
}

StatusOr<v1::ListResponse> Client::List(const v1::ListRequest& request) const {
  return CallUnary(*connection_, &Stub::List, request);
}

StatusOr<v1::CountResponse> Client::Count(const v1::CountRequest& request) const {
  return CallUnary(*connection_, &Stub::Count, request);
}

StatusOr<v1::SearchResponse> Client::Search(const v1::SearchRequest& request) const {
  // A page token is lost with the node that issued it, and the search then starts again.
  constexpr int kMaxRestarts = 2;
  for (int restart_count = 0;; ++restart_count) {
    ASSIGN_OR_RETURN(v1::SearchResponse answer, CallUnary(*connection_, &Stub::Search, request));
    if (answer.next_page_token().empty()) return answer;
    Status status = FetchRemainingPages(*connection_, request, answer);
    if (status.ok()) return answer;
    if (!absl::IsAborted(status) || !connection_->can_fail_over() || restart_count == kMaxRestarts)
      return status;
  }
}

Status Client::SearchBatch(QuerySource source, AnswerVisitor visit) const {
  return client::CallSearchBatch(*connection_, source, visit);
}

Status Client::Join(const v1::JoinRequest& request, Visitor<v1::JoinResponse> visit) const {
  return CallStreaming(*connection_, &Stub::Join, request, visit);
}

Status Client::Cluster(const v1::ClusterRequest& request,
                       Visitor<v1::ClusterResponse> visit) const {
  return CallStreaming(*connection_, &Stub::Cluster, request, visit);
}

Status Client::Stem(const v1::StemRequest& request, Visitor<v1::StemResponse> visit) const {
  return CallStreaming(*connection_, &Stub::Stem, request, visit);
}

Status Client::Optimize(const v1::OptimizeRequest& request,
                        absl::FunctionRef<void(const std::string&)> on_stage) const {
  return CallStreaming(*connection_, &Stub::Optimize, request,
                       [&](const v1::OptimizeResponse& progress) {
                         on_stage(progress.stage());
                         return OkStatus();
                       });
}

Status Client::Backup(const std::string& collection, Visitor<v1::BackupResponse> visit) const {
  return CallStreaming(*connection_, &Stub::Backup, MakeRequest<v1::BackupRequest>(collection),
                       visit);
}

StatusOr<v1::RestoreResponse> Client::Restore(v1::RestoreRequest request,
                                              BackupSource source) const {
  RETURN_IF_ERROR(client::ValidateUtf8(request));
  v1::RestoreResponse reply;
  Status source_status;
  const CallKind kind = request.validate_only() ? CallKind::kRead : CallKind::kWrite;
  const Status status = connection_->Call(kind, [&](Attempt& attempt) {
    attempt.is_repeatable = false;  // `source` cannot be rewound.
    const auto stream = attempt.endpoint.stub->Restore(&attempt.context, &reply);
    do {
      request.clear_data();
      source_status = source(*request.mutable_data());
    } while (source_status.ok() && stream->Write(request) && !request.data().empty());
    source_status.ok() ? static_cast<void>(stream->WritesDone()) : attempt.context.TryCancel();
    return FromGrpc(stream->Finish());
  });
  RETURN_IF_ERROR(source_status);
  RETURN_IF_ERROR(status);
  return reply;
}

}  // namespace nearwell
