// The methods of Node that create, describe, rename and drop collections.
#include "base/concurrent_io.h"
#include "server/describe.h"
#include "server/distributed/errors.h"
#include "server/distributed/node.h"

namespace nearwell::distributed {
namespace {

constexpr uint32_t kDefaultReplicaCount = 2;

}  // namespace

Status Node::CheckLayout(ShardLayout layout) const {
  if (layout.shard_count > limits::kShards)
    return WithField("shards", InvalidArgument("shards is {}; the limit is {}", layout.shard_count,
                                               limits::kShards));
  if (layout.replica_count > limits::kShards)
    return WithField("replicas", InvalidArgument("replicas is {}; the limit is {}",
                                                 layout.replica_count, limits::kShards));
  return OkStatus();
}

StatusOr<v1::Collection> Node::Create(Call& call, CollectionConfig config, ShardLayout layout,
                                      std::optional<ItemSource> source) {
  ASSIGN_OR_RETURN(const Schema schema, Schema::Create(std::move(config)));
  if (layout.shard_count == 0)
    layout.shard_count = static_cast<uint32_t>(
        std::clamp<size_t>(cluster_.GetMembers()->size(), 1, limits::kShards));
  if (layout.replica_count == 0) layout.replica_count = kDefaultReplicaCount;
  std::string head_name;
  RETURN_IF_ERROR(RetryWrite([&] { return call.cancelled(); },
                             [&]() -> Status {
                               ASSIGN_OR_RETURN(
                                   head_name, directory_.Create(schema, layout,
                                                                source ? membership_.lease() : 0));
                               return OkStatus();
                             }));
  if (source) {
    if (Status status = Restore(call, head_name, schema.config.name, *source); !status.ok()) {
      // If this fails too, the hidden collection ends with the node's lease.
      storage_->etcd().Commit({.deletes = {{storage_->keys().heads + head_name}}}).IgnoreError();
      return status;
    }
  }
  // No further read is made, since its failure would hide that the collection exists.
  v1::Collection description =
      ToProto(CollectionSummary{std::make_shared<const CollectionConfig>(schema.config),
                                schema.CreateEmptySnapshot().dimensions});
  for (v1::FieldDescription& field : *description.mutable_fields()) field.set_items(0);
  description.set_shards(layout.shard_count);
  description.set_replicas(layout.replica_count);
  return description;
}

Status Node::Restore(Call& call, const std::string& hidden_name, const std::string& name,
                     ItemSource source) {
  const TaskContext task = call.CreateTaskContext();
  const auto run_at_head = [&](absl::FunctionRef<Status(const Head&)> step) {
    return RetryWrite(
        [&] { return call.cancelled(); },
        [&]() -> Status {
          ASSIGN_OR_RETURN(const std::optional<Head> head, storage_->FindHead(hidden_name));
          return head ? step(*head)
                      : absl::UnavailableError("this node lost its lease during the restore");
        });
  };
  RETURN_IF_ERROR(source([&](std::span<const ItemView> items) {
    return run_at_head([&](const Head& head) {
      std::optional<std::string> other_leader;
      RETURN_IF_ERROR(WriteIfLeader(
          head, /*may_claim=*/true,
          [&](CollectionWriter& writer) { return writer.Apply({.upserts = items}, task).status(); },
          other_leader));
      return other_leader ? absl::InternalError("another node leads the restored collection")
                          : OkStatus();
    });
  }));
  RETURN_IF_ERROR(run_at_head(
      [&](const Head& head) { return BuildShards(call, head, BuildGoal::kSeal, task); }));
  return run_at_head(
      [&](const Head& head) { return directory_.Rename(head, name, /*replace=*/false); });
}

Status Node::Rename(const v1::RenameCollectionRequest& request) {
  RETURN_IF_ERROR(WithField("new_name", CheckCollectionName(request.new_name(), "new_name")));
  return RetryWrite([] { return false; },
                    [&]() -> Status {
                      ASSIGN_OR_RETURN(const Head head, directory_.Find(request.collection()));
                      return head.name == request.new_name()
                                 ? OkStatus()
                                 : directory_.Rename(head, request.new_name(), request.replace());
                    });
}

Status Node::Drop(Call& call, const v1::DropCollectionRequest& request) {
  return RetryWrite([&] { return call.cancelled(); },
                    [&]() -> Status {
                      ASSIGN_OR_RETURN(const Head head, directory_.Find(request.collection()));
                      if (request.only_if_empty()) {
                        ASSIGN_OR_RETURN(const std::shared_ptr<RoutedCollection> collection,
                                         Route(call, head));
                        ASSIGN_OR_RETURN(const v1::Collection description, collection->Describe());
                        if (description.items() > 0)
                          return MakeCollectionNotEmptyError(head.name, description.items());
                      }
                      return directory_.Drop(head, /*only_if_unchanged=*/request.only_if_empty());
                    });
}

StatusOr<std::shared_ptr<const CollectionConfig>> Node::GetConfig(const std::string& name) {
  ASSIGN_OR_RETURN(const Head head, directory_.Find(name));
  ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica, replicas_.GetOrCreate(head.record));
  return replica->GetConfig(head.record, name);
}

StatusOr<v1::Collection> Node::Describe(Call& call, const std::string& name) {
  ASSIGN_OR_RETURN(const std::shared_ptr<RoutedCollection> collection, Route(call, name));
  return collection->Describe();
}

StatusOr<std::vector<v1::Collection>> Node::List(Call& call, const std::string& first_name,
                                                 size_t max_count) {
  constexpr size_t kConcurrency = 8;
  ASSIGN_OR_RETURN(std::vector<Head> heads, directory_.List(first_name));
  std::erase_if(heads, [&](const Head& head) { return !call.scope().Contains(head.name); });
  std::vector<v1::Collection> descriptions(std::min(heads.size(), max_count));
  RETURN_IF_ERROR(ForEachConcurrently(descriptions.size(), kConcurrency, [&](size_t i) -> Status {
    StatusOr<std::shared_ptr<RoutedCollection>> collection = Route(call, heads[i]);
    StatusOr<v1::Collection> description =
        collection.ok() ? (*collection)->Describe() : collection.status();
    if (absl::IsDataLoss(description.status())) {
      descriptions[i].set_collection(heads[i].name);
      descriptions[i].set_error(std::string(GetStatusMessage(description.status())));
      return OkStatus();
    }
    ASSIGN_OR_RETURN(descriptions[i], std::move(description));
    descriptions[i].clear_segments();
    for (v1::FieldDescription& field : *descriptions[i].mutable_fields()) field.clear_items();
    return OkStatus();
  }));
  return descriptions;
}

}  // namespace nearwell::distributed
