#include "tests/stress/history/node_client.h"

#include <grpcpp/create_channel.h>

#include <algorithm>

#include "google/rpc/error_details.pb.h"
#include "google/rpc/status.pb.h"

namespace nearwell::history {
namespace {

std::shared_ptr<grpc::Channel> CreateChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A restarted node should get calls as soon as it listens.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 100);
  return grpc::CreateCustomChannel("ipv4:" + address, grpc::InsecureChannelCredentials(),
                                   arguments);
}

Status ConvertStatus(const grpc::Status& status) {
  if (status.ok()) return OkStatus();
  ErrorDetails details;
  if (google::rpc::Status encoded; encoded.ParseFromString(status.error_details())) {
    for (const google::protobuf::Any& detail : encoded.details()) {
      if (google::rpc::ErrorInfo info; detail.UnpackTo(&info)) details.reason = info.reason();
      // Only the presence of the delay matters.
      if (detail.Is<google::rpc::RetryInfo>()) details.retry_delay.emplace();
    }
  }
  auto code = static_cast<StatusCode>(status.error_code());
  if (details.reason.empty() && code != StatusCode::kDeadlineExceeded) {
    code = StatusCode::kUnavailable;
  }
  return SetErrorDetails({code, status.error_message()}, details);
}

}  // namespace

bool IsTransientError(const Status& error) {
  return absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error) ||
         absl::IsCancelled(error) || GetErrorDetails(error).retry_delay.has_value();
}

NodeClient::NodeClient(const std::string& address, std::chrono::milliseconds timeout)
    : channel_(CreateChannel(address)), stub_(v1::Nearwell::NewStub(channel_)), timeout_(timeout) {}

template <typename Message, typename Response>
StatusOr<Response> NodeClient::Call(UnaryMethod<Message, Response> method,
                                    const Message& message) const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout_);
  Response response;
  RETURN_IF_ERROR(ConvertStatus(std::invoke(method, stub_, &context, message, &response)));
  return response;
}

template <typename Message, typename Response>
StatusOr<std::vector<Response>> NodeClient::Call(StreamMethod<Message, Response> method,
                                                 const Message& message) const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout_);
  const auto reader = std::invoke(method, stub_, &context, message);
  std::vector<Response> responses;
  for (Response response; reader->Read(&response);) responses.push_back(response);
  RETURN_IF_ERROR(ConvertStatus(reader->Finish()));
  return responses;
}

template <typename Message>
StatusOr<std::vector<v1::Item>> NodeClient::ReadItems(
    StreamMethod<Message, v1::ItemsResponse> method, const Message& message) const {
  ASSIGN_OR_RETURN(const auto responses, Call(method, message));
  std::vector<v1::Item> items;
  for (const v1::ItemsResponse& response : responses) items.append_range(response.items());
  return items;
}

bool NodeClient::WaitForConnection(std::chrono::milliseconds timeout) const {
  return channel_->WaitForConnected(std::chrono::system_clock::now() + timeout);
}

StatusOr<Result> NodeClient::Execute(const CollectionSettings& collection,
                                     const Request& request) const {
  StatusOr<Result> result = Dispatch(collection, request);
  if (GetErrorDetails(result.status()).reason == reason::kConditionFailed) {
    return Result{.condition_failed = true};
  }
  return result;
}

StatusOr<Result> NodeClient::Dispatch(const CollectionSettings& collection,
                                      const Request& request) const {
  // The counts of an update and a delete include the marker.
  switch (request.kind) {
    case RequestKind::kUpsert: {
      ASSIGN_OR_RETURN(const auto response, Call(&Stub::Upsert, EncodeUpsert(collection, request)));
      return Result{.count = response.deleted()};
    }
    case RequestKind::kUpdate: {
      ASSIGN_OR_RETURN(const auto response, Call(&Stub::Update, EncodeUpdate(collection, request)));
      return Result{.count = int64_t{response.updated()} - 1};
    }
    case RequestKind::kDelete: {
      ASSIGN_OR_RETURN(const auto response, Call(&Stub::Delete, EncodeDelete(collection, request)));
      return Result{.count = int64_t{response.deleted()} - 1};
    }
    case RequestKind::kGet: {
      ASSIGN_OR_RETURN(const auto items, ReadItems(&Stub::Get, EncodeGet(collection, request)));
      return DecodeItems(collection, items);
    }
    case RequestKind::kExport: {
      ASSIGN_OR_RETURN(auto items, ReadItems(&Stub::Export, EncodeExport(collection, request)));
      std::ranges::sort(items, {}, &v1::Item::id);
      return DecodeItems(collection, items);
    }
    case RequestKind::kCount: {
      ASSIGN_OR_RETURN(const auto response, Call(&Stub::Count, EncodeCount(collection, request)));
      return Result{.count = static_cast<int64_t>(response.count())};
    }
    case RequestKind::kVectorSearch:
    case RequestKind::kTextSearch:
      break;
  }
  ASSIGN_OR_RETURN(const auto response, Call(&Stub::Search, EncodeSearch(collection, request)));
  return DecodeHits(response);
}

StatusOr<Snapshot> NodeClient::ReadSnapshot(const CollectionSettings& collection) const {
  v1::ExportRequest message;
  message.set_collection(collection.name);
  ASSIGN_OR_RETURN(const auto items, ReadItems(&Stub::Export, message));
  return DecodeSnapshot(collection, items);
}

Status NodeClient::CreateCollection(const CollectionSettings& collection) const {
  return Call(&Stub::CreateCollection, EncodeCreate(collection)).status();
}

Status NodeClient::Optimize(const CollectionSettings& collection, bool new_items_only) const {
  v1::OptimizeRequest message;
  message.set_collection(collection.name);
  message.set_new_items_only(new_items_only);
  return Call(&Stub::Optimize, message).status();
}

StatusOr<std::string> NodeClient::FindLeader(const CollectionSettings& collection) const {
  v1::ListNodesRequest message;
  message.set_collection(collection.name);
  ASSIGN_OR_RETURN(const auto response, Call(&Stub::ListNodes, message));
  for (const v1::Node& node : response.nodes()) {
    if (node.led_collections() > 0) return node.address();
  }
  return Error(StatusCode::kUnavailable, "collection {} has no leader", Quote(collection.name));
}

}  // namespace nearwell::history
