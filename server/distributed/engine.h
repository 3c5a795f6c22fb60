#pragma once

#include "core/collection/resources.h"
#include "server/distributed/shared_log.h"
#include "storage/shared/shared_segment_store.h"

namespace nearwell::distributed {

// The components that all replicas of a node share. Each is thread-safe.
struct Engine {
  SharedStorage& storage;
  SharedSegmentStore& segments;
  ComputeResources& resources;
  SharedLog log{storage, resources.memory.store_bytes()};
  BuildScheduler scheduler{resources.memory};
};

}  // namespace nearwell::distributed
