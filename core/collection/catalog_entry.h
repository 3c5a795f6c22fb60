#pragma once

#include <memory>

#include "base/mutex.h"
#include "core/collection/collection.h"

namespace nearwell {

// What a listing reports about a collection. It remains available while the collection is closed.
struct CollectionSummary {
  std::shared_ptr<const CollectionConfig> config;
  Dimensions dimensions;
  uint64_t item_count = 0;
  uint64_t unindexed_item_count = 0;
  size_t sealed_segment_count = 0;
  Status error{};  // If the collection cannot be opened, this says why and the counts are 0.

  static CollectionSummary Create(std::shared_ptr<const CollectionConfig> config,
                                  const Snapshot& snapshot);
};

// A collection of the catalog, which is opened on demand and can be closed again. It guarantees
// that at most one instance is open. Thread-safe.
class CatalogEntry {
 public:
  // Creates the entry of a closed collection.
  CatalogEntry(CollectionId id, CollectionConfig config, Dimensions dimensions,
               Resources& resources);
  explicit CatalogEntry(std::shared_ptr<Collection> collection);

  CollectionId id() const { return id_; }

  // Returns the collection, recovering it first if it is closed. DATA_LOSS is permanent, and such a
  // collection can only be dropped.
  StatusOr<std::shared_ptr<Collection>> Open();
  // Closes the collection unless it is in use. Returns whether it is now closed.
  bool TryClose();

  // Returns nullopt if the collection has not been opened yet, so that its counts are unknown.
  std::optional<CollectionSummary> GetSummary() const;

  // Has the contract of Collection::Drop(), and also drops a collection that cannot be opened.
  Status Drop(bool only_if_empty, absl::FunctionRef<Status()> erase_config);

 private:
  const CollectionId id_;
  Resources& resources_;
  // This is held while the collection is recovered.
  mutable Mutex mutex_;
  std::shared_ptr<Collection> collection_ ABSL_GUARDED_BY(mutex_);  // Null while closed.
  CollectionSummary summary_ ABSL_GUARDED_BY(mutex_);               // Valid only while closed.
  bool has_summary_ ABSL_GUARDED_BY(mutex_) = false;
  bool dropped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nearwell
