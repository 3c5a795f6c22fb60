#pragma once

#include <map>
#include <set>

#include "server/distributed/membership.h"
#include "storage/shared/shared_segment_store.h"

namespace nearwell::distributed {

// Trims the logs, and deletes the objects that nothing names. Nothing else deletes shared data.
//
// One node at a time runs a round in each interval. A round advances the epoch, then reads every
// reference at one revision, and deletes only objects that are too old for any later commit to
// name. So it is safe even if another node runs one too, or if it is delayed for any time. Whatever
// was in use in the previous round stays for one more, for the calls that still read it.
class GarbageCollector {
 public:
  GarbageCollector(SharedStorage& storage, const SharedSegmentStore& segments,
                   Membership& membership, std::chrono::seconds interval)
      : storage_(storage), segments_(segments), membership_(membership), interval_(interval) {}

  void Start() {
    ScheduleRound();
    SchedulePins();
  }
  void Stop() {
    queue_.Stop();
    pin_queue_.Stop();
  }

 private:
  // What one round has found to be in use.
  struct References {
    etcd::Revision revision = 0;
    // For each collection with a head, the position up to which every shard's manifest has its log.
    std::map<CollectionId, uint64_t> sealed_positions;
    // The collections that have a log or manifests, but no head.
    std::set<CollectionId> dropped_ids;
    std::set<std::string, std::less<>> object_keys;
    std::set<FileId> pinned_files;
    // If a manifest is unreadable, any object may be in use.
    Status manifest_status;
    // The keys of the objects that each manifest names.
    std::map<std::string, std::vector<std::string>> manifest_objects;
  };

  // Tells the collector which files this node still fetches on demand, as a long export does.
  void SchedulePins();
  void ScheduleRound();
  Status RunRound();
  // Returns the new epoch, or a conflict if another node has advanced it meanwhile.
  StatusOr<Epoch> AdvanceEpoch();
  Status TrimKeys(Epoch epoch, const References& previous);
  StatusOr<References> ReadReferences();
  Status AddManifest(const stored::ObjectRef& manifest, References& references);
  Status DeleteObjects(Epoch epoch, const References& previous, const References& current);

  SharedStorage& storage_;
  const SharedSegmentStore& segments_;
  Membership& membership_;
  const std::chrono::seconds interval_;
  // These are used only by the thread of `queue_`.
  bool was_collector_ = false;
  std::optional<References> previous_;
  JobQueue queue_;
  // The lease and the value that have been published. Only the thread of `pin_queue_` uses them.
  std::pair<etcd::LeaseId, std::string> published_pins_;
  JobQueue pin_queue_;
};

}  // namespace nearwell::distributed
