#include "storage/rocksdb/space_reclaimer.h"

#include <rocksdb/metadata.h>

#include <algorithm>

namespace nearwell {

KeyRanges SpaceReclaimer::GetKeyRanges(const Requests& requests, ColumnFamily column_family) {
  KeyRanges ranges;
  for (const auto& [collection, request] : requests) {
    if (column_family != ColumnFamily::kIds) {
      ranges.emplace_back(EncodeKey(collection, request.range.begin),
                          EncodeKey(collection, request.range.end));
    } else if (request.range.begin == 0) {
      // Ids are not in sequence order, so only the whole collection's can be compacted.
      ranges.emplace_back(EncodeKey(collection), EncodeKey(collection + 1));
    }
  }
  return ranges;
}

void SpaceReclaimer::AddErasedRange(CollectionId collection, SequenceRange range,
                                    std::optional<uint64_t> stored_bytes) {
  AddRequest(collection, {.range = range}, stored_bytes);
}

void SpaceReclaimer::AddDroppedCollection(CollectionId collection,
                                          std::optional<uint64_t> stored_bytes) {
  purge_filter_.Add(collection);
  AddRequest(collection, {.range = {}, .dropped = true}, stored_bytes);
}

void SpaceReclaimer::AddRequest(CollectionId collection, Request request,
                                std::optional<uint64_t> stored_bytes) {
  const MutexLock lock(mutex_);
  if (requests_.empty()) deadline_ = Clock::now() + kMaxDelay;
  if (!stored_bytes) deadline_ = {};
  Request& merged = requests_.try_emplace(collection, request).first->second;
  merged.range = {std::min(merged.range.begin, request.range.begin),
                  std::max(merged.range.end, request.range.end)};
  merged.dropped |= request.dropped;
  requested_bytes_ += stored_bytes.value_or(0);
}

bool SpaceReclaimer::IsDue() {
  if (requests_.empty()) return false;
  // The estimate takes time in proportion to the requests, so it is repeated only as they grow.
  if (requested_bytes_ > evaluated_bytes_ + evaluated_bytes_ / 16) {
    evaluated_bytes_ = requested_bytes_;
    if (4 * requested_bytes_ >= EstimateCompactionBytes(requests_)) deadline_ = {};
  }
  return expedited_ || Clock::now() >= deadline_;
}

// The input is the memtables, which are flushed and merged with levels 0 and 1, and the deeper
// files that overlap the requests. Tombstones are small, and are left out.
uint64_t SpaceReclaimer::EstimateCompactionBytes(const Requests& requests) const {
  uint64_t bytes = 0;
  const auto add_inputs = [&](const DatabaseHandle& handle) {
    handle.db().GetAggregatedIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables, &bytes);
    for (const ColumnFamily column_family : {ColumnFamily::kRecords, ColumnFamily::kIds}) {
      const KeyRanges ranges = GetKeyRanges(requests, column_family);
      rocksdb::ColumnFamilyMetaData metadata;
      handle.db().GetColumnFamilyMetaData(handle.GetColumnFamily(column_family), &metadata);
      for (const rocksdb::LevelMetaData& level : metadata.levels) {
        for (const rocksdb::SstFileMetaData& file : level.files) {
          if (level.level <= 1 || OverlapsAny(ranges, file.smallestkey, file.largestkey))
            bytes += file.size;
        }
      }
    }
    return OkStatus();
  };
  database_.Read(add_inputs).IgnoreError();  // The compaction reports an unreadable database.
  return bytes;
}

Status SpaceReclaimer::RunIfDue(
    absl::FunctionRef<Status(const std::vector<CollectionId>&)> on_purged) {
  if (const MutexLock lock(mutex_); !IsDue()) return OkStatus();
  const MutexLock compaction_lock(compaction_mutex_);
  MutexLock lock(mutex_);
  const Requests requests = std::exchange(requests_, {});
  requested_bytes_ = evaluated_bytes_ = 0;
  expedited_ = false;
  lock.Unlock();
  if (requests.empty()) return OkStatus();

  std::vector<CollectionId> purged;
  for (const auto& [collection, request] : requests) {
    if (request.dropped) purged.push_back(collection);
  }
  Status status = Compact(requests);
  if (status.ok() && !purged.empty()) status = on_purged(purged);
  for (const CollectionId collection : purged) {
    status.ok() ? purge_filter_.Remove(collection) : AddDroppedCollection(collection, std::nullopt);
  }
  return status;
}

Status SpaceReclaimer::Compact(const Requests& requests) {
  RETURN_IF_ERROR(database_.corruption());
  RETURN_IF_ERROR(database_.Flush());
  for (const ColumnFamily column_family :
       {ColumnFamily::kRecords, ColumnFamily::kTombstones, ColumnFamily::kIds}) {
    RETURN_IF_ERROR(
        CompactKeyRanges(database_, column_family, GetKeyRanges(requests, column_family)));
  }
  return OkStatus();
}

}  // namespace nearwell
