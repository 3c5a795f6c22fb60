#include "core/collection/catalog.h"

#include <spdlog/spdlog.h>

#include <set>

#include "core/collection/manifest.h"
#include "core/collection/migration.h"
#include "core/collection/segment_format.h"
#include "storage/page_store.h"

namespace nearwell {
namespace {

constexpr JobQueue::Key kPeriodicJobKey = 0;
constexpr JobQueue::Key kRepairJobKey = 1;

// Erases the pages that a crash left behind: those of unpublished builds and of replaced segments.
Status EraseOrphanPages(PageStore& pages, const std::set<FileId>& live_files) {
  ASSIGN_OR_RETURN(const std::vector<FileId> files, pages.ListFiles());
  for (const FileId file : files) {
    if (!live_files.contains(file)) pages.MarkForErasure(file);
  }
  pages.EraseMarkedFiles();
  return OkStatus();
}

}  // namespace

Catalog::Catalog(const Settings& settings, Workers& workers, std::unique_ptr<Store> store)
    : settings_(settings),
      resources_({settings.memory_bytes}, workers, settings.sealing, std::move(store)) {
  resources_.store->pages().set_corruption_listener([this] {
    housekeeping_.Schedule(kRepairJobKey, Clock::now(),
                           [this](const TaskContext& /*context*/) { ScheduleRepairs(); });
  });
}

Catalog::~Catalog() {
  resources_.scheduler.Stop();
  housekeeping_.Stop();
}

StatusOr<std::unique_ptr<Catalog>> Catalog::Open(const Settings& settings, Workers& workers) {
  ASSIGN_OR_RETURN(
      std::unique_ptr<Store> store,
      Store::Open(settings.directory, MemoryBudget{settings.memory_bytes}.store_bytes(),
                  settings.storage_env));
  if (const Status status = store->Upgrade(UpgradeCollection); !status.ok())
    return AddContext("cannot upgrade the data directory, which is unchanged", status);
  std::unique_ptr<Catalog> catalog(new Catalog(settings, workers, std::move(store)));
  RETURN_IF_ERROR(catalog->LoadEntries());
  catalog->SchedulePeriodicTasks(Clock::now());
  return catalog;
}

Status Catalog::LoadEntries() {
  Store& store = *resources_.store;
  ASSIGN_OR_RETURN(std::set<CollectionId> orphan_ids, store.ListCollectionIds());
  // Ids start from the current time, so that the id of a purged collection is never reused.
  next_id_ = std::max<CollectionId>(
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1),
      orphan_ids.empty() ? 0 : *orphan_ids.rbegin() + 1);
  std::set<FileId> live_files;
  bool has_corrupt_manifest = false;
  std::multimap<Sequence, std::string, std::greater<>> names_by_sealed_end;
  RETURN_IF_ERROR(store.ScanCollections([&](const StoredCollection& stored) -> Status {
    ASSIGN_OR_RETURN(const auto parsed, CollectionConfig::Parse(stored.config));
    const auto& [config, dimensions] = parsed;
    const StatusOr<Manifest> manifest = Manifest::Parse(stored.manifest);
    has_corrupt_manifest |= !manifest.ok();
    // Pages of another layout are never read, and their space serves the rebuild.
    if (manifest.ok() && manifest->layout == kSegmentLayout) {
      for (const Manifest::Entry& segment : manifest->segments) live_files.insert(segment.file);
    }
    names_by_sealed_end.emplace(manifest.ok() ? manifest->sealed_end : 0, config.name);
    orphan_ids.erase(stored.id);
    const MutexLock lock(mutex_);
    entries_[config.name] =
        std::make_shared<CatalogEntry>(stored.id, config, dimensions, resources_);
    return OkStatus();
  }));
  // The pages of a corrupt manifest are indistinguishable from orphans, and may hold the only
  // intact copy of some items.
  if (!has_corrupt_manifest) RETURN_IF_ERROR(EraseOrphanPages(store.pages(), live_files));
  // The remaining ids belong to drops that were not yet purged, and to interrupted restores.
  for (const CollectionId collection : orphan_ids) store.RequestPurge(collection);

  // The most written collections tend to take longest to open, so they do so before any call waits
  // for them.
  for (const std::string& name : names_by_sealed_end | std::views::values |
                                     std::views::take(settings_.resident_collection_count)) {
    // The server starts regardless, so that a drop can free the space that a rebuild lacks.
    if (const Status status = Find(name).status(); !status.ok() && !absl::IsDataLoss(status))
      spdlog::error("{}; the next call on it tries again", GetStatusMessage(status));
  }
  return OkStatus();
}

