#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "base/mutex.h"
#include "core/collection/resources.h"
#include "core/collection/schema.h"
#include "core/search/segment.h"

namespace nearwell {

// Everything about a collection that can change. A published version is immutable.
struct CollectionVersion {
  enum class Lifecycle : uint8_t {
    kUncommitted,  // No config is stored, so a restart would purge the collection.
    kCommitted,
    kDropped,
  };

  Snapshot snapshot;
  // The schema's config, plus any descriptive options that the first write has added.
  std::shared_ptr<const CollectionConfig> config;
  Lifecycle lifecycle = Lifecycle::kUncommitted;
  Sequence next_sequence = 0;
  UpdateNumber last_update = 0;
  Sequence sealed_end = 0;
  // Tail segments below this sequence number are being sealed and must not be modified.
  Sequence frozen_end = 0;
  std::chrono::steady_clock::time_point last_write_time{};
  std::shared_ptr<const MemoryReservation> statistics_memory{};
};

// Holds the current version of a collection, and serializes the transactions that replace it.
// Readers never wait for a transaction. Thread-safe.
class CollectionState {
 public:
  struct Transaction {
    CollectionVersion& next;  // Starts as a copy of the current version.
    Store::Batch& batch;
    // Set this after changing the sealed segments or `sealed_end`, to store a new manifest.
    bool changes_manifest = false;
  };

  CollectionState(CollectionId collection_id, Schema validated_schema, Resources& shared_resources)
      : id(collection_id), schema(std::move(validated_schema)), resources(shared_resources) {}

  // Publishes the first version, which describes what is already stored.
  void Initialize(CollectionVersion version);

  // Returns null before Initialize().
  std::shared_ptr<const CollectionVersion> current() const;
  std::shared_ptr<const Snapshot> snapshot() const;
  // Returns snapshot(), or null during a commit, when a reader of the store may have seen more.
  std::shared_ptr<const Snapshot> GetSnapshotUnlessCommitting() const {
    return committing_ ? nullptr : snapshot();
  }

  // These count the snapshots that were given to queries.
  void RecordQuery() const { query_count_.fetch_add(1, std::memory_order_relaxed); }
  uint64_t query_count() const { return query_count_.load(std::memory_order_relaxed); }

  // Calls `edit`, commits its batch together with any new config or manifest, and
  // publishes the next version. Nothing changes if either fails, or if the collection is dropped.
  Status Update(absl::FunctionRef<Status(Transaction&)> edit);
  // Calls `read` between transactions, when the store matches the current version.
  Status ReadBetweenUpdates(absl::FunctionRef<Status()> read);

  std::string name() const;
  bool dropped() const { return dropped_; }
  // Returns NOT_FOUND if the collection has been dropped.
  Status CheckNotDropped() const;

  TailRegistry::Entry& tail() { return tail_; }

  const CollectionId id;
  const Schema schema;
  Resources& resources;

 private:
  void Publish(std::shared_ptr<const CollectionVersion> version) noexcept
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(update_mutex_);

  Mutex update_mutex_ ABSL_ACQUIRED_BEFORE(current_mutex_);
  mutable Mutex current_mutex_;
  std::shared_ptr<const CollectionVersion> current_ ABSL_GUARDED_BY(current_mutex_);
  std::atomic<bool> dropped_ = false;
  std::atomic<bool> committing_ = false;
  mutable std::atomic<uint64_t> query_count_ = 0;
  TailRegistry::Entry tail_{resources.tails};
};

Status MakeDroppedError(std::string_view collection_name);

// Returns the largest sealed segment, whose quantizer new segments share, or null if none is
// sealed.
const Segment* FindLargestSealedSegment(std::span<const SegmentView> segments);

struct DeletedItems {
  std::vector<ItemRef> items;
  std::vector<Sequence> missing_sequences;  // Those that no segment contains.
};

// Marks the items with `sequences` as deleted in `snapshot`, copying each affected bitmap first.
StatusOr<DeletedItems> MarkDeleted(std::span<const Sequence> sequences, Snapshot& snapshot);

}  // namespace nearwell
