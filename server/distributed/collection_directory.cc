#include "server/distributed/collection_directory.h"

#include "base/random_id.h"
#include "server/distributed/errors.h"

namespace nearwell::distributed {
namespace {

bool IsPublicName(const std::string& name) { return CheckCollectionName(name, "collection").ok(); }

Status CheckCommitted(const StatusOr<bool>& is_committed) {
  RETURN_IF_ERROR(is_committed.status());
  return *is_committed ? OkStatus() : MakeConflictError("the collection changed during the call");
}

}  // namespace

StatusOr<Head> CollectionDirectory::Find(const std::string& name) {
  ASSIGN_OR_RETURN(std::optional<Head> head,
                   IsPublicName(name) ? storage_.FindHead(name) : std::optional<Head>());
  if (!head) return MakeCollectionNotFoundError(name);
  return *std::move(head);
}

StatusOr<std::vector<Head>> CollectionDirectory::List(const std::string& first_name) {
  etcd::KeyRange range = etcd::KeyRange::FromPrefix(storage_.keys().heads);
  range.begin += first_name.substr(0, limits::kNameBytes + 1);
  ASSIGN_OR_RETURN(const etcd::RangeResult result, storage_.etcd().Range(range));
  std::vector<Head> heads;
  for (const etcd::KeyValue& entry : result.entries) {
    ASSIGN_OR_RETURN(Head head, storage_.ParseHead(entry));
    if (IsPublicName(head.name)) heads.push_back(std::move(head));
  }
  return heads;
}

Status CollectionDirectory::CheckNameAvailable(const std::string& name) {
  ASSIGN_OR_RETURN(const std::optional<Head> head, storage_.FindHead(name));
  return head ? MakeCollectionExistsError(name) : OkStatus();
}

StatusOr<std::string> CollectionDirectory::Create(const Schema& schema, ShardLayout layout,
                                                  etcd::LeaseId lease) {
  RETURN_IF_ERROR(CheckNameAvailable(schema.config.name));
  const Dimensions dimensions = schema.CreateEmptySnapshot().dimensions;
  const Epoch epoch = storage_.epoch();
  stored::CollectionHead head;
  head.set_id(GenerateRandomId());
  head.set_shard_count(layout.shard_count);
  head.set_replica_count(layout.replica_count);
  head.mutable_log()->mutable_dimensions()->Assign(dimensions.begin(), dimensions.end());
  ASSIGN_OR_RETURN(*head.mutable_config(),
                   storage_.Upload("config", epoch, schema.config.Serialize(dimensions)));
  std::string name = lease == 0 ? schema.config.name : "restoring/" + FormatNumber(head.id());
  const std::string key = storage_.keys().heads + name;
  RETURN_IF_ERROR(CheckCommitted(
      storage_.CommitOnce({.conditions = {{etcd::Compare::Kind::kCreateRevisionEquals, key}},
                           .puts = {{key, head.SerializeAsString(), lease}}},
                          epoch)));
  return name;
}

Status CollectionDirectory::Rename(const Head& head, const std::string& new_name, bool replace) {
  const std::string key = storage_.keys().heads + head.name;
  const std::string new_key = storage_.keys().heads + new_name;
  etcd::Transaction transaction = {
      .conditions = {{etcd::Compare::Kind::kModRevisionEquals, key, head.mod_revision}},
      .puts = {{new_key, head.record.SerializeAsString()}},
      .deletes = {{key}}};
  if (!replace) {
    RETURN_IF_ERROR(CheckNameAvailable(new_name));
    transaction.conditions.push_back({etcd::Compare::Kind::kCreateRevisionEquals, new_key});
  }
  return CheckCommitted(storage_.CommitOnce(std::move(transaction), storage_.epoch()));
}

Status CollectionDirectory::Drop(const Head& head, bool only_if_unchanged) {
  using enum etcd::Compare::Kind;
  const std::string key = storage_.keys().heads + head.name;
  return CheckCommitted(storage_.CommitOnce(
      {.conditions = {only_if_unchanged
                          ? etcd::Compare{kModRevisionEquals, key, head.mod_revision}
                          : etcd::Compare{kCreateRevisionEquals, key, head.create_revision}},
       .deletes = {{key}}},
      storage_.epoch()));
}

}  // namespace nearwell::distributed
