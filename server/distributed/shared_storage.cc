#include "server/distributed/shared_storage.h"

#include <absl/strings/str_split.h>

#include "base/random_id.h"
#include "server/distributed/errors.h"
#include "storage/checksum.h"

namespace nearwell::distributed {
namespace {

constexpr uint32_t kClusterFormatVersion = 1;

// Returns BUCKET/PREFIX, equally for every spelling of `url`.
std::string GetStoreLocation(const std::string& url) {
  const std::vector<std::string> parts = absl::StrSplit(url, '/', absl::SkipEmpty());
  return fmt::to_string(fmt::join(parts | std::views::drop(1), "/"));
}

}  // namespace

StatusOr<std::unique_ptr<SharedStorage>> SharedStorage::Open(const Settings& settings) {
  etcd::Client::Settings etcd_settings = settings.etcd;
  etcd_settings.endpoints =
      absl::StrSplit(settings.etcd_endpoints, absl::ByAnyChar(", "), absl::SkipEmpty());
  ASSIGN_OR_RETURN(std::unique_ptr<etcd::Client> etcd, etcd::Client::Create(etcd_settings));
  ASSIGN_OR_RETURN(std::unique_ptr<S3Client> objects, S3Client::Create(settings.object_store));
  std::unique_ptr<SharedStorage> storage(new SharedStorage(
      GetStoreLocation(settings.object_store.url), std::move(etcd), std::move(objects)));
  if (const Status status = storage->LoadCluster(); !status.ok())
    return AddContext("cannot join the cluster", status);
  return storage;
}

Status SharedStorage::LoadCluster() {
  ASSIGN_OR_RETURN(std::optional<etcd::KeyValue> entry, Get(keys_.cluster));
  if (!entry) {
    // Another node may have initialized the cluster meanwhile.
    const Status status = InitializeCluster();
    ASSIGN_OR_RETURN(entry, Get(keys_.cluster));
    if (!entry)
      return status.ok() ? absl::UnavailableError("its keys were deleted from etcd") : status;
  }
  ASSIGN_OR_RETURN(const auto cluster, ParseStored<stored::ClusterRecord>(entry->value));
  if (cluster.format_version() != kClusterFormatVersion) {
    return Error(StatusCode::kFailedPrecondition,
                 "it has format {}, and this release reads format {}", cluster.format_version(),
                 kClusterFormatVersion);
  }
  cluster_id_ = cluster.id();
  StatusOr<std::string> credential = Download(cluster.credential());
  if (IsConflict(credential.status())) {
    return absl::FailedPreconditionError(
        "etcd has its state, but the object store lacks its objects; check --s3-endpoint and "
        "--etcd");
  }
  ASSIGN_OR_RETURN(credential_, std::move(credential));
  return OkStatus();
}

Status SharedStorage::InitializeCluster() {
  bool has_data = false;
  RETURN_IF_ERROR(objects_->List("", [&](std::string_view key) {
    has_data = key.size() > kNumberWidth && key.substr(kNumberWidth).starts_with("/data/");
    return !has_data;
  }));
  // An empty cluster would look to its users as if their collections had been dropped.
  if (has_data) {
    return absl::FailedPreconditionError(
        "--object-store has collections that etcd knows nothing of; check --etcd, restore etcd "
        "from its snapshot, or choose another prefix");
  }
  stored::ClusterRecord cluster;
  cluster.set_format_version(kClusterFormatVersion);
  cluster.set_id(GenerateRandomId());
  std::string credential;
  for (int i = 0; i < 4; ++i) credential += FormatNumber(GenerateRandomId());
  ASSIGN_OR_RETURN(*cluster.mutable_credential(),
                   UploadAs(FormatNumber(cluster.id()) + "/credential", credential));
  const std::string value = cluster.SerializeAsString();
  ASSIGN_OR_RETURN(
      const etcd::TransactionResult result,
      etcd_->Commit({.conditions = {{etcd::Compare::Kind::kCreateRevisionEquals, keys_.cluster}},
                     .puts = {{keys_.cluster, value}, {keys_.epoch, FormatNumber(0)}},
                     .reads_on_failure = {keys_.cluster}}));
  if (result.succeeded || result.reads[0].value_or(etcd::KeyValue()).value == value)
    return OkStatus();
  return objects_->Delete({&cluster.credential().key(), 1});
}

StatusOr<std::optional<Head>> SharedStorage::FindHead(const std::string& name) {
  ASSIGN_OR_RETURN(const std::optional<etcd::KeyValue> entry, Get(keys_.heads + name));
  if (!entry) return std::nullopt;
  return ParseHead(*entry);
}

StatusOr<Head> SharedStorage::ParseHead(const etcd::KeyValue& entry) const {
  ASSIGN_OR_RETURN(auto record, ParseStored<stored::CollectionHead>(entry.value));
  return Head{entry.key.substr(keys_.heads.size()), std::move(record), entry.create_revision,
              entry.mod_revision, entry.lease};
}

// A marker key records the commit. The collector deletes it only once its epoch refuses every copy.
StatusOr<bool> SharedStorage::CommitOnce(etcd::Transaction transaction, Epoch epoch) {
  const std::string marker =
      keys_.operations + FormatNumber(epoch) + FormatNumber(GenerateRandomId());
  transaction.conditions.push_back({etcd::Compare::Kind::kCreateRevisionEquals, marker});
  transaction.conditions.push_back(RequireEpoch(epoch));
  transaction.puts.push_back({marker, ""});
  transaction.reads_on_failure = {marker, keys_.epoch};
  const StatusOr<etcd::TransactionResult> result = etcd_->Commit(transaction);
  if (!result.ok()) return MakeUnknownOutcomeError(result.status());
  if (result->succeeded || result->reads[0]) return true;
  ObserveEpoch(result->reads[1].value_or(etcd::KeyValue()));
  if (epoch_ < epoch + kMarkerLifetime) return false;
  return MakeUnknownOutcomeError(absl::DeadlineExceededError("etcd no longer records it"));
}

void SharedStorage::ObserveEpoch(const etcd::KeyValue& entry) {
  const Epoch observed = ParseNumber(entry.value);
  for (Epoch known = epoch_; known < observed && !epoch_.compare_exchange_weak(known, observed);)
    continue;
}

etcd::Compare SharedStorage::RequireEpoch(Epoch epoch) const {
  return {.kind = etcd::Compare::Kind::kValueIsLess,
          .key = keys_.epoch,
          .value = FormatNumber(epoch + kEpochLifetime)};
}

std::string SharedStorage::MakeObjectKey(std::string_view kind, Epoch epoch, uint64_t id) const {
  return fmt::format("{}{}-{}.{}", GetObjectPrefix(), FormatNumber(epoch), FormatNumber(id), kind);
}

bool SharedStorage::IsExpired(std::string_view key, Epoch epoch) const {
  const std::string prefix = GetObjectPrefix();
  return key.starts_with(prefix) &&
         ParseNumber(key.substr(prefix.size())) + kEpochLifetime <= epoch;
}

StatusOr<stored::ObjectRef> SharedStorage::Upload(std::string_view kind, Epoch epoch,
                                                  std::string_view bytes) {
  return UploadAs(MakeObjectKey(kind, epoch, GenerateRandomId()), bytes);
}

StatusOr<stored::ObjectRef> SharedStorage::UploadAs(std::string key, std::string_view bytes) {
  RETURN_IF_ERROR(objects_->Put(key, bytes));
  stored::ObjectRef object;
  object.set_key(std::move(key));
  object.set_size(bytes.size());
  object.set_checksum(ComputeChecksum(bytes));
  return object;
}

StatusOr<std::string> SharedStorage::Download(const stored::ObjectRef& object) {
  std::string bytes(object.size(), '\0');
  const Status status = objects_->Read(object.key(), 0, bytes);
  if (absl::IsNotFound(status))
    return MakeConflictError(fmt::format("the object {} is not in the object store", object.key()));
  RETURN_IF_ERROR(status);
  if (ComputeChecksum(bytes) == object.checksum()) return bytes;
  return Error(StatusCode::kDataLoss, "the object {} is corrupt", object.key());
}

}  // namespace nearwell::distributed
