#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <string>
#include <vector>

#include "core/shard/sharded_snapshot.h"
#include "storage/record_log.h"

namespace nearwell {

// The net effect of a group of writes, as one LogSection after another.
struct LogEntry {
  std::string bytes;
  std::vector<size_t> section_sizes;  // Indexed by shard.
  size_t change_count = 0;
  Sequence end_sequence = 0;  // That after its last record, or 0 if it has none.
};

// Collects one commit to a distributed collection. The ids and records that it is given must
// outlive it.
class LogEntryBuilder final : public RecordLog {
 public:
  // `base` is the state before the commit. Ids of its absent shards count as new, which is harmless
  // for a plain upsert, because each replica replaces items by id.
  explicit LogEntryBuilder(const ShardedSnapshot& base) : base_(base) {}

  StatusOr<std::vector<std::optional<Sequence>>> FindSequences(
      std::span<const std::string_view> ids) const override;
  // An object store has no capacity that could be checked.
  Status CheckFreeSpace(uint64_t /*bytes*/) const override { return OkStatus(); }
  size_t bytes() const override { return bytes_; }

  void PutRecord(const Record& record) override;
  void PutAttributes(const AttributeUpdate& update) override;
  void EraseRecord(Sequence sequence) override;
  void EraseId(std::string_view id) override;

  StatusOr<LogEntry> Finish() &&;

 private:
  const ShardedSnapshot& base_;
  std::vector<Record> records_;  // In sequence order.
  absl::flat_hash_set<Sequence> erased_sequences_;
  absl::flat_hash_set<std::string_view, std::hash<std::string_view>, std::equal_to<>> erased_ids_;
  std::map<Sequence, std::string> updates_;
  size_t bytes_ = 0;
};

}  // namespace nearwell
