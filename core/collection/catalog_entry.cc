#include "core/collection/catalog_entry.h"

#include <spdlog/spdlog.h>

namespace nearwell {

CollectionSummary CollectionSummary::Create(std::shared_ptr<const CollectionConfig> config,
                                            const Snapshot& snapshot) {
  CollectionSummary summary{std::move(config), snapshot.dimensions, snapshot.CountItems()};
  for (const SegmentView& view : snapshot.segments) {
    if (view.segment->sealed()) {
      ++summary.sealed_segment_count;
    } else {
      summary.unindexed_item_count += view.live();
    }
  }
  return summary;
}

CatalogEntry::CatalogEntry(CollectionId id, CollectionConfig config, Dimensions dimensions,
                           Resources& resources)
    : id_(id),
      resources_(resources),
      summary_{std::make_shared<const CollectionConfig>(std::move(config)), std::move(dimensions)} {
}

CatalogEntry::CatalogEntry(std::shared_ptr<Collection> collection)
    : id_(collection->id()),
      resources_(collection->resources()),
      collection_(std::move(collection)),
      summary_{collection_->config(), collection_->snapshot()->dimensions} {}

StatusOr<std::shared_ptr<Collection>> CatalogEntry::Open() {
  const MutexLock lock(mutex_);
  if (collection_) return collection_;
  const std::string& name = summary_.config->name;
  if (dropped_) return MakeDroppedError(name);
  if (absl::IsDataLoss(summary_.error)) return summary_.error;
  const auto open = [&]() -> StatusOr<std::shared_ptr<Collection>> {
    std::shared_ptr<Collection> collection;
    RETURN_IF_ERROR(CatchExceptions([&]() -> Status {
      ASSIGN_OR_RETURN(collection, Collection::Open(id_, resources_));
      return OkStatus();
    }));
    return collection;
  };
  StatusOr<std::shared_ptr<Collection>> opened = open();
  // A compaction that detects corruption reopens the store once, which aborts reads in progress.
  if (absl::IsUnavailable(opened.status()) && !resources_.store->corruption().ok()) {
    opened = open();
  }
  if (opened.ok()) return collection_ = *std::move(opened);

  Status error = AddContext(fmt::format("collection {}", Quote(name)), opened.status());
  if (absl::IsDataLoss(error)) {
    error = WithReason(reason::kCollectionCorrupted, error);
    spdlog::error("{}", GetStatusMessage(error));
  }
  summary_ = {.config = summary_.config, .dimensions = summary_.dimensions, .error = error};
  has_summary_ = true;
  return error;
}

bool CatalogEntry::TryClose() {
  const MutexLock lock(mutex_);
  if (!collection_) return true;
  // A later instance could erase the pages that a snapshot of this one still reads.
  if (collection_.use_count() > 1 || collection_->HasSnapshotReaders()) return false;
  summary_ = CollectionSummary::Create(collection_->config(), *collection_->snapshot());
  has_summary_ = true;
  // The TailRegistry may have provided another reference since the check.
  const std::weak_ptr<Collection> instance = std::exchange(collection_, nullptr);
  collection_ = instance.lock();
  return collection_ == nullptr;
}

std::optional<CollectionSummary> CatalogEntry::GetSummary() const {
  const MutexLock lock(mutex_);
  if (collection_)
    return CollectionSummary::Create(collection_->config(), *collection_->snapshot());
  return has_summary_ ? std::optional(summary_) : std::nullopt;
}

Status CatalogEntry::Drop(bool only_if_empty, absl::FunctionRef<Status()> erase_config) {
  // The reference keeps the collection from being closed.
  const StatusOr<std::shared_ptr<Collection>> opened = Open();
  if (only_if_empty) RETURN_IF_ERROR(opened.status());
  const MutexLock lock(mutex_);
  if (collection_) {
    RETURN_IF_ERROR(collection_->Drop(only_if_empty, erase_config));
    summary_.config = collection_->config();
  } else {
    // The pages of a collection that cannot be opened are erased at the next start.
    RETURN_IF_ERROR(erase_config());
    resources_.store->RequestPurge(id_);
  }
  collection_.reset();
  dropped_ = true;
  has_summary_ = false;
  return OkStatus();
}

}  // namespace nearwell
