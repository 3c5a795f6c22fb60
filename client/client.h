// The C++ client. It wraps the RPCs and handles paging and streaming.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nearwell/v1/nearwell.grpc.pb.h"

namespace nearwell {
namespace client {
class Connection;
}  // namespace client

// Thread-safe. If a visitor returns an error, the call is cancelled and returns that error.
// GetErrorDetails() in <nearwell/error_details.h> gives the reason for a failure.
//
// Given several addresses, it uses one at random until that fails. A read then goes to another,
// unless its visitor has had results; SearchBatch() resumes even then. A write goes to another only
// if it had no effect, and otherwise fails with the reason OUTCOME_UNKNOWN.
class Client {
 public:
  static constexpr const char* kDefaultAddress = "127.0.0.1:7450";
  // The recommended number of queries in each request of SearchBatch().
  static constexpr int kQueriesPerRequest = 1024;

  template <typename Message>
  using Visitor = absl::FunctionRef<absl::Status(const Message&)>;
  using ItemVisitor = Visitor<v1::Item>;
  // Fills an empty request, or returns false at the end of the input. Runs on another thread.
  using QuerySource = absl::FunctionRef<absl::StatusOr<bool>(v1::SearchBatchRequest&)>;
  using AnswerVisitor = absl::FunctionRef<absl::Status(uint64_t query, const v1::SearchResponse&)>;

  // Writes the next bytes of a backup to its argument, or leaves it empty at the end.
  using BackupSource = absl::FunctionRef<absl::Status(std::string&)>;

  struct Settings {
    // One address, or those of several nodes of a cluster, separated by commas.
    std::string address = kDefaultAddress;
    std::string token{};
    // Setting any of the PEM files below implies `tls`. If `tls_ca` is empty, the system's
    // certificate authorities are trusted.
    bool tls = false;
    std::filesystem::path tls_ca{};
    std::filesystem::path certificate{};
    std::filesystem::path key{};
    // The retry timeout for calls that a server rejects without effect, as when it is busy.
    // Restore() is not retried, nor is SearchBatch() if there is only one address.
    std::chrono::milliseconds patience = std::chrono::seconds(30);
    // The deadline of each attempt at a call, counted from its start. Zero means none.
    std::chrono::milliseconds timeout{};
    // Allows sending the token without TLS to a non-loopback address.
    bool allow_plaintext = false;
  };

  // Both connect on first use. The constructor uses plaintext, no token and no retries.
  explicit Client(const std::string& address = kDefaultAddress);
  static absl::StatusOr<Client> Connect(const Settings& settings);

  // Returns the health status of `service`: "" for the server, or "reads" for searches only.
  absl::StatusOr<bool> IsServing(const std::string& service) const;
  // Returns the nodes of the cluster. With a `collection`, their counts cover only that one.
  absl::StatusOr<std::vector<v1::Node>> ListNodes(const std::string& collection = {}) const;

  absl::StatusOr<v1::Collection> Create(const v1::CreateCollectionRequest& request) const;
  absl::StatusOr<v1::Collection> Describe(const std::string& collection) const;
  absl::StatusOr<v1::Collection> Describe(const v1::GetCollectionRequest& request) const;
  absl::StatusOr<std::vector<v1::Collection>> List() const;
  absl::Status Drop(const std::string& collection) const;
  // Returns FAILED_PRECONDITION if the collection has any item.
  absl::Status DropIfEmpty(const std::string& collection) const;
  // With `replace`, a collection that has `new_name` is dropped in the same step.
  absl::Status Rename(const std::string& collection, const std::string& new_name,
                      bool replace = false) const;

  // These return the number of items stored or deleted. `more_items` is a serialized UpsertRequest
  // that contains only items, which is faster to build than their messages are.
  absl::StatusOr<uint32_t> Upsert(const v1::UpsertRequest& request,
                                  std::string_view more_items = {}) const;
  absl::StatusOr<uint32_t> Delete(const std::string& collection,
                                  const std::vector<std::string>& ids) const;

  // These return the whole reply. Write() is the Upsert call.
  absl::StatusOr<v1::UpsertResponse> Write(const v1::UpsertRequest& request,
                                           std::string_view more_items = {}) const;
  absl::StatusOr<v1::UpdateResponse> Update(const v1::UpdateRequest& request) const;
  absl::StatusOr<v1::DeleteResponse> Delete(const v1::DeleteRequest& request) const;

  absl::Status Get(const std::string& collection, const std::vector<std::string>& ids,
                   ItemVisitor visit) const;
  absl::Status Export(const std::string& collection, ItemVisitor visit) const;
  absl::Status Export(const v1::ExportRequest& request, Visitor<v1::ItemsResponse> visit) const;
  // Returns one page.
  absl::StatusOr<v1::ListResponse> List(const v1::ListRequest& request) const;
  absl::StatusOr<v1::CountResponse> Count(const v1::CountRequest& request) const;

  // Fetches all pages of the answer and returns them merged.
  absl::StatusOr<v1::SearchResponse> Search(const v1::SearchRequest& request) const;
  // Calls `visit` with each query's complete answer, in order, while later queries are being sent.
  absl::Status SearchBatch(QuerySource source, AnswerVisitor visit) const;

  // These call `visit` with each message of the response stream.
  absl::Status Join(const v1::JoinRequest& request, Visitor<v1::JoinResponse> visit) const;
  absl::Status Cluster(const v1::ClusterRequest& request, Visitor<v1::ClusterResponse> visit) const;
  absl::Status Stem(const v1::StemRequest& request, Visitor<v1::StemResponse> visit) const;

  absl::Status Optimize(const v1::OptimizeRequest& request,
                        absl::FunctionRef<void(const std::string& stage)> on_stage) const;

  absl::Status Backup(const std::string& collection, Visitor<v1::BackupResponse> visit) const;
  // `request` is the first message, without its data.
  absl::StatusOr<v1::RestoreResponse> Restore(v1::RestoreRequest request,
                                              BackupSource source) const;

 private:
  explicit Client(std::shared_ptr<client::Connection> connection);

  std::shared_ptr<client::Connection> connection_;
};

}  // namespace nearwell
