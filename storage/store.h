// Durable storage in RocksDB. docs/storage-format.md gives the layout.
#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "storage/record_log.h"
#include "storage/storage_env.h"

namespace rocksdb {
class WriteBatch;
}

namespace nearwell {

class Database;
class CommitCountFile;
class PageStore;
class PurgeFilter;
class SpaceReclaimer;
enum class ColumnFamily : uint8_t;

// The config and the segment manifest of a collection, as serialized by the caller.
struct StoredCollection {
  CollectionId id = 0;
  std::string config;
  std::string manifest;
};

// Stores records in atomic, durable batches, and reads them. Thread-safe.
class Store {
 public:
  // An atomic batch of writes to one collection.
  class Batch final : public RecordLog {
   public:
    Batch(const Store& store, CollectionId collection);
    ~Batch() override;

    bool empty() const;
    size_t bytes() const override;
    StatusOr<std::vector<std::optional<Sequence>>> FindSequences(
        std::span<const std::string_view> ids) const override {
      return store_.FindSequences(collection_, ids);
    }
    Status CheckFreeSpace(uint64_t bytes) const override { return store_.CheckFreeSpace(bytes); }

    void PutConfig(std::string_view config);
    void PutManifest(std::string_view manifest);
    void PutRecord(const Record& record) override;
    void PutAttributes(const AttributeUpdate& update) override;
    // Also writes a tombstone for the segment that holds a copy.
    void EraseRecord(Sequence sequence) override;
    void EraseId(std::string_view id) override;
    void EraseTombstone(Sequence sequence);
    // Removes `collection`, which need not be the batch's own, from ScanCollections(). Its data
    // remains until it is purged.
    void EraseConfig(CollectionId collection);

   private:
    friend Store;

    void Put(ColumnFamily column_family, std::string_view key, std::string_view value);
    void Erase(ColumnFamily column_family, std::string_view key);

    const Store& store_;
    const Database& database_;
    CollectionId collection_;
    std::unique_ptr<rocksdb::WriteBatch> writes_;
    Status status_;
    std::string record_value_;  // A buffer that PutRecord() reuses.
  };

  // Opens the store, creating `directory` if it does not exist. RocksDB's memtables and block cache
  // use about `memory_bytes`.
  static StatusOr<std::unique_ptr<Store>> Open(const std::filesystem::path& directory,
                                               size_t memory_bytes, StorageEnv storage_env = {});
  ~Store();

  // If the directory has an older format, calls `convert` with each collection, and stores their
  // configs and manifests together with the current format version. It must precede other calls.
  Status Upgrade(absl::FunctionRef<Status(StoredCollection&)> convert);

  // Returns after `batch` is synced to disk. A failed commit has no effect, unless the process
  // exits before the disk recovers.
  Status Commit(Batch& batch);

  // Returns the disk error with which all writes are rejected, or OK.
  Status failure() const;
  // Returns RESOURCE_EXHAUSTED unless `bytes` more would leave enough free space for deletes. A
  // failure also makes deferred reclamation due.
  Status CheckFreeSpace(uint64_t bytes) const;
  // Combines failure() and CheckFreeSpace().
  Status CheckWritable(uint64_t bytes = 0) const;
  // Returns the free space that storing `item` needs.
  static uint64_t EstimateDiskBytes(const ItemView& item);
  // Returns the first corruption detected in the records, or OK.
  Status corruption() const;

  // Visits each collection that has a config.
  Status ScanCollections(absl::FunctionRef<Status(const StoredCollection&)> visit) const;
  // Returns the id of every collection that has stored data, with or without a config.
  StatusOr<std::set<CollectionId>> ListCollectionIds() const;
  StatusOr<StoredCollection> ReadCollection(CollectionId collection) const;

  // Returns the sequence of the current version of each of `ids`, or nullopt if it does not exist.
  StatusOr<std::vector<std::optional<Sequence>>> FindSequences(
      CollectionId collection, std::span<const std::string_view> ids) const;

  // Visits the record of each of `ids` that exists, in the given order, from one snapshot.
  Status FindRecords(CollectionId collection, std::span<const std::string_view> ids,
                     RecordVisitor visit) const;

  // Visits the records in `range` in sequence order, as of the start of the call.
  Status ScanRecords(CollectionId collection, SequenceRange range, RecordVisitor visit) const;

  // Returns the sequences of the tombstones in `range`, in ascending order.
  StatusOr<std::vector<Sequence>> ListTombstones(CollectionId collection,
                                                 SequenceRange range) const;

  // Visits the latest update of each record in `range` that has one, in sequence order.
  Status ScanAttributeUpdates(CollectionId collection, SequenceRange range,
                              absl::FunctionRef<Status(const AttributeUpdate&)> visit) const;

  // Flushes the memtables to SST files, which frees their memory and WAL files.
  Status Flush();
  // Flushes if `new_bytes` of records justify it. Every few flushes cause a compaction of level 1,
  // so flushing after each small build would multiply the disk writes.
  Status FlushIfWorthwhile(uint64_t new_bytes);

  // These request the space of the records erased from `range`, or of all data of `collection`,
  // which must have no config and whose id must not be reused. `stored_bytes` estimates the data
  // concerned, so that a small request can wait for others; see SpaceReclaimer.
  void RequestReclaim(CollectionId collection, SequenceRange range,
                      std::optional<uint64_t> stored_bytes = std::nullopt);
  void RequestPurge(CollectionId collection, std::optional<uint64_t> stored_bytes = std::nullopt);
  // Runs the requested compactions if they are due. Call it after a request, and periodically.
  Status ReclaimIfDue();

  PageStore& pages() const { return *pages_; }

 private:
  Store();

  int format_version_ = 0;
  std::unique_ptr<CommitCountFile> commit_count_file_;
  std::unique_ptr<PurgeFilter> purge_filter_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<PageStore> pages_;
  std::unique_ptr<SpaceReclaimer> reclaimer_;
};

}  // namespace nearwell
