#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "core/search/collector.h"
#include "core/search/query.h"
#include "core/search/segment.h"

namespace nearwell {

class HelperPool;

// The search loop shared by every metric, index and query type.
//
// A query has one frontier across all segments. It visits the entries best first, and discards
// those whose bound exceeds its cutoff. If the index shares reads, each query of a batch does so
// only until it has a cutoff. The remaining blocks are then read in two passes, each time for all
// the queries that need them: first every query's best blocks, which make its cutoff nearly final,
// and then the rest. For a large k, a search of a sample gives the cutoffs instead; see
// shared_scan.cc.
//
// A quota truncates the sequence of visits, within a block if necessary, and never reorders it. The
// minimum bound of the unvisited entries is the answer's certain radius. A target recall instead
// gives each segment a slack; see Calibration. With either, a graph is one entry of the frontier.
//
// An executor owns scratch buffers, so reuse it across searches. It is not thread-safe.
class SearchExecutor final : private BlockScanner, private WorkCounter {
 public:
  // Called periodically. An error aborts the search.
  using Checkpoint = absl::FunctionRef<Status()>;

  // Larger batches would share more of their reads, but gain little.
  static constexpr size_t kBatchQueries = 512;
  static constexpr size_t kBatchBytes = size_t{4} << 20;

  // A batch uses about `scratch_bytes` of memory at most, unless a single answer needs more. If
  // `helpers` is set, a long single query without a quota also uses its idle threads.
  explicit SearchExecutor(size_t scratch_bytes = SIZE_MAX, HelperPool* helpers = nullptr)
      : scratch_bytes_(std::clamp<size_t>(scratch_bytes, size_t{2} << 20, size_t{32} << 20)),
        helpers_(helpers) {}

  // Returns whether a batch on `field` reads each block once for all its queries.
  static bool SharesReads(const Snapshot& snapshot, uint32_t field);

  size_t scratch_bytes() const { return scratch_bytes_; }
  // Returns the target total size of the queries in one batch.
  size_t batch_bytes() const { return std::min(kBatchBytes, scratch_bytes_ / 8); }
  // Returns the limit on a batch's buffered hits and candidates.
  size_t max_buffered_hits() const { return scratch_bytes_ / 64; }

  // Estimates the memory used by the search in progress.
  size_t held_bytes() const;

  // Answers a prefix of `queries` and returns its length, which is at least 1. The prefix is
  // shorter than `queries` if they exceed batch_bytes() or their hits would use too much memory.
  // The queries must have passed CheckObject(), and the space must be prepared.
  StatusOr<size_t> Search(const Snapshot& snapshot, Objects queries, SearchParams params,
                          std::span<Answer> answers, Checkpoint checkpoint = absl::OkStatus);

 private:
  using Clock = std::chrono::steady_clock;

  struct ParallelScan;

  struct BoundQuantizer {
    std::shared_ptr<const Quantizer> quantizer;
    std::unique_ptr<Scorer> scorer;
    uint32_t field;
    bool in_use = false;
    bool is_bound = false;  // Whether the scorer has the current queries.
  };

  // A query's pending scan of one block.
  struct DeferredScan {
    uint32_t query : 31;
    bool is_early : 1;  // Whether the block is among the query's best.
    float bound;
  };

  // How many items a query visits best first, in a batch that shares reads.
  struct ScanLimits {
    uint32_t eager_count = kUnlimited;  // It scans these on its own, to get a first cutoff.
    uint64_t early_count = 0;           // The rest of these are in the batch's first pass.
  };

  // A segment's scorer, and the index of its first block in `deferred_scans_`.
  struct SegmentState {
    BoundQuantizer* quantizer;  // Null unless NeedsScorer().
    size_t first_block;
    bool has_stale_statistics = false;
    StopRule stop_rule{};
    bool uses_graph = false;
    // These belong to the current query. The last replaces the segment's deletions.
    double rank = 1;
    bool is_exact = false;
    std::optional<Bitmap> seen{};
    std::optional<Bitmap> excluded{};
  };

  void PrepareSegments(Objects queries);
  // A scorer prepares the queries on first use, since a graph may not need it.
  Scorer& GetScorer(uint32_t segment);
  StatusOr<size_t> SearchIndividually(Objects queries, std::span<Answer> answers);
  Status SearchAlone(uint32_t query, Answer& answer);

  // `params` may differ from `params_` in its k and its radius.
  void Start(uint32_t query, const SearchParams& params);
  // Visits the frontier. The blocks beyond `limits.eager_count` are queued in `deferred_scans_`.
  Status TraverseIndex(QueryContext& context, ScanLimits limits);
  Status VisitBestFirst(QueryContext& context, ScanLimits limits, FrontierEntry& current);
  // Expands the remaining nodes in insertion order, and calls `visit` for each unpruned block.
  template <typename Visit>
  Status DrainFrontier(QueryContext& context, Visit visit);
  // Prefetches the sketches of `entry` into the CPU cache, and returns their address. Returns null
  // if `entry` is not a block or its sketches are not in memory.
  const void* PrefetchSketches(const FrontierEntry* entry) const;
  Status DeferScan(FrontierEntry block, const QueryContext& context, bool is_early);
  std::vector<DeferredScan>& GetDeferredScans(uint32_t segment, uint32_t block) {
    return deferred_scans_[segments_[segment].first_block + block];
  }
  // Makes every scorer offer the candidates that it has buffered for `context`.
  Status FlushScorers(QueryContext& context);
  Status Finish(uint32_t query, Answer& answer);

