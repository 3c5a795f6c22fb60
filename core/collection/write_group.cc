#include "core/collection/write_group.h"

#include <ranges>

#include "core/collection/attribute_updates.h"
#include "core/collection/near_duplicates.h"
#include "core/collection/statistics.h"
#include "core/collection/tail.h"
#include "core/collection/write_targets.h"

namespace nearwell {

void WriteGroup::StagePrefix(std::span<PendingWrite* const>& writes) {
  // A small request may stage many bytes by a filter, so the group is split where it grows large.
  constexpr size_t kMaxGroupBytes = size_t{8} << 20;
  for (; !writes.empty() && log_.bytes() < kMaxGroupBytes; writes = writes.subspan(1))
    writes.front()->result = Stage(writes.front()->write, writes.front()->context);
}

StatusOr<WriteResult> WriteGroup::Stage(const Write& write, const TaskContext& context) {
  RETURN_IF_ERROR(LoadSequences(write));
  // Another write may have set a dimension since CheckItems() ran.
  ASSIGN_OR_RETURN(const Dimensions dimensions,
                   CheckDimensions(write.upserts, schema_, next_.snapshot.dimensions));
  WriteResult result;
  ItemRefs targets;
  if (write.reads_items()) {
    RETURN_IF_ERROR(Flush());
    ASSIGN_OR_RETURN(targets, SelectTargets(write, context, result.warnings));
  }
  if (write.edit) {
    RETURN_IF_ERROR(StageEdit(*write.edit, targets, context));
    result.target_count = targets.size();
    return result;
  }
  ASSIGN_OR_RETURN(const std::vector<size_t> upsert_indices,
                   SelectUpserts(write, targets, dimensions, context, result));
  std::vector<std::string_view> deleted_ids(std::from_range, write.target_ids);
  if (write.target_filter) {
    ASSIGN_OR_RETURN(deleted_ids, ReadIds(targets));
  }
  RETURN_IF_ERROR(PrepareUpserts(write, upsert_indices, dimensions));

  // Nothing below can fail.
  for (const auto [id, number] : std::views::zip(deleted_ids, target_numbers_)) {
    if (!DeleteCurrentVersion(current_sequences_[number])) continue;
    log_.EraseId(id);
    ++result.target_count;
  }
  for (const size_t index : upsert_indices) {
    std::optional<Sequence>& current_sequence = current_sequences_[upsert_numbers_[index]];
    DeleteCurrentVersion(current_sequence);
    current_sequence = next_.next_sequence + records_.size();
    log_.PutRecord(records_.emplace_back(Record{*current_sequence, write.upserts[index]}));
  }
  result.stored_count = upsert_indices.size();
  return result;
}

Status WriteGroup::Flush() {
  if (flush_status_.ok()) flush_status_ = ApplyToSnapshot();
  return flush_status_;
}

Status WriteGroup::ApplyToSnapshot() {
  if (records_.empty() && deleted_sequences_.empty()) return OkStatus();
  PageCache& cache = resources_.cache;
  const SequenceRange range = {next_.next_sequence, next_.next_sequence + records_.size()};
  if (!records_.empty()) RETURN_IF_ERROR(AppendToTail(records_, range, schema_, cache, next_));
  ASSIGN_OR_RETURN(DeletedItems deleted, MarkDeleted(deleted_sequences_, next_.snapshot));
  if (HasStatistics(next_.snapshot)) {
    ASSIGN_OR_RETURN(const ItemRefs added, ListAppendedItems(next_.snapshot, records_.size()));
    std::ranges::sort(deleted.items);
    RETURN_IF_ERROR(UpdateStatistics(added, deleted.items, next_.snapshot));
    ReserveStatisticsMemory(cache, next_.snapshot.spaces, next_.statistics_memory);
  }
  next_.next_sequence = range.end;
  next_.last_write_time = std::chrono::steady_clock::now();
  records_.clear();
  deleted_sequences_.clear();
  return OkStatus();
}

Status WriteGroup::LoadSequences(const Write& write) {
  std::vector<std::string_view> ids(std::from_range, write.target_ids);
  for (const ItemView& item : write.upserts) ids.push_back(item.id);
  ASSIGN_OR_RETURN(const std::vector<std::optional<Sequence>> stored, log_.FindSequences(ids));
  id_numbers_.reserve(id_numbers_.size() + ids.size());
  target_numbers_.clear();
  upsert_numbers_.clear();
  for (size_t i = 0; i < ids.size(); ++i)
    (i < write.target_ids.size() ? target_numbers_ : upsert_numbers_)
        .push_back(AddId(ids[i], stored[i]));
  return OkStatus();
}

WriteGroup::IdNumber WriteGroup::AddId(std::string_view id,
                                       std::optional<Sequence> stored_sequence) {
  const auto [entry, is_new] =
      id_numbers_.try_emplace(id, static_cast<IdNumber>(current_sequences_.size()));
  if (is_new) current_sequences_.push_back(stored_sequence);
  return entry->second;
}

StatusOr<std::optional<ItemRef>> WriteGroup::FindItem(const Snapshot& snapshot,
                                                      IdNumber number) const {
  const std::optional<Sequence> sequence = current_sequences_[number];
  if (!sequence) return std::nullopt;
  ASSIGN_OR_RETURN(const std::optional<ItemRef> item, snapshot.Find(*sequence));
  return item && snapshot.segments[item->segment].IsLive(item->slot) ? item : std::nullopt;
}

StatusOr<WriteGroup::ItemRefs> WriteGroup::SelectTargets(const Write& write,
                                                         const TaskContext& context,
                                                         Warnings& warnings) const {
  const Snapshot& snapshot = next_.snapshot;
  const auto add_existing = [&](std::span<const IdNumber> numbers, ItemRefs& items) -> Status {
    for (const IdNumber number : numbers) {
      ASSIGN_OR_RETURN(const std::optional<ItemRef> item, FindItem(snapshot, number));
      if (item) items.push_back(*item);
    }
    if (!std::ranges::is_sorted(items)) std::ranges::sort(items);
    items.erase(std::ranges::unique(items).begin(), items.end());
    return OkStatus();
  };
  ItemRefs targets;
  if (write.target_filter) {
    ASSIGN_OR_RETURN(targets, FindWriteTargets(snapshot, *write.target_filter,
                                               /*is_delete=*/!write.edit, context, warnings));
  }
  RETURN_IF_ERROR(add_existing(target_numbers_, targets));
  if (!write.condition) return targets;
  ItemRefs affected_items = targets;
  RETURN_IF_ERROR(add_existing(upsert_numbers_, affected_items));
  RETURN_IF_ERROR(CheckCondition(snapshot, *write.condition, affected_items, context, warnings));
  return targets;
}

StatusOr<std::vector<size_t>> WriteGroup::SelectUpserts(const Write& write, const ItemRefs& targets,
                                                        const Dimensions& dimensions,
                                                        const TaskContext& context,
                                                        WriteResult& result) const {
  std::vector<size_t> indices(std::from_range, std::views::iota(0UZ, write.upserts.size()));
  if (!write.keep_existing && !write.unless_within) return indices;
  CollectionVersion scratch = next_;
  Deleter deleter(scratch.snapshot);
  for (const ItemRef target : targets) deleter.Delete(target);
  if (write.keep_existing) {
    ASSIGN_OR_RETURN(indices, FindNewItems(write, scratch.snapshot));
  }
  if (!write.unless_within || indices.empty()) return indices;

  RETURN_IF_ERROR(UpdateStatistics({}, targets, scratch.snapshot));
  scratch.snapshot.dimensions = dimensions;
  scratch.snapshot.field = write.unless_within_field;
  std::vector<PendingUpsert> upserts;
  for (const size_t index : indices)
    upserts.push_back({index, write.upserts[index], current_sequences_[upsert_numbers_[index]]});
  ASSIGN_OR_RETURN(result.near_duplicates,
                   FindNearDuplicates(std::move(scratch), upserts, *write.unless_within, schema_,
                                      resources_, context));
  std::erase_if(indices, [&](size_t index) {
    return std::ranges::binary_search(result.near_duplicates, index, {}, &NearDuplicate::index);
  });
  return indices;
}

StatusOr<std::vector<size_t>> WriteGroup::FindNewItems(const Write& write,
                                                       const Snapshot& snapshot) const {
  const std::span<const ItemView> items = write.upserts;
  std::vector<size_t> indices;
  std::vector<size_t> first_indices(current_sequences_.size(), SIZE_MAX);  // By IdNumber.
  IoCounters io;
  for (size_t i = 0; i < items.size(); ++i) {
    size_t& first_index = first_indices[upsert_numbers_[i]];
    first_index = std::min(first_index, i);
    bool same_content = first_index == i || items[first_index] == items[i];
    ASSIGN_OR_RETURN(const std::optional<ItemRef> existing, FindItem(snapshot, upsert_numbers_[i]));
    if (existing) {
      ASSIGN_OR_RETURN(const PinnedItem stored, snapshot.ReadItem(*existing, kAllFields, io));
      same_content = stored.view() == items[i];
    } else if (first_index == i) {
      indices.push_back(i);
    }
    if (!same_content) {
      return AddItemContext(
          i, items[i].id,
          WithReason(reason::kItemExists,
                     absl::AlreadyExistsError("the id already exists with different content")));
    }
  }
  return indices;
}

StatusOr<std::vector<std::string_view>> WriteGroup::ReadIds(const ItemRefs& items) {
  std::vector<std::string_view> ids;
  id_numbers_.reserve(id_numbers_.size() + items.size());
  target_numbers_.clear();
  ColumnReader reader;
  IoCounters io;
  for (const ItemRef item : items) {
    const Segment& segment = next_.snapshot.GetSegment(item);
    ASSIGN_OR_RETURN(const std::string_view id, reader.Get(segment.ids, item.slot, io));
    ASSIGN_OR_RETURN(const Sequence sequence, segment.ReadSequence(item.slot));
    target_numbers_.push_back(AddId(ids.emplace_back(matched_ids_.emplace_back(id)), sequence));
  }
  return ids;
}

Status WriteGroup::StageEdit(const AttributeEdit& edit, const ItemRefs& targets,
                             const TaskContext& context) {
  ASSIGN_OR_RETURN(std::vector<EditedItem> items,
                   EditAttributes(next_.snapshot, targets, edit, edit_memory_, context));
  if (items.empty()) return OkStatus();
  uint64_t disk_bytes = 0;
  for (const EditedItem& item : items)
    disk_bytes += Store::EstimateDiskBytes({.id = {}, .object = {}, .attributes = item.attributes});
  RETURN_IF_ERROR(log_.CheckFreeSpace(staged_disk_bytes_ + disk_bytes));
  ASSIGN_OR_RETURN(next_.snapshot, ApplyEdits(next_.snapshot, items, resources_.cache));
  staged_disk_bytes_ += disk_bytes;
  ++next_.last_update;
  // A memtable inserts keys faster in order.
  std::ranges::sort(items, {}, &EditedItem::sequence);
  for (const EditedItem& item : items)
    log_.PutAttributes({item.sequence, next_.last_update, item.attributes});
  return OkStatus();
}

Status WriteGroup::PrepareUpserts(const Write& write, std::span<const size_t> indices,
                                  Dimensions dimensions) {
  if (write.upserts.empty()) return OkStatus();
  // The space is checked for each write, so that a delete is never refused along with an upsert in
  // its group.
  uint64_t disk_bytes = 0;
  for (const size_t index : indices) disk_bytes += Store::EstimateDiskBytes(write.upserts[index]);
  if (disk_bytes > 0) RETURN_IF_ERROR(log_.CheckFreeSpace(staged_disk_bytes_ + disk_bytes));
  ASSIGN_OR_RETURN(next_.config, MergeOptions(write.options));
  next_.snapshot.dimensions = std::move(dimensions);
  staged_disk_bytes_ += disk_bytes;
  return OkStatus();
}

// Only the first write adds any option, since they need not be true of the items that are already
// stored.
StatusOr<std::shared_ptr<const CollectionConfig>> WriteGroup::MergeOptions(
    const Options& options) const {
  const Options& stored = next_.config->settings.options;
  for (const auto& [name, value] : options) {
    if (!IsDescriptiveOption(name)) {
      return WithField("options",
                       InvalidArgument("option {} cannot be set by a write", Quote(name)));
    }
    if (const auto found = stored.find(name); found != stored.end() && found->second != value) {
      return WithField("options", Error(StatusCode::kFailedPrecondition,
                                        "option {} is {}, but the collection has {}", name,
                                        Quote(value), Quote(found->second)));
    }
  }
  if (options.empty() || next_.next_sequence > 0 || !records_.empty()) return next_.config;
  auto config = std::make_shared<CollectionConfig>(*next_.config);
  config->settings.options.insert_range(options);
  // The stored config must pass this check at every start.
  RETURN_IF_ERROR(WithField("options", Schema::Create(*config).status()));
  return config;
}

bool WriteGroup::DeleteCurrentVersion(std::optional<Sequence>& current_sequence) {
  if (!current_sequence) return false;
  log_.EraseRecord(deleted_sequences_.emplace_back(*current_sequence));
  current_sequence.reset();
  return true;
}

}  // namespace nearwell
