#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/lru_map.h"
#include "core/shard/log_entry_builder.h"
#include "server/distributed/shared_storage.h"

namespace nearwell::distributed {

// The logs of all collections. An entry is an object, and it is committed by the etcd transaction
// that advances its collection's head. Thread-safe.
class SharedLog {
 public:
  // `sections` is parallel to the requested shards.
  using EntryVisitor = absl::FunctionRef<Status(const stored::LogState& state,
                                                std::span<const std::string_view> sections)>;

  // Returns a range of the entry `key` from the cache of `node`, or an empty string.
  using PeerFetcher = std::function<std::string(const std::string& node, const std::string& key,
                                                uint64_t offset, uint64_t size)>;

  // A byte range of an entry.
  struct Slice {
    std::shared_ptr<const std::string> owner;
    std::string_view bytes;
  };

  // Recent sections are kept in `cache_bytes`, because each new manifest replays those after it.
  SharedLog(SharedStorage& storage, size_t cache_bytes)
      : storage_(storage), cache_bytes_(cache_bytes) {}

  // Lets small ranges come from the node that wrote them, so that a read which follows a write need
  // not wait for the object store. `address` is this node's. It must precede any other call.
  void SetPeers(std::string address, PeerFetcher fetch) {
    address_ = std::move(address);
    fetch_from_peer_ = std::move(fetch);
  }
  std::optional<Slice> FindInCache(const std::string& key, uint64_t offset, uint64_t size);

  // Commits `entry` after `base`, and with it `dimensions` and any new `config`. Returns a conflict
  // if the head has changed, or the leader's key is no longer at `leader_revision`.
  Status Append(const Head& base, etcd::Revision leader_revision, LogEntry entry,
                std::span<const uint32_t> dimensions, const std::optional<std::string>& config);

  // Visits the entries after position `begin` up to `end`, in order. `shards` must be ascending.
  // Returns OUT_OF_RANGE if one has been trimmed.
  Status Replay(CollectionId collection, uint64_t begin, uint64_t end,
                std::span<const uint32_t> shards, EntryVisitor visit);

 private:
  Status Commit(const Head& base, etcd::Revision leader_revision, Epoch epoch,
                const stored::CollectionHead& next, const stored::LogPointer& pointer);
  StatusOr<std::vector<Slice>> ReadSections(const stored::LogPointer& pointer,
                                            std::span<const uint32_t> shards);
  StatusOr<Slice> ReadRange(const stored::LogPointer& pointer, uint64_t offset, uint64_t size);
  void AddToCache(const std::string& key, uint64_t offset,
                  std::shared_ptr<const std::string> bytes);

  SharedStorage& storage_;
  const size_t cache_bytes_;
  std::string address_;
  PeerFetcher fetch_from_peer_;
  Mutex mutex_;
  // The ranges of each entry that have been read, by offset.
  LruMap<std::string, std::map<uint64_t, std::shared_ptr<const std::string>>> cache_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::distributed
