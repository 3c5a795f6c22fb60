#include "core/query/cursor_cache.h"

#include <unistd.h>

#include <array>
#include <ranges>
#include <set>

namespace nearwell {

StatusOr<std::string> CursorCache::Open(size_t request_hash,
                                        std::shared_ptr<const SearchResults> results,
                                        Clock::time_point now) {
  std::array<uint8_t, 16> random_bytes{};
  if (getentropy(random_bytes.data(), random_bytes.size()) != 0) {
    return absl::ErrnoToStatus(errno, "getentropy");
  }
  std::string key = fmt::format("{:02x}", fmt::join(random_bytes, ""));

  constexpr size_t kEntryOverheadBytes = 1024;
  const size_t bytes = kEntryOverheadBytes +
                       (results->gathered ? results->gathered->memory_bytes : 0) +
                       results->answers.front().hits.capacity() * sizeof(Hit) +
                       results->answers.front().clause_distances.size() * sizeof(double);
  const size_t hit_bytes = bytes > budget_bytes_ ? 0 : bytes;
  std::vector<Cursor> closed;
  const MutexLock lock(mutex_);
  while (hit_bytes == 0 ? has_oversized_ : cursors_.total_charge() + hit_bytes > budget_bytes_) {
    if (EvictOldest(now, closed)) continue;
    return BusyError(
        fmt::format("other clients hold the {} MiB for paged answers", budget_bytes_ >> 20));
  }
  cursors_.Insert(key, {request_hash, std::move(results), hit_bytes, now}, hit_bytes);
  has_oversized_ |= hit_bytes == 0;
  return key;
}

StatusOr<std::shared_ptr<const SearchResults>> CursorCache::Find(const std::string& key,
                                                                 size_t request_hash,
                                                                 Clock::time_point now) {
  const MutexLock lock(mutex_);
  const auto entry = cursors_.Find(key);
  if (entry == cursors_.end()) {
    return WithReason(
        reason::kPageTokenExpired,
        absl::AbortedError("page_token is unknown or has expired; run the search again"));
  }
  Cursor& cursor = entry->value;
  if (cursor.request_hash != request_hash) {
    return InvalidArgument(
        "page_token belongs to another search; only page_size may change between pages");
  }
  cursor.last_use_time = now;
  cursor.finished = false;
  cursors_.MarkMostRecent(entry);
  return cursor.results;
}

void CursorCache::MarkFinished(const std::string& key) {
  const MutexLock lock(mutex_);
  const auto entry = cursors_.Find(key);
  if (entry == cursors_.end()) return;
  entry->value.finished = true;
  cursors_.MarkLeastRecent(entry);
}

void CursorCache::CloseIdle(Clock::time_point now) {
  std::vector<Cursor> closed;
  const MutexLock lock(mutex_);
  for (auto next = cursors_.begin(); next != cursors_.end();) {
    const auto entry = next++;
    if (now - entry->value.last_use_time > kIdleTimeout) Close(entry, closed);
  }
  // Only cursors keep a tail segment in memory after it is sealed, so its size is charged to the
  // most recently used entry that references it.
  std::set<const Segment*> charged;
  for (Cursors::Entry& entry : std::views::reverse(cursors_)) {
    const std::shared_ptr<const Snapshot>& snapshot = entry.value.results->snapshot;
    if (!snapshot) continue;
    size_t bytes = entry.value.hit_bytes;
    for (const SegmentView& view : snapshot->segments) {
      const PageFile& file = *view.segment->file;
      if (file.obsolete() && charged.insert(view.segment.get()).second)
        bytes += file.resident_bytes();
    }
    cursors_.SetCharge(entry, bytes);
  }
  while (cursors_.total_charge() > budget_bytes_ && EvictOldest(now, closed)) continue;
}

bool CursorCache::EvictOldest(Clock::time_point now, std::vector<Cursor>& closed) {
  const Cursor& oldest = cursors_.begin()->value;
  if (!oldest.finished && now - oldest.last_use_time <= kStallTimeout) return false;
  Close(cursors_.begin(), closed);
  return true;
}

void CursorCache::Close(Cursors::Iterator entry, std::vector<Cursor>& closed) {
  if (closed.emplace_back(cursors_.Erase(entry)).hit_bytes == 0) has_oversized_ = false;
}

}  // namespace nearwell