Status Catalog::CheckNameAvailable(std::string_view name) const {
  if (!FindEntry(name).ok()) return OkStatus();
  return MakeCollectionExistsError(name);
}

StatusOr<std::shared_ptr<Collection>> Catalog::Create(CollectionConfig config) {
  return CreateFrom(std::move(config), [](Sink /*sink*/) { return OkStatus(); }, {});
}

StatusOr<std::shared_ptr<Collection>> Catalog::CreateFrom(CollectionConfig config,
                                                          absl::FunctionRef<Status(Sink)> populate,
                                                          const TaskContext& context) {
  ASSIGN_OR_RETURN(Schema schema, Schema::Create(std::move(config)));
  const std::string name = schema.config.name;
  RETURN_IF_ERROR(CheckNameAvailable(name));
  ASSIGN_OR_RETURN(std::shared_ptr<Collection> collection,
                   Collection::CreateUncommitted(next_id_++, std::move(schema), resources_));
  Status status = [&] {
    RETURN_IF_ERROR(populate([&](std::span<const ItemView> items) {
      return collection->Apply({.upserts = items}, context).status();
    }));
    if (collection->snapshot()->CountItems() > 0) {
      RETURN_IF_ERROR(collection->BuildSegments(BuildGoal::kSeal, context));
    }
    const MutexLock create_lock(create_drop_mutex_);
    RETURN_IF_ERROR(CheckNameAvailable(name));
    RETURN_IF_ERROR(collection->CommitConfig());
    const auto entry = std::make_shared<CatalogEntry>(collection);
    RecordUse(entry);
    const MutexLock lock(mutex_);
    entries_[name] = entry;
    return OkStatus();
  }();
  if (status.ok()) return collection;
  collection->Drop(/*only_if_empty=*/false, absl::OkStatus).IgnoreError();  // This cannot fail.
  ReclaimSpace();
  return status;
}

StatusOr<std::shared_ptr<Collection>> Catalog::Find(std::string_view name) {
  while (true) {
    ASSIGN_OR_RETURN(std::shared_ptr<CatalogEntry> entry, FindEntry(name));
    StatusOr<std::shared_ptr<Collection>> collection = entry->Open();
    if (collection.ok()) RecordUse(std::move(entry));
    if (!absl::IsNotFound(collection.status())) return collection;
    // The entry is being dropped or replaced. This waits for the name to be updated.
    const MutexLock lock(create_drop_mutex_);
  }
}

StatusOr<std::shared_ptr<CatalogEntry>> Catalog::FindEntry(std::string_view name) const {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(name);
  if (found != entries_.end()) return found->second;
  return MakeCollectionNotFoundError(name);
}

void Catalog::RecordUse(std::shared_ptr<CatalogEntry> entry) {
  const CollectionId id = entry->id();
  const MutexLock lock(mutex_);
  if (const auto found = open_entries_.Find(id); found != open_entries_.end()) {
    found->value.last_use_time = Clock::now();
    open_entries_.MarkMostRecent(found);
  } else {
    open_entries_.Insert(id, {std::move(entry), Clock::now()});
  }
}

std::vector<CollectionSummary> Catalog::List(
    std::string_view first_name, size_t max_count,
    absl::FunctionRef<bool(const std::string&)> is_visible) {
  std::vector<CollectionSummary> summaries;
  for (std::string next_name(first_name); summaries.size() < max_count;) {
    MutexLock lock(mutex_);
    const auto next = entries_.lower_bound(next_name);
    if (next == entries_.end()) break;
    const auto [name, entry] = *next;
    next_name = name + '\0';
    lock.Unlock();
    if (!is_visible(name)) continue;
    std::optional<CollectionSummary> summary = entry->GetSummary();
    // An error other than DATA_LOSS may have passed.
    if (!summary || !summary->error.ok()) {
      entry->Open().IgnoreError();
      if (!entry->TryClose()) RecordUse(entry);
      summary = entry->GetSummary();
    }
    // A collection that has been renamed meanwhile is listed under its new name, if at all.
    if (summary && summary->config->name == name) summaries.push_back(*std::move(summary));
  }
  return summaries;
}

