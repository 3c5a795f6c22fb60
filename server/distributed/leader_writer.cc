#include "server/distributed/leader_writer.h"

#include "core/collection/write_group.h"
#include "core/shard/log_section.h"
#include "server/distributed/errors.h"

namespace nearwell::distributed {

StatusOr<WriteResult> LeaderWriter::Apply(const Write& write, const TaskContext& context) {
  if (write.adds_data()) RETURN_IF_ERROR(StallForTailMemory(context));
  RETURN_IF_ERROR(context.Check());
  RETURN_IF_ERROR(CheckItems(write.upserts, schema(),
                             replica_->CreateEmptySnapshot(head_.log()).snapshot.dimensions)
                      .status());
  return replica_->write_queue().Apply(write, context,
                                       std::bind_front(&LeaderWriter::Commit, this));
}

Status LeaderWriter::StallForTailMemory(const TaskContext& context) const {
  constexpr std::chrono::minutes kMaxStall{10};
  constexpr std::chrono::milliseconds kPollInterval{20};
  for (const auto deadline = Replica::Clock::now() + kMaxStall; Replica::Clock::now() < deadline;) {
    if (!keeper_.MustStall(head_)) return OkStatus();
    RETURN_IF_ERROR(context.Check());
    std::this_thread::sleep_for(kPollInterval);
  }
  return BusyError("the indexing of earlier writes has fallen behind");
}

ShardList LeaderWriter::ListReadShards(std::span<PendingWrite* const> writes) const {
  std::set<uint32_t> shards;
  for (const PendingWrite* const pending : writes) {
    if (pending->write.reads_items()) return replica_->all_shards();
    for (const std::string_view id : pending->write.target_ids)
      shards.insert(GetShardIndex(id, head_.record.shard_count()));
  }
  return {std::from_range, shards};
}

// The writes are staged on a scratch version, which is then discarded. The leader's own shards
// change only by the committed entry, as those of every other node do.
Status LeaderWriter::Commit(std::span<PendingWrite* const>& writes) {
  Engine& engine = replica_->engine();
  ASSIGN_OR_RETURN(const std::optional<Head> head, engine.storage.FindHead(head_.name));
  if (!head || head->id() != head_.id())
    return MakeConflictError("the collection has been dropped or renamed");
  const ShardList shards = ListReadShards(writes);
  ASSIGN_OR_RETURN(const Replica::Version version, replica_->GetExactVersion(head->log(), shards));
  ASSIGN_OR_RETURN(const std::shared_ptr<const CollectionConfig> config,
                   replica_->GetConfig(head->record, head->name));
  const ShardedSnapshot base = replica_->Assemble(*version, shards);
  CollectionVersion next{.snapshot = base.snapshot,
                         .config = config,
                         .next_sequence = head->log().next_sequence(),
                         .frozen_end = head->log().next_sequence()};

  LogEntryBuilder builder(base);
  WriteGroup group(schema(), engine.resources, next, builder);
  const std::span<PendingWrite* const> attempted = writes;
  group.StagePrefix(writes);
  Status status = [&]() -> Status {
    RETURN_IF_ERROR(group.flush_status());
    ASSIGN_OR_RETURN(LogEntry entry, std::move(builder).Finish());
    const Dimensions& dimensions = next.snapshot.dimensions;
    if (entry.change_count == 0 && next.config == config && dimensions == base.snapshot.dimensions)
      return OkStatus();
    return engine.log.Append(
        *head, leader_revision_, std::move(entry), dimensions,
        next.config == config ? std::nullopt : std::optional(next.config->Serialize(dimensions)));
  }();
  if (status.ok()) return status;
  // A write may have been refused because of an earlier one that has now failed. It had no effect,
  // and neither had those that were not staged.
  for (size_t i = 0; i < attempted.size(); ++i) {
    if (!attempted[i]->result.ok() || i >= attempted.size() - writes.size())
      attempted[i]->result =
          MakeConflictError(fmt::format("a concurrent write failed: {}", GetStatusMessage(status)));
  }
  return status;
}

}  // namespace nearwell::distributed
