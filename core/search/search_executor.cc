#include "core/search/search_executor.h"

#include <algorithm>

namespace nearwell {
namespace {

// The work units between checkpoints, which take about a millisecond.
constexpr size_t kWorkPerCheckpoint = size_t{1} << 18;

// The work units charged for expanding a node, in addition to the items that it examines.
constexpr size_t kWorkPerNode = 64;

// The length of a block's prefix to prefetch. A scorer reads it first, whatever it skips later.
constexpr size_t kPrefetchBytes = 1024;

// A query runs alone for this long, which is about twice the time that waking a helper takes.
constexpr std::chrono::microseconds kSerialDuration{80};

}  // namespace

bool SearchExecutor::SharesReads(const Snapshot& snapshot, uint32_t field) {
  const auto largest = std::ranges::max_element(snapshot.segments, {}, &SegmentView::live);
  return largest != snapshot.segments.end() && largest->segment->fields[field].size > 0 &&
         largest->segment->fields[field].index->shares_reads();
}

template <typename Visit>
Status SearchExecutor::DrainFrontier(QueryContext& context, Visit visit) {
  while (const std::optional<FrontierEntry> entry =
             frontier_.PopNext(context.candidate_set.cutoff())) {
    RETURN_IF_ERROR(entry->is_node() ? Expand(*entry, context) : visit(*entry));
  }
  return OkStatus();
}

StatusOr<size_t> SearchExecutor::Search(const Snapshot& snapshot, Objects queries,
                                        SearchParams params, std::span<Answer> answers,
                                        Checkpoint checkpoint) {
  if (!snapshot.space().is_prepared())
    return absl::InternalError("the statistics of the searched field have not been prepared");
  snapshot_ = &snapshot;
  checkpoint_ = &checkpoint;
  params_ = params;
  // No index has more centres than items, so a quota of twice the slot count is never exhausted.
  uint64_t slot_count = 0;
  for (const SegmentView& view : snapshot.segments) slot_count += view.segment->size;
  if (params.quota >= 2 * slot_count) params_.quota = kUnlimited;
  // Each query is prepared once for each quantizer.
  size_t count = 0;
  for (size_t bytes = 0; count < queries.size() && bytes < batch_bytes(); ++count) {
    bytes += queries[count].size();
  }
  queries = queries.first(count);
  ClearDeferredScans();
  sample_fraction_ = 1;
  PrepareSegments(queries);
  // Walks cannot share reads. Under a quota, block selection affects the answer, so a single query
  // uses the batch algorithm.
  const bool uses_graph = std::ranges::any_of(segments_, &SegmentState::uses_graph);
  has_slack_ = std::ranges::any_of(
      segments_, [](const SegmentState& state) { return state.stop_rule.slack < kInfinity; });
  shared_scan_ = (count > 1 || params_.quota != kUnlimited) && !uses_graph &&
                 SharesReads(snapshot, snapshot.field);
  collectors_.resize(std::max(collectors_.size(), shared_scan_ ? count : 1));
  if (shared_scan_) {
    deferred_scans_.resize(segments_.back().first_block +
                           snapshot.GetField(segments_.size() - 1).objects.blocks.size());
  }
  parallel_start_time_.reset();
  if (helpers_ != nullptr && count == 1 && params_.quota == kUnlimited && !uses_graph &&
      !has_slack_ && params_.after.empty())
    parallel_start_time_ = Clock::now() + kSerialDuration;
  return shared_scan_ ? SearchWithSharedScan(answers) : SearchIndividually(queries, answers);
}

size_t SearchExecutor::held_bytes() const {
  size_t buffered_count = 0;
  for (const Collector& collector : collectors_) buffered_count += collector.size();
  // Vector capacity grows by doubling.
  return 2 * (buffered_count * sizeof(Candidate) +
              (shared_scan_ ? deferred_scan_count_ * sizeof(DeferredScan) : 0));
}

void SearchExecutor::PrepareSegments(Objects queries) {
  queries_ = queries;
  for (BoundQuantizer& bound : quantizers_) bound.in_use = bound.is_bound = false;
  const uint64_t live_count = snapshot_->CountItems();
  segments_.clear();
  size_t blocks = 0;
  for (uint32_t segment = 0; segment < snapshot_->segments.size(); ++segment) {
    const FieldSegment& field = snapshot_->GetField(segment);
    SegmentState& state = segments_.emplace_back(nullptr, blocks);
    blocks += field.objects.blocks.size();
    if (!NeedsScorer(segment)) continue;
    PlanApproximation(segment, live_count);
    const auto quantizer = snapshot_->space().ApplyStatistics(field.quantizer);
    auto bound = std::ranges::find(quantizers_, quantizer, &BoundQuantizer::quantizer);
    if (bound == quantizers_.end())
      bound = quantizers_.insert(bound, {quantizer, quantizer->NewScorer(), snapshot_->field});
    bound->in_use = true;
    state.quantizer = &*bound;
    state.has_stale_statistics = field.statistics_id != quantizer->statistics_id();
  }
  // A fused search alternates between fields, so the scorers of the others are kept.
  std::erase_if(quantizers_, [&](const BoundQuantizer& bound) {
    return !bound.in_use &&
           (bound.field == snapshot_->field || bound.field >= snapshot_->spaces.size());
  });
}

Scorer& SearchExecutor::GetScorer(uint32_t segment) {
  BoundQuantizer& bound = *segments_[segment].quantizer;
  if (!std::exchange(bound.is_bound, true)) bound.scorer->Bind(queries_, params_.k);
  return *bound.scorer;
}

StatusOr<size_t> SearchExecutor::SearchIndividually(Objects queries, std::span<Answer> answers) {
  uint32_t query = 0;
  for (size_t buffered_count = 0; query < queries.size() && buffered_count < max_buffered_hits();
       buffered_count += answers[query++].hits.size()) {
    RETURN_IF_ERROR(SearchAlone(query, answers[query]));
  }
  return query;
}

Status SearchExecutor::SearchAlone(uint32_t query, Answer& answer) {
  Start(query, params_);
  RETURN_IF_ERROR(TraverseIndex(GetCollector(query).context(), {}));
  return Finish(query, answer);
}

void SearchExecutor::Start(uint32_t query, const SearchParams& params) {
  GetCollector(query).Start(*snapshot_, queries_[query], query, params);
  GetCollector(query).context().work_counter = centre_context_.work_counter = this;
  deferred_item_count_ = 0;
  frontier_.Clear();
  for (uint32_t segment = 0; segment < segments_.size(); ++segment) {
    SegmentState& state = segments_[segment];
    state.rank = 1;
    state.is_exact = false;
    state.seen.reset();
    state.excluded.reset();
    if (snapshot_->segments[segment].live() > 0 && snapshot_->GetField(segment).size > 0 &&
        segment >= GetCollector(query).first_item().segment) {
      frontier_.Add({std::numeric_limits<float>::lowest(), 0, segment,
                     state.uses_graph ? FrontierEntry::kGraphStart : FrontierEntry::kRoot});
    }
    if (state.stop_rule.slack < kInfinity) {
      GetCollector(query).IgnoreRadiusUntilFinish();
      GetCollector(query).SetUnvisitedBound(0);
    }
  }
  if (params_.held_out)
    GetPrivateExclusions(params_.held_out->segment).Insert(params_.held_out->slot);
}

Status SearchExecutor::TraverseIndex(QueryContext& context, ScanLimits limits) {
  // Visit order matters only for tightening the cutoff, or for making the best use of a quota.
  if (params_.k != kUnlimited || params_.quota != kUnlimited) {
    FrontierEntry current{};
    Status status = VisitBestFirst(context, limits, current);
    context.stats.examined -= deferred_item_count_;
    if (absl::IsOutOfRange(status)) {
      GetCollector(context.query)
          .SetUnvisitedBound(std::min<double>(current.bound, frontier_.GetMinBound()));
      return OkStatus();
    }
    RETURN_IF_ERROR(status);
  }
  return DrainFrontier(context, [&](FrontierEntry block) {
    const BlockEntry& entry = GetBlockEntry(block.segment, block.id);
    if (entry.first_slot + entry.count <= GetCollector(context.query).GetFirstSlot(block.segment))
      return OkStatus();
    if (shared_scan_) return DeferScan(block, context, /*is_early=*/false);
    next_sketches_ = PrefetchSketches(frontier_.PeekNext());
    RETURN_IF_ERROR(Scan(block.segment, block.id, std::array{&context}));
    return MaybeScanInParallel(context, /*best_first=*/false);
  });
}

Status SearchExecutor::VisitBestFirst(QueryContext& context, ScanLimits limits,
                                      FrontierEntry& current) {
  for (uint64_t scanned = 0; scanned < limits.eager_count ||
                             scanned + deferred_item_count_ < limits.early_count ||
                             params_.quota != kUnlimited || has_slack_;) {
    const std::optional<FrontierEntry> entry = frontier_.PopBest(context.candidate_set.cutoff());
    if (!entry) break;
    current = *entry;
    if ((has_slack_ || params_.trace != nullptr) && !segments_[current.segment].uses_graph) {
      ApplyStopRule(current, context.candidate_set.cutoff());
      if (current.bound > context.candidate_set.cutoff()) {
        frontier_.RemoveSegment(current.segment);
        continue;
      }
    }
    if (params_.trace != nullptr) {
      // What follows a walk is exact, whatever the slack.
      RETURN_IF_ERROR(FlushScorers(context));
      params_.trace->AddStep(segments_[current.segment].uses_graph ? 0 : current.priority,
                             context.candidate_set);
    }
    if (current.is_node()) {
      RETURN_IF_ERROR(Expand(current, context));
      continue;
    }
    // Unranked blocks have no useful order, so a batch defers them all.
    if (limits.eager_count != kUnlimited && current.priority == FrontierEntry::kUnranked)
      limits = {.eager_count = 0};
    const BlockEntry& block = GetBlockEntry(current.segment, current.id);
    // A filter may reject the whole region around the query, which must not use up the quota.
    if (snapshot_->segments[current.segment].deleted &&
        MakeBlock(current.segment, block, {}).ExcludesAll())
      continue;
    const uint32_t count = block.count;
    if (scanned < limits.eager_count || count > params_.quota - context.stats.examined) {
      next_sketches_ = PrefetchSketches(frontier_.PeekBest());
      RETURN_IF_ERROR(ScanWithinQuota(current, context));
      RETURN_IF_ERROR(MaybeScanInParallel(context, /*best_first=*/true));
      scanned += count;
    } else {
      // Reserve the block's quota until block selection is complete.
      RETURN_IF_ERROR(
          DeferScan(current, context, scanned + deferred_item_count_ < limits.early_count));
      context.stats.examined += count;
      deferred_item_count_ += count;
    }
  }
  return OkStatus();
}

const void* SearchExecutor::PrefetchSketches(const FrontierEntry* entry) const {
  if (entry == nullptr || entry->is_node()) return nullptr;
  const PageFile& file = *snapshot_->segments[entry->segment].segment->file;
  IoCounters ignored_io;
  PinnedSlice sketches;
  file.PinIfCached(GetBlockEntry(entry->segment, entry->id).extent, PageKind::kSketch, ignored_io,
                   sketches);
  Prefetch(sketches.bytes().substr(0, kPrefetchBytes));
  return sketches.bytes().data();
}

Status SearchExecutor::DeferScan(FrontierEntry block, const QueryContext& context, bool is_early) {
  std::vector<DeferredScan>& scans = GetDeferredScans(block.segment, block.id);
  if (scans.empty()) deferred_blocks_.emplace_back(block.segment, block.id);
  scans.push_back({context.query, is_early, block.bound});
  ++deferred_scan_count_;
  return OkStatus();
}

Status SearchExecutor::FlushScorers(QueryContext& context) {
  for (const BoundQuantizer& bound : quantizers_) {
    if (bound.is_bound) RETURN_IF_ERROR(bound.scorer->Finish(context));
  }
  return OkStatus();
}

Status SearchExecutor::Finish(uint32_t query, Answer& answer) {
  RETURN_IF_ERROR(FlushScorers(GetCollector(query).context()));
  return GetCollector(query).Finish(answer);
}

Status SearchExecutor::Expand(FrontierEntry node, QueryContext& context) {
  if (snapshot_->segments[node.segment].live_slots)
    return is_sampling() ? OkStatus() : ScoreListedSlots(node.segment, context);
  if (node.is_graph()) return TraverseGraph(node, context);
  const Index& index = *snapshot_->GetField(node.segment).index;
  Block all = MakeSegmentBlock(node.segment);
  all.begin = GetCollector(context.query).GetFirstSlot(node.segment);
  const uint32_t examined_before = context.stats.examined;
  ++context.stats.nodes;
  RETURN_IF_ERROR(
      index.Expand({node, params_, *snapshot_->segments[node.segment].segment->file, all,
                    GetScorer(node.segment), context, *this, frontier_, index_scratch_,
                    !all.has_stale_statistics || !index.stores_distances()}));
  return CountWork(kWorkPerNode + context.stats.examined - examined_before);
}

Status SearchExecutor::ScanWithinQuota(FrontierEntry block, QueryContext& context) {
  const uint32_t available_quota = params_.quota - context.stats.examined;
  if (available_quota > 0)
    RETURN_IF_ERROR(Scan(block.segment, block.id, std::array{&context}, 0, available_quota));
  return available_quota < GetBlockEntry(block.segment, block.id).count ? QuotaExhaustedError()
                                                                        : OkStatus();
}

Status SearchExecutor::ScanItem(uint32_t segment, uint32_t block, uint32_t position,
                                QueryContext& context) {
  if (context.stats.examined == params_.quota) return QuotaExhaustedError();
  return Scan(segment, block, std::array{&context}, position, position + 1);
}

Bitmap& SearchExecutor::GetSeenSlots(uint32_t segment) {
  std::optional<Bitmap>& seen = segments_[segment].seen;
  return seen ? *seen : seen.emplace(snapshot_->GetField(segment).size);
}

Block SearchExecutor::MakeBlock(uint32_t segment, const BlockEntry& entry,
                                std::string_view sketches) const {
  const FieldSegment& field = snapshot_->GetField(segment);
  const std::optional<Bitmap>& excluded = segments_[segment].excluded;
  Block block = field.objects.MakeBlock(
      entry, sketches, segment, excluded ? &*excluded : snapshot_->segments[segment].deleted.get());
  if (field.is_permuted()) block.item_slots = field.item_slots.data();
  block.has_stale_statistics = segments_[segment].has_stale_statistics;
  return block;
}

Status SearchExecutor::Scan(uint32_t segment, uint32_t block,
                            std::span<QueryContext* const> contexts, uint32_t begin, uint32_t end) {
  const BlockEntry& entry = GetBlockEntry(segment, block);
  const PageFile& file = *snapshot_->segments[segment].segment->file;
  ASSIGN_OR_RETURN(const PinnedSlice sketches,
                   file.Pin(entry.extent, PageKind::kSketch, contexts.front()->stats.io));
  Block scan_range = MakeBlock(segment, entry, sketches.bytes());
  // The first context has the lowest first slot.
  const uint32_t first_slot = GetCollector(contexts.front()->query).GetFirstSlot(segment);
  scan_range.next = std::exchange(next_sketches_, nullptr);
  scan_range.end = std::min(end, entry.count);
  scan_range.begin =
      std::clamp(std::max(first_slot, entry.first_slot) - entry.first_slot, begin, scan_range.end);
  if (is_sampling()) RestrictToSample(scan_range);
  for (QueryContext* context : contexts) {
    if (entry.extent.bytes > 0) context->stats.io.Touch(&file, entry.extent, PageKind::kSketch);
    context->allows_estimates = has_slack_ && AllowsEstimates(segment);
    ++context->stats.blocks;
    context->stats.examined += scan_range.end - scan_range.begin;
  }
  RETURN_IF_ERROR(GetScorer(segment).Scan(scan_range, contexts));
  for (const QueryContext* context : contexts)
    RETURN_IF_ERROR(GetCollector(context->query).CompactCandidates());
  return CountWork((scan_range.end - scan_range.begin + entry.extent.bytes / 256) *
                   contexts.size());
}

// Deleted items still serve as centres.
StatusOr<std::span<const Interval>> SearchExecutor::ComputeCentreBounds(uint32_t segment,
                                                                        uint32_t block,
                                                                        QueryContext& context) {
  const SegmentView& view = snapshot_->segments[segment];
  const BlockEntry& entry = GetBlockEntry(segment, block);
  if (entry.count > params_.quota - context.stats.examined) {
    return ScanWithinQuota({0, 0, segment, block}, context);
  }
  Scorer& scorer = GetScorer(segment);
  ASSIGN_OR_RETURN(const PinnedSlice sketches,
                   view.segment->file->Pin(entry.extent, PageKind::kSketch, context.stats.io));
  RETURN_IF_ERROR(scorer.Finish(context));
  centre_context_.query = context.query;
  centre_context_.stats = context.stats;
  const Block block_items = MakeBlock(segment, entry, sketches.bytes());
  Block centres = block_items;
  centres.excluded = nullptr;
  RETURN_IF_ERROR(scorer.MeasureAll(centres, centre_context_));
  context.stats = centre_context_.stats;
  context.stats.examined += entry.count;
  ++context.stats.blocks;

  centre_intervals_.resize(entry.count);
  for (const Candidate& centre : centre_context_.candidate_set.GetRemainingCandidates()) {
    centre_intervals_[centre.item.slot - entry.first_slot] = {std::max(centre.lower, 0.0),
                                                              centre.upper};
    if (!is_sampling() && !block_items.Excludes(centre.item.slot - entry.first_slot))
      context.candidate_set.Offer(centre);
  }

  return centre_intervals_;
}

Status SearchExecutor::CountWork(size_t units) {
  work_since_checkpoint_ += units;
  if (work_since_checkpoint_ < kWorkPerCheckpoint) return OkStatus();
  work_since_checkpoint_ = 0;
  return (*checkpoint_)();
}

}  // namespace nearwell
