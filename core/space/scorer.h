#pragma once

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <string_view>

#include "base/status.h"
#include "core/space/bitmap.h"
#include "core/space/candidate_set.h"
#include "storage/column.h"

namespace nearwell {

// Work counters for one query.
struct Stats {
  // The number of centres and items compared with the query at any precision.
  uint32_t examined = 0;
  // The number of those comparisons that computed the full distance.
  uint32_t distances = 0;
  uint32_t nodes = 0;   // Index nodes expanded.
  uint32_t blocks = 0;  // Blocks scanned.
  IoCounters io;

  void Merge(const Stats& other) {
    examined += other.examined;
    distances += other.distances;
    nodes += other.nodes;
    blocks += other.blocks;
    io.Merge(other.io);
  }
};

// Receives progress reports; a non-OK status aborts the search. One unit is roughly the cost of
// scanning one small sketch.
class WorkCounter {
 public:
  virtual Status CountWork(size_t units) = 0;

 protected:
  ~WorkCounter() = default;
};

// How the distances of a search exceed those under which its segments were built, in metric units.
struct Distortion {
  double max_factor = 1;  // It may be infinite.
  // If not empty, the factor of each coordinate's squared difference, padded with zeros.
  std::span<const float> weights{};
};

// The mutable state of one running query.
struct QueryContext {
  uint32_t query = 0;  // Index into the queries passed to Scorer::Bind().
  CandidateSet candidate_set;
  Stats stats;
  // If set, a Scorer may also prune an item that is merely very unlikely to be within the cutoff.
  bool allows_estimates = false;
  double reference_norm = 0;  // The largest Quantizer::reference_norm() of the search.
  Distortion distortion;
  // A Scorer calls this when a single item can be expensive. The call does not modify this context.
  WorkCounter* work_counter = nullptr;
};

// The location of a block's sketches, and the range of slots that it covers.
struct BlockEntry {
  PageExtent extent;
  uint32_t first_slot;
  uint32_t count;
};

// The sketches of all blocks of one field of a segment.
struct BlockTable {
  std::span<const BlockEntry> entries;
  const PageFile* file = nullptr;

  // This binary search has no branch, because the slots that it is given are scattered.
  const BlockEntry& FindBlock(uint32_t slot) const {
    const BlockEntry* first = entries.data();
    for (size_t count = entries.size(); count > 1; count -= count / 2)
      first += first[count / 2].first_slot <= slot ? count / 2 : 0;
    return *first;
  }
};

// A range of consecutive slots in one field of a segment, with the data that a Scorer may read for
// them.
struct Block {
  std::string_view sketches;  // From Quantizer::EncodeBlock(), aligned to a cache line.
  uint32_t segment;
  uint32_t first_slot;
  uint32_t count;
  const Column* details;
  const Column* objects;
  const Bitmap* excluded;  // The items that must not be offered. May be null.
  // The range of positions to scan. SIMD kernels may read beyond it, but offer only positions in
  // [begin, end).
  uint32_t begin = 0;
  uint32_t end = count;
  // The address of the sketches likely to be scanned next, or null if unknown. They are not pinned,
  // so use this only for prefetching.
  const void* next = nullptr;
  // Maps the field's slots to the item slots of `excluded`. It is null if they are equal.
  const uint32_t* item_slots = nullptr;
  // Whether the statistics have changed since the block was encoded and indexed.
  bool has_stale_statistics = false;
  BlockTable table{};  // Set only if this covers a whole segment.

  bool Excludes(uint32_t position) const {
    const uint32_t slot = first_slot + position;
    return position < begin || position >= end ||
           (excluded != nullptr &&
            excluded->Contains(item_slots == nullptr ? slot : item_slots[slot]));
  }
  bool ExcludesAll() const {
    return excluded != nullptr &&
           std::ranges::all_of(std::views::iota(begin, end),
                               [this](uint32_t position) { return Excludes(position); });
  }
  ItemRef Item(uint32_t position) const { return {segment, first_slot + position}; }
};

// Compares queries with blocks encoded by one Quantizer, which must outlive the Scorer. Not
// thread-safe. Reuse it across searches to retain its scratch buffers.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // Prepares a search for the `k` nearest neighbours of each of `queries`, replacing the previous
  // search. The queries must have passed Space::Check().
  virtual void Bind(std::span<const std::string_view> queries, uint32_t k) = 0;

  // Offers to each of `contexts` every item of `block` that is not proven to exceed its cutoff.
  // Unlikely candidates may be deferred until Finish(), since a tighter cutoff may prune them.
  virtual Status Scan(const Block& block, std::span<QueryContext* const> contexts) = 0;

  // Offers each of `slots` that is not proven to exceed the cutoff. `segment` covers a whole
  // segment, and has no sketches.
  virtual Status ScoreSlots(const Block& segment, std::span<const uint32_t> slots,
                            QueryContext& context) {
    return OfferUnbounded(segment, slots, context);
  }

  // Offers all of `slots`, so that their distances are computed from their originals.
  static Status OfferUnbounded(const Block& segment, std::span<const uint32_t> slots,
                               QueryContext& context) {
    for (const uint32_t slot : slots)
      context.candidate_set.Offer({0, kInfinity, segment.Item(slot)});
    return OkStatus();
  }

  // Offers the candidates that Scan() deferred.
  virtual Status Finish(QueryContext& /*context*/) { return OkStatus(); }

  // Estimates the distance, in metric units, from `query` to a result of Quantizer::Summarise().
  virtual double DistanceToSummary(uint32_t /*query*/, std::string_view /*summary*/) { return 0; }

  // Fills the candidate set of `context` with every item of `block`, with the tightest bounds that
  // the sketches give. The query must have no deferred candidates.
  Status MeasureAll(const Block& block, QueryContext& context) {
    context.candidate_set.Reset(kUnlimited, kInfinity);
    RETURN_IF_ERROR(Scan(block, std::array{&context}));
    return Finish(context);
  }
};

}  // namespace nearwell
