#include "core/collection/filter_cache.h"

#include <algorithm>

#include "core/collection/record_buffer.h"
#include "core/collection/segment_format.h"
#include "core/filter/evaluator.h"

namespace nearwell {
namespace {

// If at most 1 / kCopySelectivityDivisor of the items match, scanning a copy of the matches is
// faster than searching the full index.
constexpr size_t kCopySelectivityDivisor = 6;
// A copy takes about as long as this many searches without it.
constexpr size_t kMinQueryCountToCopy = 64;
// A batch of more queries than this amortizes the cost of indexing the copy.
constexpr size_t kIndexedCopyQueryThreshold = 2048;
// So few matches are found again as fast as they are looked up, and need no index.
constexpr size_t kSmallMatchCount = 64;
constexpr size_t kEntryOverheadBytes = 512;

// Returns `snapshot` with the matches of every segment listed, or null unless they are so few that
// they are all scored within `quota`.
StatusOr<std::shared_ptr<const Snapshot>> ListMatchesWithinQuota(const Snapshot& snapshot,
                                                                 const Predicate& predicate,
                                                                 uint32_t quota,
                                                                 const TaskContext& context) {
  ASSIGN_OR_RETURN(Selection matches, FindMatches(snapshot, predicate, context));
  const uint64_t match_count = CountItems(matches);
  if (match_count > quota) return nullptr;
  auto filtered = std::make_shared<Snapshot>(snapshot);
  uint64_t cost = 0;
  for (size_t i = 0; SegmentView& view : filtered->segments) {
    cost += uint64_t{matches[i].size()} * view.segment->GetRandomAccessCost();
    view.deleted.reset();
    view.live_slots =
        std::make_shared<const std::vector<uint32_t>>(std::move(matches[i++]).ToList());
  }
  return match_count <= kSmallMatchCount || cost <= snapshot.CountItems() ? filtered : nullptr;
}

// Returns whether a walk for the `k` nearest of `match_count` items, out of `item_count`, is faster
// than spending `match_cost` on each match. The unit is the time to scan one item.
bool IsWalkFaster(uint32_t k, size_t match_count, size_t item_count, uint32_t match_cost) {
  // The walk also visits the items that fail the filter and are nearer than the k-th match.
  constexpr double kCostPerNearerItem = 200;
  return kCostPerNearerItem * k * static_cast<double>(item_count) <
         Square(static_cast<double>(match_count)) * match_cost;
}

}  // namespace

StatusOr<std::shared_ptr<const Snapshot>> FilterCache::ApplyFilter(
    std::shared_ptr<const Snapshot> snapshot, const std::string& filter, FilterUsage usage,
    Warnings& warnings, const TaskContext& context, std::string_view field) {
  if (filter.empty()) return snapshot;
  ASSIGN_OR_RETURN(const Filter parsed, Filter::Parse(filter, field));
  ASSIGN_OR_RETURN(const Predicate predicate,
                   AttributeResolver(*snapshot, warnings, context).ResolveFilter(parsed));
  size_t total_item_bytes = 1;
  for (const SegmentView& view : snapshot->segments) total_item_bytes += view.segment->item_bytes;
  // A search holds the copies of all its segments at once, and a copy takes twice its item bytes.
  Plan plan{*snapshot,
            filter,
            predicate,
            usage,
            usage.query_count > kIndexedCopyQueryThreshold,
            kMinQueryCountToCopy,
            std::min(1.0 / kCopySelectivityDivisor, static_cast<double>(budget_bytes_) / 2 /
                                                        static_cast<double>(total_item_bytes))};
  if (usage.quota != kUnlimited) {
    ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> listed,
                     ListMatchesWithinQuota(*snapshot, predicate, usage.quota, context));
    if (listed) return listed;
    // The answer must not depend on the cache's history, and blocks must be visited best first.
    plan.usage.allows_slot_lists = false;
    plan.indexes_copies = true;
    plan.min_query_count_to_copy = 0;
  }
  auto filtered = std::make_shared<Snapshot>(*snapshot);
  for (SegmentView& view : filtered->segments) {
    ASSIGN_OR_RETURN(view, FilterSegment(view, plan, context));
  }
  return filtered;
}

