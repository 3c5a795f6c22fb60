#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "nearwell/shared/v1/shared.pb.h"
#include "server/distributed/batched_reader.h"
#include "server/distributed/keys.h"
#include "server/distributed/settings.h"

namespace nearwell::distributed {

namespace stored = shared::v1;

template <typename Message>
StatusOr<Message> ParseStored(std::string_view bytes) {
  Message message;
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return message;
  return MalformedError(Message::descriptor()->name());
}

// A collection's head, and the key that held it.
struct Head {
  std::string name;
  stored::CollectionHead record;
  etcd::Revision create_revision = 0;
  etcd::Revision mod_revision = 0;
  etcd::LeaseId lease = 0;  // Set while the collection is being restored.

  CollectionId id() const { return record.id(); }
  const stored::LogState& log() const { return record.log(); }
};

// Counts the rounds of garbage collection. An object's key has the epoch in which its upload began.
using Epoch = uint64_t;

// A cluster's etcd and object store. Objects are immutable and uniquely named, and only keys in
// etcd make them part of the data. Thread-safe.
class SharedStorage {
 public:
  // No commit can name a new object that is this many epochs old, so the collector may delete it.
  static constexpr Epoch kEpochLifetime = 2;
  // The collector deletes the markers of CommitOnce() that are this many epochs old.
  static constexpr Epoch kMarkerLifetime = 16;

  // Connects, and initializes a cluster that has no state yet.
  static StatusOr<std::unique_ptr<SharedStorage>> Open(const Settings& settings);

  etcd::Client& etcd() { return *etcd_; }
  S3Client& objects() { return *objects_; }
  const Keys& keys() const { return keys_; }
  const std::string& credential() const { return credential_; }

  // These are linearizable.
  BatchedReader::Result Get(const std::string& key) { return reader_.Get(key); }
  StatusOr<std::optional<Head>> FindHead(const std::string& name);
  StatusOr<Head> ParseHead(const etcd::KeyValue& entry) const;

  // Commits `transaction` at most once, however often it is sent, and returns whether its
  // conditions held. It may name objects of `epoch`. An error leaves the outcome unknown.
  StatusOr<bool> CommitOnce(etcd::Transaction transaction, Epoch epoch);

  // Returns the latest epoch that this node has seen.
  Epoch epoch() const { return epoch_; }
  // `entry` is that of Keys::epoch.
  void ObserveEpoch(const etcd::KeyValue& entry);
  // Returns the condition under which a transaction may name the objects uploaded in `epoch`.
  etcd::Compare RequireEpoch(Epoch epoch) const;

  // Returns the prefix of the keys of all objects that garbage collection covers.
  std::string GetObjectPrefix() const { return FormatNumber(cluster_id_) + "/data/"; }
  std::string MakeObjectKey(std::string_view kind, Epoch epoch, uint64_t id) const;
  // Returns whether `key` is one of those, and no commit in `epoch` can make it referenced.
  bool IsExpired(std::string_view key, Epoch epoch) const;

  StatusOr<stored::ObjectRef> Upload(std::string_view kind, Epoch epoch, std::string_view bytes);
  // Returns DATA_LOSS if the checksum is wrong, and a conflict if the object has been deleted.
  StatusOr<std::string> Download(const stored::ObjectRef& object);

 private:
  SharedStorage(std::string_view store_location, std::unique_ptr<etcd::Client> etcd,
                std::unique_ptr<S3Client> objects)
      : keys_(store_location), etcd_(std::move(etcd)), objects_(std::move(objects)) {}

  Status LoadCluster();
  Status InitializeCluster();
  StatusOr<stored::ObjectRef> UploadAs(std::string key, std::string_view bytes);

  const Keys keys_;
  const std::unique_ptr<etcd::Client> etcd_;
  const std::unique_ptr<S3Client> objects_;
  BatchedReader reader_{*etcd_};
  uint64_t cluster_id_ = 0;
  std::string credential_;
  std::atomic<Epoch> epoch_ = 0;
};

}  // namespace nearwell::distributed
