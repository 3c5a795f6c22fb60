// The executor's interface to an index: a tree whose leaves are blocks.
#pragma once

#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "core/search/calibration.h"
#include "core/search/frontier.h"
#include "core/search/query.h"
#include "core/space/scorer.h"

namespace nearwell {

// Rounds `bound` down to a float, clamping at 0.
inline float FloorToFloat(double bound) {
  using Range = std::numeric_limits<float>;
  if (!(bound >= Range::min())) return 0;
  return static_cast<float>(std::min<double>(bound * (1 - Range::epsilon()), Range::max()));
}

// Returns `farther` - `nearer`, minus slack for the rounding error of distances of that magnitude.
inline double SubtractWithSlack(double farther, double nearer) {
  return farther * (1 - 1e-9) - nearer;
}

// Returns the status that ends a query whose quota is exhausted. The current entry counts as
// unvisited.
inline Status QuotaExhaustedError() { return {StatusCode::kOutOfRange, {}}; }

// The executor's callbacks for expanding a node. Items that they examine count against the quota.
class BlockScanner {
 public:
  // Returns a distance interval for each item of `block`, a block of centres, and offers the live
  // ones as candidates. The result is valid until the next call.
  virtual StatusOr<std::span<const Interval>> ComputeCentreBounds(uint32_t segment, uint32_t block,
                                                                  QueryContext& context) = 0;
  // Scans the item at `position` in `block`.
  virtual Status ScanItem(uint32_t segment, uint32_t block, uint32_t position,
                          QueryContext& context) = 0;
  // Returns a bitmap of the slots of `segment`, which is initially empty for each query.
  virtual Bitmap& GetSeenSlots(uint32_t segment) = 0;
  // Returns finite bounds for each of `slots`, in any order. It neither offers them nor charges the
  // quota. The result is valid until the next call.
  virtual StatusOr<std::span<const Candidate>> ComputeSlotBounds(uint32_t segment,
                                                                 std::span<const uint32_t> slots,
                                                                 QueryContext& context) = 0;
  // Adds an exact search of `segment` to the frontier, which leaves out `offered_slots`.
  virtual void SearchRemainder(uint32_t segment, std::span<const uint32_t> offered_slots) = 0;

 protected:
  ~BlockScanner() = default;
};

// The arguments of Index::Expand(), for one node and one query.
struct Expansion {
  FrontierEntry node;
  const SearchParams& params;
  const PageFile& file;
  Block whole_segment;  // Covers the whole segment, and has no sketches.
  Scorer& scorer;       // Created by the segment's quantizer, and bound to the query.
  QueryContext& context;
  BlockScanner& scanner;
  Frontier& frontier;
  std::vector<float>& scratch;
  // If false, the index's stored distances are stale, and it may order its entries but not prune.
  bool has_valid_bounds;

  StatusOr<std::span<const Interval>> ComputeCentreBounds(uint32_t block) const {
    return scanner.ComputeCentreBounds(node.segment, block, context);
  }
  Bitmap& seen() const { return scanner.GetSeenSlots(node.segment); }

  uint32_t remaining_quota() const { return params.quota - context.stats.examined; }

  // Charges the quota for `count` items that the index is about to examine itself. Fails, and
  // charges nothing, if `count` exceeds the remaining quota.
  Status ConsumeQuota(size_t count) const {
    if (count > remaining_quota()) return QuotaExhaustedError();
    context.stats.examined += static_cast<uint32_t>(count);
    return OkStatus();
  }

  double cutoff() const { return has_valid_bounds ? context.candidate_set.cutoff() : kInfinity; }

  void Add(float priority, float bound, uint32_t id) const {
    if (bound <= cutoff()) frontier.Add({priority, has_valid_bounds ? bound : 0, node.segment, id});
  }
};

// The state of a walk between its turns. The executor keeps it, so that its buffers are reused.
class IndexCursor {
 public:
  virtual ~IndexCursor() = default;
};

// The arguments of Index::Traverse(). Those that an Expansion has are the same.
struct Traversal {
  FrontierEntry node;
  const SearchParams& params;
  std::string_view query;
  Block whole_segment;
  StopRule stop_rule;
  std::optional<uint32_t> held_out_slot;
  QueryContext& context;
  BlockScanner& scanner;
  Frontier& frontier;
  std::unique_ptr<IndexCursor>& cursor;  // It may be null, or be left from any earlier search.
};

// An index is immutable and has no per-query state: the executor's frontier is the cursor.
class Index {
 public:
  using Parameters = std::vector<std::pair<std::string, double>>;

  virtual ~Index() = default;

  // Adds the children of `expansion.node` to the frontier.
  virtual Status Expand(const Expansion& expansion) const = 0;

  // An approximate kNN search of an index that has a graph calls Traverse() in place of Expand().
  virtual bool has_graph() const { return false; }
  virtual Status Traverse(const Traversal& /*traversal*/) const { return OkStatus(); }

  // Returns whether a search without a quota visits entries by their estimated distances.
  virtual bool ranks_entries() const { return true; }

  // Under a target recall, the priority of the n-th block visited is multiplied by n to this power.
  virtual double rank_exponent() const { return 0; }

  // Returns whether a batch benefits from reading each block once for all its queries, although
  // that requires selecting their blocks early.
  virtual bool shares_reads() const { return false; }

  // Returns whether its bounds rest on distances that a change of the statistics invalidates.
  virtual bool stores_distances() const { return true; }

  // Returns the memory that searches may add to the index, beyond its directory.
  virtual size_t cache_bytes_per_item() const { return 0; }

  // These return the index's name and parameter values, for display.
  virtual std::string_view name() const = 0;
  virtual Parameters parameters() const { return {}; }
};

}  // namespace nearwell