StatusOr<SegmentView> FilterCache::FilterSegment(const SegmentView& view, const Plan& plan,
                                                 const TaskContext& context) {
  const Segment& segment = *view.segment;
  const uint32_t k = plan.usage.approximate_k;
  const bool may_walk = k > 0 && segment.fields[plan.snapshot.field].index->has_graph();
  const auto prefers_walk = [&](size_t match_count, uint32_t match_cost) {
    return may_walk && IsWalkFaster(k, match_count, segment.size, match_cost);
  };
  const auto allows_list = [&](size_t match_count) {
    return plan.usage.allows_slot_lists &&
           !prefers_walk(match_count, segment.GetRandomAccessCost());
  };
  const EntryKind exact_kind =
      plan.indexes_copies ? EntryKind::kIndexedMatches : EntryKind::kMatches;
  auto entry = std::make_shared<Entry>(view, may_walk ? EntryKind::kGraphMatches : exact_kind,
                                       plan.filter_text);
  const std::shared_ptr<Entry> cached = Lookup(entry->key);
  if (cached && cached->copy) return SegmentView{cached->copy, nullptr};
  SegmentView filtered = view;
  const bool is_hit = cached && (!cached->live_slots || allows_list(cached->live_slots->size()));
  if (is_hit) {
    filtered.deleted = cached->excluded;
    filtered.live_slots = cached->live_slots;
  } else {
    ASSIGN_OR_RETURN(SlotSet matches, FindMatches(view, plan.predicate, context));
    const bool is_list_allowed = allows_list(matches.size());
    filtered = RestrictView(view, std::move(matches), is_list_allowed);
  }

  const size_t query_count = (is_hit ? cached : entry)->query_count += plan.usage.query_count;
  const size_t match_count = filtered.live();
  if (query_count >= plan.min_query_count_to_copy && match_count > 0 &&
      !prefers_walk(match_count, 1) &&
      static_cast<double>(match_count) <= plan.max_copy_fraction * segment.size) {
    RecordBuffer buffer;
    RETURN_IF_ERROR(buffer.AddLive(filtered));
    const bool is_indexed = plan.indexes_copies && match_count > kSmallMatchCount;
    std::vector<FieldBuildOptions> fields;
    for (const FieldSegment& field : segment.fields) {
      // A graph takes too long to build, so the copy has only the index that goes with it.
      const IndexType* const index =
          field.index->has_graph() ? nullptr : FindIndexType(field.index->name());
      fields.push_back({plan.snapshot.spaces[fields.size()].get(), field.quantizer,
                        is_indexed ? index : &kScanIndex});
    }
    ASSIGN_OR_RETURN(entry->copy, BuildSegment({buffer.records(), segment.range, fields,
                                                segment.has_named_fields,
                                                /*indexes_attributes=*/false},
                                               PageWriter(page_cache_), page_cache_, context));
    Insert(entry, 0);
    return SegmentView{entry->copy, nullptr};
  }
  // An entry that held the bitmap of `view` would never become stale.
  if (!is_hit && match_count > kSmallMatchCount && match_count < view.live()) {
    entry->excluded = filtered.deleted;
    entry->live_slots = filtered.live_slots;
    Insert(entry, filtered.live_slots ? AsBytes(*filtered.live_slots).size() : segment.size / 8);
  }
  return filtered;
}

StatusOr<std::shared_ptr<const Segment>> FilterCache::GetOrBuildDerivedSegment(
    const std::shared_ptr<const Segment>& segment, std::string purpose,
    absl::FunctionRef<StatusOr<std::shared_ptr<const Segment>>(PageCache&)> build) {
  auto entry = std::make_shared<Entry>(SegmentView{segment, nullptr}, EntryKind::kDerived,
                                       std::move(purpose));
  if (const std::shared_ptr<Entry> cached = Lookup(entry->key)) return cached->copy;
  ASSIGN_OR_RETURN(entry->copy, build(page_cache_));
  Insert(entry, 0);
  return entry->copy;
}

FilterCache::Entry::Entry(const SegmentView& view, EntryKind kind, std::string name)
    : key(view.segment.get(), view.deleted.get(), view.updated_attributes.get(), kind,
          std::move(name)),
      segment(view.segment),
      deleted(view.deleted),
      updated_attributes(view.updated_attributes) {}

bool FilterCache::Entry::IsStale() const {
  return segment.expired() || (std::get<const Bitmap*>(key) != nullptr && deleted.expired()) ||
         (std::get<const UpdatedAttributes*>(key) != nullptr && updated_attributes.expired());
}

std::shared_ptr<FilterCache::Entry> FilterCache::Lookup(const Entry::Key& key) {
  const MutexLock lock(mutex_);
  const auto found = entries_.Find(key);
  if (found == entries_.end()) return nullptr;
  entries_.MarkMostRecent(found);
  return found->value;
}

void FilterCache::Insert(const std::shared_ptr<Entry>& entry, size_t bytes) {
  // A copy has already reserved its own pages, so the reservation excludes them.
  bytes += kEntryOverheadBytes + 3 * std::get<std::string>(entry->key).size();
  entry->reservation = page_cache_.Reserve(bytes);
  if (entry->copy) bytes += entry->copy->bytes;

  const MutexLock lock(mutex_);
  entries_.Insert(entry->key, entry, bytes);
  // Stale entries are swept, because a copy retains its segment's quantizer, which may be far
  // larger than the copy.
  if (++inserts_since_sweep_ * 16 >= entries_.size()) {
    inserts_since_sweep_ = 0;
    for (auto next = entries_.begin(); next != entries_.end();) {
      if (const auto iterator = next++; iterator->value->IsStale()) entries_.Erase(iterator);
    }
  }
  while (entries_.total_charge() > budget_bytes_ && entries_.size() > 1)
    entries_.Erase(entries_.begin());
}

}  // namespace nearwell
