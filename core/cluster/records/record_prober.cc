#include "core/cluster/records/record_prober.h"

#include <algorithm>

#include "base/limits.h"
#include "core/query/clause_searcher.h"
#include "core/search/hit_order.h"

namespace nearwell {

RecordProber::RecordProber(const RecordIndex& index, const RecordQueries& queries,
                           std::span<const ValueLists> lists, SearchParams params,
                           bool finds_later_rows)
    : index_(index),
      queries_(queries),
      lists_(lists),
      params_(params),
      finds_later_rows_(finds_later_rows),
      completed_ids_(lists.size()) {
  for (const auto& [field, list, clause] : std::views::zip(index.fields, lists, index.clauses())) {
    tables_.emplace_back(field.refs.size(), list.frontier())[kMissingValue] =
        clause.weight * clause.missing_distance;
  }
}

StatusOr<std::vector<Hit>> RecordProber::Probe(uint32_t query,
                                               SearchExecutor::Checkpoint checkpoint) {
  if (finds_later_rows_) return FindHits(query, params_.k, checkpoint);
  if (!queries_.are_indexed) return FindOrReuseHits(query, params_.k, checkpoint);
  // A missing field would put the query at some distance from its own row.
  const ItemRef own_item = index_.items.ToItemRef(queries_.nodes[query]);
  ASSIGN_OR_RETURN(std::vector<Hit> hits,
                   FindOrReuseHits(query, std::max(params_.k, params_.k + 1), checkpoint));
  std::erase_if(hits, [&](const Hit& hit) { return hit.item == own_item; });
  if (params_.radius >= 0) hits.push_back({0, own_item});
  IoCounters io;
  RETURN_IF_ERROR(SortAndTruncateHits(index_.items.snapshot(), hits, params_.k, io));
  return hits;
}

StatusOr<std::vector<Hit>> RecordProber::FindOrReuseHits(uint32_t query, uint32_t max_count,
                                                         SearchExecutor::Checkpoint checkpoint) {
  constexpr size_t kMinCandidateCount = 128;
  constexpr size_t kMaxReusableHitCount = size_t{1} << 18;
  constexpr size_t kEntryOverheadInHits = 8;
  std::vector<ValueId> key(
      std::from_range, queries_.fields | std::views::transform([&](const DistinctValues& field) {
                         return field.ids[query];
                       }));
  key.push_back(queries_.groups[query]);
  if (const auto found = reusable_hits_.find(key); found != reusable_hits_.end())
    return found->second;
  ASSIGN_OR_RETURN(std::vector<Hit> hits, FindHits(query, max_count, checkpoint));
  if (candidates_.size() < kMinCandidateCount) return hits;
  if (reusable_hit_count_ > kMaxReusableHitCount) {
    reusable_hits_.clear();
    reusable_hit_count_ = 0;
  }
  reusable_hit_count_ += kEntryOverheadInHits + hits.size();
  reusable_hits_.emplace(std::move(key), hits);
  return hits;
}

bool RecordProber::SharesField(uint32_t query, uint32_t row) const {
  for (size_t clause = 0; const ValueId id : index_.GetRow(row)) {
    if (id != kMissingValue && queries_.fields[clause].ids[query] != kMissingValue &&
        tables_[clause][id] < index_.fields[clause].unrelated_term)
      return true;
    ++clause;
  }
  return false;
}

StatusOr<std::vector<Hit>> RecordProber::FindHits(uint32_t query, uint32_t max_count,
                                                  SearchExecutor::Checkpoint checkpoint) {
  const auto get_list = [&](size_t clause) -> const ValueLists::List& {
    return lists_[clause].Get(queries_.fields[clause].ids[query]);
  };
  for (size_t clause = 0; clause < tables_.size(); ++clause) {
    for (const ValueLists::Entry& entry : get_list(clause).entries)
      tables_[clause][entry.id] = entry.term;
  }
  FindCandidates(query);
  for (size_t clause = 0; clause < tables_.size(); ++clause)
    RETURN_IF_ERROR(CompleteTerms(query, clause, checkpoint));

  std::vector<Hit> hits;
  for (const uint32_t row : candidates_) {
    if (SharesField(query, row))
      hits.push_back({SumTerms(row), index_.items.ToItemRef(index_.nodes[row])});
  }

  for (size_t clause = 0; clause < tables_.size(); ++clause) {
    std::vector<double>& table = tables_[clause];
    const double missing_term = table[kMissingValue];
    const double frontier = lists_[clause].frontier();
    for (const ValueLists::Entry& entry : get_list(clause).entries) table[entry.id] = frontier;
    for (const ValueId id : completed_ids_[clause]) table[id] = frontier;
    table[kMissingValue] = missing_term;
  }
  IoCounters io;
  RETURN_IF_ERROR(SortAndTruncateHits(index_.items.snapshot(), hits, max_count, io));
  hits.shrink_to_fit();
  return hits;
}

void RecordProber::FilterRows(std::span<const uint32_t> rows) {
  constexpr size_t kPrefetchDistance = 24;
  std::array<const double*, limits::kClauses> tables{};
  for (size_t clause = 0; clause < tables_.size(); ++clause)
    tables[clause] = tables_[clause].data();
  const ValueId* const ids = index_.value_ids.data();
  const double radius = params_.radius;
  const auto filter = [&] [[gnu::always_inline]] (size_t width) {
    for (size_t i = 0; i < rows.size(); ++i) {
      __builtin_prefetch(ids + rows[std::min(i + kPrefetchDistance, rows.size() - 1)] * width);
      double total = 0;
      for (size_t clause = 0; clause < width; ++clause)
        total += tables[clause][ids[rows[i] * width + clause]];
      if (total <= radius) [[unlikely]]
        candidates_.push_back(rows[i]);
    }
  };
  // A constant width unrolls the inner loop.
  switch (tables_.size()) {
    case 2:
      return filter(2);
    case 3:
      return filter(3);
    case 4:
      return filter(4);
    case 5:
      return filter(5);
    default:
      return filter(tables_.size());
  }
}

// A row that an earlier list has supplied needs no second visit, so each list is searched as if the
// earlier ones were at their frontiers. That spares the far end of the longest.
void RecordProber::ListRows(std::span<const ValueLists::List* const> lists,
                            std::span<const ListBounds> bounds, FieldMask essential) {
  absl::InlinedVector<double, 8> terms;
  absl::InlinedVector<size_t, 8> order;
  for (size_t clause = 0; clause < lists.size(); ++clause) {
    terms.push_back(bounds[clause].nearest);
    if ((essential >> clause & 1) != 0) order.push_back(clause);
  }
  std::ranges::sort(order, {}, [&](size_t clause) { return bounds[clause].row_count; });
  postings_.clear();
  for (const size_t clause : order) {
    for (const ValueLists::Entry& entry : lists[clause]->entries) {
      terms[clause] = entry.term;
      if (std::ranges::fold_left(terms, 0.0, std::plus()) <= params_.radius)
        __builtin_prefetch(postings_.emplace_back(index_.fields[clause].rows[entry.id]).data());
    }
    terms[clause] = bounds[clause].frontier;
  }
  // The copies come last, so that the cache misses of all postings overlap.
  listed_rows_.clear();
  for (const std::span<const uint32_t> rows : postings_) listed_rows_.append_range(rows);
}

void RecordProber::FindCandidates(uint32_t query) {
  candidates_.clear();
  absl::InlinedVector<const ValueLists::List*, 8> lists;
  absl::InlinedVector<ListBounds, 8> bounds;
  for (const auto& [clause_lists, field] : std::views::zip(lists_, queries_.fields))
    bounds.push_back(lists.emplace_back(&clause_lists.Get(field.ids[query]))->bounds);
  const std::optional<FieldMask> essential = ChooseEssentialLists(bounds, params_.radius);
  const ValueId group = queries_.groups[query];
  if (!essential ||
      CountListedRows(bounds, *essential) >= static_cast<double>(index_.group_rows[group].size())) {
    FilterRows(index_.group_rows[group]);
  } else {
    ListRows(lists, bounds, *essential);
    FilterRows(listed_rows_);
    std::ranges::sort(candidates_);
    candidates_.erase(std::ranges::unique(candidates_).begin(), candidates_.end());
  }
  std::erase_if(candidates_, [&](uint32_t row) {
    return index_.groups[row] != group ||
           (finds_later_rows_ && index_.nodes[row] <= queries_.nodes[query]);
  });
}

Status RecordProber::CompleteTerms(uint32_t query, size_t clause,
                                   SearchExecutor::Checkpoint checkpoint) {
  std::vector<double>& table = tables_[clause];
  std::vector<ValueId>& ids = completed_ids_[clause];
  ids.clear();
  if (queries_.fields[clause].ids[query] == kMissingValue) return OkStatus();
  for (const uint32_t row : candidates_) {
    const ValueId id = index_.GetRow(row)[clause];
    if (id != kMissingValue && table[id] == lists_[clause].frontier()) ids.push_back(id);
  }
  if (ids.empty()) return OkStatus();
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());

  const FieldValues& field = index_.fields[clause];
  std::vector<ItemRef> items;
  items.reserve(ids.size());
  for (const ValueId id : ids) items.push_back(field.refs[id]);
  const Clause& settings = queries_.items.comparison()->clauses[clause];
  const ItemRef item = queries_.items.ToItemRef(queries_.nodes[query]);
  IoCounters io;
  ASSIGN_OR_RETURN(
      const PinnedSlice object,
      queries_.items.snapshot().GetSegment(item).fields[settings.field].ReadObject(item.slot, io));
  const Clause searched = {field.items.snapshot().field, ObjectBytes::Borrow(object.bytes())};
  ASSIGN_OR_RETURN(const std::vector<double> distances,
                   ClauseSearcher({&searched, 1}, executor_, checkpoint)
                       .ComputeDistances(field.items.snapshot(), 0, items, kInfinity));
  for (const auto [id, distance] : std::views::zip(ids, distances))
    table[id] = settings.weight * distance;
  std::erase_if(candidates_, [&](uint32_t row) { return SumTerms(row) > params_.radius; });
  return OkStatus();
}

}  // namespace nearwell
