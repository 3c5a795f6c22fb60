#pragma once

#include <chrono>
#include <memory>

#include "core/collection/filter_cache.h"
#include "core/collection/tail_registry.h"
#include "core/runtime/build_scheduler.h"
#include "core/runtime/memory_budget.h"
#include "core/runtime/task_memory_pool.h"
#include "core/runtime/workers.h"
#include "storage/page_cache.h"
#include "storage/page_store.h"
#include "storage/store.h"

namespace nearwell {

// Controls when a tail is sealed in the absence of memory pressure. Waiting for `idle_timeout`
// keeps a bulk import from indexing its first items repeatedly.
struct SealPolicy {
  uint64_t min_item_count = 2048;
  std::chrono::milliseconds idle_timeout{1000};
  std::chrono::milliseconds max_delay{15'000};  // This applies if writes never pause.
};

// The components that all queries of a server share. Each is constant or thread-safe.
struct ComputeResources {
  ComputeResources(MemoryBudget memory_budget, Workers& shared_workers)
      : memory(memory_budget), workers(shared_workers) {}

  const MemoryBudget memory;
  Workers& workers;
  PageCache cache{memory.page_cache_bytes()};
  TaskMemoryPool task_memory{cache, memory.task_bytes()};
  FilterCache filters{cache, memory.filter_bytes()};
};

// Adds the components that the collections of a data directory share.
struct Resources : ComputeResources {
  Resources(MemoryBudget memory_budget, Workers& shared_workers, SealPolicy seal_policy,
            std::unique_ptr<Store> open_store)
      : ComputeResources(memory_budget, shared_workers),
        sealing(seal_policy),
        store(std::move(open_store)) {}

  const SealPolicy sealing;
  const std::unique_ptr<Store> store;
  TailRegistry tails{};
  // This is declared last, because its jobs use the other members.
  BuildScheduler scheduler{memory};
};

}  // namespace nearwell