Status Catalog::Drop(std::string_view name, bool only_if_empty) {
  // A slow recovery must not happen under `create_drop_mutex_`.
  Find(name).IgnoreError();
  {
    const MutexLock drop_lock(create_drop_mutex_);
    ASSIGN_OR_RETURN(const std::shared_ptr<CatalogEntry> entry, FindEntry(name));
    RETURN_IF_ERROR(entry->Drop(only_if_empty, [&] {
      Store::Batch batch(*resources_.store, entry->id());
      batch.EraseConfig(entry->id());
      return resources_.store->Commit(batch);
    }));
    const MutexLock lock(mutex_);
    RemoveEntry(std::string(name));
  }
  ReclaimSpace();
  return OkStatus();
}

Status Catalog::Rename(const std::string& name, const std::string& new_name, bool replace) {
  RETURN_IF_ERROR(WithField("new_name", CheckCollectionName(new_name, "new_name")));
  // A slow recovery must not happen under `create_drop_mutex_`.
  RETURN_IF_ERROR(Find(name).status());
  if (name == new_name) return OkStatus();
  if (replace) Find(new_name).IgnoreError();
  {
    const MutexLock rename_lock(create_drop_mutex_);
    if (!replace) RETURN_IF_ERROR(CheckNameAvailable(new_name));
    ASSIGN_OR_RETURN(const std::shared_ptr<CatalogEntry> entry, FindEntry(name));
    ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, entry->Open());
    RecordUse(entry);
    const std::shared_ptr<CatalogEntry> replaced = FindEntry(new_name).value_or(nullptr);
    RETURN_IF_ERROR(
        replaced ? replaced->Drop(/*only_if_empty=*/false,
                                  [&] { return collection->Rename(new_name, replaced->id()); })
                 : collection->Rename(new_name, std::nullopt));
    const MutexLock lock(mutex_);
    if (replaced) RemoveEntry(new_name);
    entries_.erase(name);
    entries_[new_name] = entry;
  }
  ReclaimSpace();
  return OkStatus();
}

void Catalog::RemoveEntry(const std::string& name) {
  const auto found = open_entries_.Find(entries_.extract(name).mapped()->id());
  if (found != open_entries_.end()) open_entries_.Erase(found);
}

size_t Catalog::CountOpenCollections() const {
  const MutexLock lock(mutex_);
  return open_entries_.size();
}

void Catalog::ReclaimSpace() {
  const Status status = resources_.store->ReclaimIfDue();
  if (!reclaim_failing_.exchange(!status.ok()) && !status.ok()) {
    spdlog::warn("the space of deleted data is not free yet: {}", GetStatusMessage(status));
  }
}

// These tasks take constant time unless there is work, however many collections there are.
void Catalog::SchedulePeriodicTasks(Clock::time_point due_time) {
  housekeeping_.Schedule(kPeriodicJobKey, due_time, [this](const TaskContext& /*context*/) {
    const Status writable = resources_.store->CheckWritable();
    if (std::exchange(was_writable_, writable.ok()) && !writable.ok()) {
      spdlog::warn("new items are refused: {}", GetStatusMessage(writable));
    }
    resources_.store->pages().EraseMarkedFiles();
    if (resources_.store->failure().ok()) ReclaimSpace();
    CloseIdleCollections();
    SchedulePeriodicTasks(Clock::now() + std::chrono::seconds(1));
  });
}

void Catalog::CloseIdleCollections() {
  const Clock::time_point cutoff_time = Clock::now() - settings_.idle_timeout;
  for (MutexLock lock(mutex_); open_entries_.size() > settings_.resident_collection_count &&
                               open_entries_.begin()->value.last_use_time < cutoff_time;) {
    std::shared_ptr<CatalogEntry> entry = open_entries_.Erase(open_entries_.begin()).entry;
    lock.Unlock();
    if (!entry->TryClose()) RecordUse(std::move(entry));
    lock.Lock();
  }
}

void Catalog::ScheduleRepairs() {
  std::vector<std::shared_ptr<CatalogEntry>> entries;
  MutexLock lock(mutex_);
  for (const auto& open_entry : open_entries_) entries.push_back(open_entry.value.entry);
  lock.Unlock();
  for (const std::shared_ptr<CatalogEntry>& entry : entries) {
    if (const auto collection = entry->Open(); collection.ok())
      (*collection)->MaybeScheduleBuilds();
  }
}

}  // namespace nearwell