  Status Expand(FrontierEntry node, QueryContext& context);
  // Scans as much of `block` as the quota allows.
  Status ScanWithinQuota(FrontierEntry block, QueryContext& context);
  // Scans positions [`begin`, `end`) of `block`. `end` is clamped to the block's size.
  Status Scan(uint32_t segment, uint32_t block, std::span<QueryContext* const> contexts,
              uint32_t begin = 0, uint32_t end = kUnlimited);
  StatusOr<std::span<const Interval>> ComputeCentreBounds(uint32_t segment, uint32_t block,
                                                          QueryContext& context) override;
  Status ScanItem(uint32_t segment, uint32_t block, uint32_t position,
                  QueryContext& context) override;
  Bitmap& GetSeenSlots(uint32_t segment) override;
  const BlockEntry& GetBlockEntry(uint32_t segment, uint32_t block) const {
    return snapshot_->GetField(segment).objects.blocks[block];
  }
  // Returns the block at `entry` of `segment`, which excludes its deleted items.
  Block MakeBlock(uint32_t segment, const BlockEntry& entry, std::string_view sketches) const;
  // Returns a block without sketches that covers all of `segment`.
  Block MakeSegmentBlock(uint32_t segment) const {
    const FieldSegment& field = snapshot_->GetField(segment);
    Block block = MakeBlock(segment, {{}, 0, field.size}, {});
    block.table = {field.objects.blocks, snapshot_->segments[segment].segment->file.get()};
    return block;
  }
  Status CountWork(size_t units) override;

  // These are defined in shared_scan.cc. Those that take a `query_count` return how many of those
  // queries fitted in memory.

  StatusOr<size_t> SearchWithSharedScan(std::span<Answer> answers);
  bool ShouldEstimateRadii() const;
  // Returns a radius that probably contains the hits, for each query of a prefix of `queries_`.
  StatusOr<std::vector<double>> EstimateRadii();
  // Starts each query with get_params(query), and offers it all its candidates.
  StatusOr<size_t> RunSharedScan(size_t query_count, ScanLimits limits,
                                 absl::FunctionRef<SearchParams(uint32_t)> get_params);
  void ClearDeferredScans();
  // Runs the early or the other `deferred_scans_`.
  StatusOr<size_t> RunDeferredScans(size_t query_count, bool is_early);
  bool is_sampling() const { return sample_fraction_ < 1; }
  // Narrows the range of `block` to its part of the sample.
  void RestrictToSample(Block& block) const;

  // These are defined in approximation.cc.

  // `live_count` is the number of live items in all segments.
  void PlanApproximation(uint32_t segment, uint64_t live_count);
  // Scales the priority of `entry` by its rank, and folds the slack into its bound.
  void ApplyStopRule(FrontierEntry& entry, double cutoff);
  bool AllowsEstimates(uint32_t segment) const;
  Status TraverseGraph(FrontierEntry node, QueryContext& context);
  StatusOr<std::span<const Candidate>> ComputeSlotBounds(uint32_t segment,
                                                         std::span<const uint32_t> slots,
                                                         QueryContext& context) override;
  void SearchRemainder(uint32_t segment, std::span<const uint32_t> offered_slots) override;
  Bitmap& GetPrivateExclusions(uint32_t segment);

  // These are defined in listed_slots.cc.

  bool NeedsScorer(uint32_t segment) const;
  Status ScoreListedSlots(uint32_t segment, QueryContext& context);

  // These are defined in parallel_scan.cc.

  // Once `parallel_start_time_` has passed, scans all blocks of the frontier together with helpers.
  Status MaybeScanInParallel(QueryContext& context, bool best_first);
  // Searches a share of the blocks of `leader`'s query.
  Status HelpWith(const SearchExecutor& leader, ParallelScan& scan, Answer& answer);
  Status ScanShare(ParallelScan& scan, QueryContext& context,
                   absl::FunctionRef<bool()> should_stop);

  Collector& GetCollector(uint32_t query) { return collectors_[shared_scan_ ? query : 0]; }

  size_t scratch_bytes_;
  HelperPool* helpers_;
  // This is set while the only query may yet be divided among threads.
  std::optional<Clock::time_point> parallel_start_time_;
  const Snapshot* snapshot_ = nullptr;
  const Checkpoint* checkpoint_ = nullptr;
  SearchParams params_;
  Objects queries_;
  bool shared_scan_ = false;
  bool has_slack_ = false;      // Whether any segment may stop early.
  double sample_fraction_ = 1;  // The share of each block's items that a scan covers.
  // The number of items in the blocks that the current query has deferred under best-first order.
  uint32_t deferred_item_count_ = 0;
  size_t work_since_checkpoint_ = 0;
  const void* next_sketches_ = nullptr;  // Block::next for the next scan.
  std::list<BoundQuantizer> quantizers_;
  std::vector<SegmentState> segments_;
  std::vector<std::unique_ptr<IndexCursor>> cursors_;  // Indexed by segment.
  std::vector<Collector> collectors_;
  Frontier frontier_;
  std::vector<float> index_scratch_;
  std::vector<uint32_t> listed_field_slots_;
  std::vector<std::vector<DeferredScan>> deferred_scans_;  // Indexed by block.
  // The blocks whose list is not empty, each as its segment and its index there.
  std::vector<std::pair<uint32_t, uint32_t>> deferred_blocks_;
  size_t deferred_scan_count_ = 0;
  std::vector<QueryContext*> scan_contexts_;
  QueryContext centre_context_;
  std::vector<Interval> centre_intervals_;
};

}  // namespace nearwell
