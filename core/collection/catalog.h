#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "base/lru_map.h"
#include "base/mutex.h"
#include "core/collection/catalog_entry.h"

namespace nearwell {

// Owns the collections of one data directory. It opens them on demand and closes idle ones, so an
// unused collection costs only its config. Thread-safe.
class Catalog {
 public:
  struct Settings {
    std::filesystem::path directory;
    size_t memory_bytes = size_t{2} << 30;
    SealPolicy sealing{};
    StorageEnv storage_env{};
    // This many collections are opened at start, and the same number stay open however idle, since
    // closing one discards its cached pages.
    size_t resident_collection_count = 100;
    // Any other collection is closed after this long without a call.
    std::chrono::milliseconds idle_timeout{60'000};
  };

  using Sink = absl::FunctionRef<Status(std::span<const ItemView>)>;

  // `workers` must outlive the catalog.
  static StatusOr<std::unique_ptr<Catalog>> Open(const Settings& settings, Workers& workers);
  ~Catalog();

  StatusOr<std::shared_ptr<Collection>> Create(CollectionConfig config);
  // Creates a collection that becomes visible only after `populate` has written all its items and
  // they are indexed. A failure or a crash before that leaves no data behind.
  StatusOr<std::shared_ptr<Collection>> CreateFrom(CollectionConfig config,
                                                   absl::FunctionRef<Status(Sink)> populate,
                                                   const TaskContext& context);
  // Returns the collection, opening it if necessary, or DATA_LOSS if it cannot be recovered.
  StatusOr<std::shared_ptr<Collection>> Find(std::string_view name);
  // Summarizes up to `max_count` collections in order of name, starting at `first_name`, and skips
  // those that `is_visible` rejects. One that has not been used since the start is opened briefly.
  std::vector<CollectionSummary> List(
      std::string_view first_name = {}, size_t max_count = SIZE_MAX,
      absl::FunctionRef<bool(const std::string& name)> is_visible = [](const std::string&) {
        return true;
      });
  // Renames a collection. With `replace`, any that has `new_name` is dropped in the same commit,
  // and Find() of that name never fails.
  Status Rename(const std::string& name, const std::string& new_name, bool replace);
  Status Drop(std::string_view name, bool only_if_empty = false);

  size_t CountOpenCollections() const;
  const MemoryBudget& memory() const { return resources_.memory; }
  Resources& resources() { return resources_; }

 private:
  using Clock = JobQueue::Clock;

  struct OpenEntry {
    std::shared_ptr<CatalogEntry> entry;
    Clock::time_point last_use_time;
  };

  Catalog(const Settings& settings, Workers& workers, std::unique_ptr<Store> store);

  Status LoadEntries();
  StatusOr<std::shared_ptr<CatalogEntry>> FindEntry(std::string_view name) const;
  Status CheckNameAvailable(std::string_view name) const;
  // Marks `entry`, whose collection is open, as the most recently used.
  void RecordUse(std::shared_ptr<CatalogEntry> entry) ABSL_LOCKS_EXCLUDED(mutex_);
  // Removes the entry of a dropped collection.
  void RemoveEntry(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReclaimSpace();

  void SchedulePeriodicTasks(Clock::time_point due_time);
  // These run on `housekeeping_`.
  void CloseIdleCollections();
  void ScheduleRepairs();

  const Settings settings_;
  Resources resources_;
  std::atomic<CollectionId> next_id_ = 1;
  // This is held while a create, a rename or a drop commits, so that a name has one stored config.
  Mutex create_drop_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<CatalogEntry>, std::less<>> entries_
      ABSL_GUARDED_BY(mutex_);
  LruMap<CollectionId, OpenEntry> open_entries_ ABSL_GUARDED_BY(mutex_);
  // These log each failure only when it begins.
  bool was_writable_ = true;
  std::atomic<bool> reclaim_failing_ = false;
  JobQueue housekeeping_;
};

}  // namespace nearwell
