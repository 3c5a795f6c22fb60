// Divides the remaining blocks of one long query between its executor and idle threads.
//
// Each thread has its own scorers and collector, and claims blocks in the frontier's order. Any
// thread's cutoff bounds the answer, so they share the smallest. Each reranks its own candidates,
// and the query's collector then merges the exact hits.
#include <atomic>

#include "core/runtime/helper_pool.h"
#include "core/search/search_executor.h"

namespace nearwell {

struct SearchExecutor::ParallelScan {
  std::vector<FrontierEntry> blocks;
  std::atomic<size_t> next_index = 0;
  std::atomic<double> cutoff;

  Mutex mutex;
  std::vector<Answer> helper_answers ABSL_GUARDED_BY(mutex);
  Status helper_status ABSL_GUARDED_BY(mutex);

  // Exchanges cutoffs with `candidates`. A lost update only leaves a valid, looser cutoff.
  void ShareCutoff(CandidateSet& candidates) {
    const double shared_cutoff = cutoff.load(std::memory_order_relaxed);
    if (candidates.cutoff() < shared_cutoff)
      cutoff.store(candidates.cutoff(), std::memory_order_relaxed);
    candidates.TightenCutoff(shared_cutoff);
  }
};

Status SearchExecutor::MaybeScanInParallel(QueryContext& context, bool best_first) {
  // With fewer blocks left, a helper would wake up too late.
  constexpr size_t kMinBlocks = 8;
  constexpr size_t kMaxRetainedHits = 10'000;
  if (!parallel_start_time_ || Clock::now() < *parallel_start_time_) return OkStatus();
  parallel_start_time_.reset();
  if (helpers_->workers().CountFreePermits() == 0) return OkStatus();

  const double cutoff = context.candidate_set.cutoff();
  ParallelScan scan;
  scan.cutoff = cutoff;
  std::vector<FrontierEntry> nodes;
  while (const auto entry = best_first ? frontier_.PopBest(cutoff) : frontier_.PopNext(cutoff))
    (entry->is_node() ? nodes : scan.blocks).push_back(*entry);
  frontier_.Clear();
  for (const FrontierEntry& node : nodes) frontier_.Add(node);

  Collector& collector = GetCollector(context.query);
  const auto scan_own_share = [&] { return ScanShare(scan, context, [] { return false; }); };
  if (scan.blocks.size() < kMinBlocks) return scan_own_share();
  RETURN_IF_ERROR(helpers_->Run(
      [&] {
        Status status = scan_own_share();
        scan.next_index = scan.blocks.size();
        RETURN_IF_ERROR(status);
        RETURN_IF_ERROR(FlushScorers(context));
        return collector.RerankCandidates();
      },
      [&] {
        thread_local SearchExecutor helper;
        Answer answer;
        const Status status = CatchExceptions([&] { return helper.HelpWith(*this, scan, answer); });
        // An executor retains the scratch memory of its largest search.
        if (!status.ok() || answer.hits.size() > kMaxRetainedHits) helper = SearchExecutor();
        const MutexLock lock(scan.mutex);
        scan.helper_status.Update(status);
        scan.helper_answers.push_back(std::move(answer));
      }));
  const MutexLock lock(scan.mutex);
  for (const Answer& answer : scan.helper_answers) collector.Merge(answer);
  return scan.helper_status;
}

Status SearchExecutor::HelpWith(const SearchExecutor& leader, ParallelScan& scan, Answer& answer) {
  const Checkpoint no_checkpoint = absl::OkStatus;
  snapshot_ = leader.snapshot_;
  params_ = leader.params_;
  checkpoint_ = &no_checkpoint;
  collectors_.resize(1);
  PrepareSegments(leader.queries_);
  Start(0, params_);
  Collector& collector = GetCollector(0);
  // Only the leader reserves memory, so it takes over if the answer is large.
  RETURN_IF_ERROR(ScanShare(scan, collector.context(), [&] {
    return leader.helpers_->workers().contended() || collector.size() > leader.max_buffered_hits();
  }));
  return Finish(0, answer);
}

Status SearchExecutor::ScanShare(ParallelScan& scan, QueryContext& context,
                                 absl::FunctionRef<bool()> should_stop) {
  const auto claim = [&]() -> const FrontierEntry* {
    if (should_stop()) return nullptr;
    const size_t index = scan.next_index.fetch_add(1, std::memory_order_relaxed);
    return index < scan.blocks.size() ? &scan.blocks[index] : nullptr;
  };
  // A thread claims one block ahead, in order to prefetch it.
  for (const FrontierEntry* next = claim(); next != nullptr;) {
    const FrontierEntry& block = *std::exchange(next, claim());
    scan.ShareCutoff(context.candidate_set);
    if (block.bound > context.candidate_set.cutoff()) continue;
    next_sketches_ = PrefetchSketches(next);
    RETURN_IF_ERROR(Scan(block.segment, block.id, std::array{&context}));
  }
  scan.ShareCutoff(context.candidate_set);
  return OkStatus();
}

}  // namespace nearwell
