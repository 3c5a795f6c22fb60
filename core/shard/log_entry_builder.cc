#include "core/shard/log_entry_builder.h"

#include "core/shard/log_section.h"

namespace nearwell {
namespace {

// An upper bound on the encoded size of a change, excluding its strings.
constexpr size_t kChangeOverheadBytes = 32;

}  // namespace

StatusOr<std::vector<std::optional<Sequence>>> LogEntryBuilder::FindSequences(
    std::span<const std::string_view> ids) const {
  ASSIGN_OR_RETURN(const std::vector<std::optional<ItemRef>> items, base_.FindByIds(ids));
  std::vector<std::optional<Sequence>> sequences(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (const std::optional<ItemRef>& item = items[i]) {
      ASSIGN_OR_RETURN(sequences[i], base_.snapshot.GetSegment(*item).ReadSequence(item->slot));
    }
  }
  return sequences;
}

void LogEntryBuilder::PutRecord(const Record& record) {
  records_.push_back(record);
  erased_ids_.erase(record.item.id);
  bytes_ += record.item.bytes() + kChangeOverheadBytes;
}

void LogEntryBuilder::PutAttributes(const AttributeUpdate& update) {
  updates_[update.sequence] = update.attributes;
  bytes_ += update.attributes.size() + kChangeOverheadBytes;
}

void LogEntryBuilder::EraseRecord(Sequence sequence) {
  if (!records_.empty() && sequence >= records_.front().sequence)
    erased_sequences_.insert(sequence);
  updates_.erase(sequence);
}

void LogEntryBuilder::EraseId(std::string_view id) {
  erased_ids_.insert(id);
  bytes_ += id.size() + kChangeOverheadBytes;
}

StatusOr<LogEntry> LogEntryBuilder::Finish() && {
  const uint32_t shard_count = base_.shard_count();
  std::vector<LogSection> sections(shard_count);
  const auto get_section = [&](std::string_view id) -> LogSection& {
    return sections[GetShardIndex(id, shard_count)];
  };
  for (Record& record : records_) {
    if (erased_sequences_.contains(record.sequence)) continue;
    if (const auto update = updates_.find(record.sequence); update != updates_.end())
      record.item.attributes = update->second;
    get_section(record.item.id).records.push_back(record);
  }
  for (const std::string_view id : erased_ids_) get_section(id).erased_ids.push_back(id);
  IoCounters io;
  for (const auto& [sequence, attributes] : updates_) {
    if (!records_.empty() && sequence >= records_.front().sequence) break;
    ASSIGN_OR_RETURN(const std::optional<ItemRef> item, base_.snapshot.Find(sequence));
    if (!item)
      return Error(StatusCode::kInternal, "the updated record {} is in no segment", sequence);
    ASSIGN_OR_RETURN(const PinnedSlice id, base_.snapshot.ReadId(*item, io));
    get_section(id.bytes()).updates.push_back({sequence, attributes});
  }

  LogEntry entry;
  entry.bytes.reserve(bytes_);
  entry.end_sequence = records_.empty() ? 0 : records_.back().sequence + 1;
  for (const auto& [records, erased_ids, updates] : sections) {
    const size_t begin = entry.bytes.size();
    for (const Record& record : records) LogSection::AppendRecord(record, entry.bytes);
    for (const std::string_view id : erased_ids) LogSection::AppendErasure(id, entry.bytes);
    for (const LogSection::Update& update : updates) LogSection::AppendUpdate(update, entry.bytes);
    entry.section_sizes.push_back(entry.bytes.size() - begin);
    entry.change_count += records.size() + erased_ids.size() + updates.size();
  }
  return entry;
}

}  // namespace nearwell
