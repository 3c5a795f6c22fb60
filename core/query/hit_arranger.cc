#include "core/query/hit_arranger.h"

#include <ranges>
#include <set>

#include "core/filter/evaluator.h"

namespace nearwell {

StatusOr<HitArranger> HitArranger::Create(const SearchOptions& options, SearchParams params,
                                          AttributeResolver& resolver) {
  HitArranger arranger(params, options.group_size);
  if (!options.group_by.empty()) {
    ASSIGN_OR_RETURN(AttributePath path, resolver.ResolvePath(options.group_by, "group_by"));
    // No two items share an id.
    if (!path.empty()) arranger.group_by_ = std::move(path);
  }
  if (!options.tie_break.empty()) {
    ASSIGN_OR_RETURN(arranger.tie_break_,
                     Ordering::Resolve(options.tie_break, "tie_break", resolver));
  }
  return arranger;
}

SearchParams HitArranger::GetSearchParams(uint64_t hit_count) const {
  // One further hit shows whether the last distance is tied.
  const uint64_t k = (group_by_ ? 3 * hit_count : hit_count) + (tie_break_ ? 1 : 0);
  SearchParams params = params_;
  params.k = static_cast<uint32_t>(std::min<uint64_t>(k, kUnlimited));
  return params;
}

Status HitArranger::Arrange(const Snapshot& snapshot, SearchFunction search,
                            const TaskContext& context, Answer& answer) const {
  std::vector<Hit> hits = std::exchange(answer.hits, {});
  SearchParams params = GetFirstSearchParams();
  GroupSizes group_sizes;
  for (Snapshot undecided = snapshot;;) {
    const bool is_exhaustive =
        params.k == kUnlimited ? params.radius == params_.radius : hits.size() < params.k;
    const double last_distance = hits.empty() ? 0 : hits.back().distance;
    // The search may have cut the last run of ties, by id, so that run is left to the next one.
    if (tie_break_ && hits.size() == params.k)
      std::erase_if(hits, [&](const Hit& hit) { return hit.distance == last_distance; });
    RETURN_IF_ERROR(BreakTies(snapshot, hits));
    RETURN_IF_ERROR(AcceptHits(snapshot, hits, group_sizes, answer.hits));
    if (is_exhaustive || answer.hits.size() == params_.k) return OkStatus();

    // Without grouping, the rest of the hits are in that run.
    params = tie_break_ && params.k != kUnlimited && (hits.empty() || !group_by_)
                 ? SearchParams{.radius = last_distance}
                 : GetSearchParams(params_.k);
    ASSIGN_OR_RETURN(undecided,
                     ExcludeDecidedItems(std::move(undecided), group_sizes, answer.hits, context));
    ASSIGN_OR_RETURN(Answer next_answer, search(undecided, params));
    hits = std::move(next_answer.hits);
    answer.stats.Merge(next_answer.stats);
  }
}

Status HitArranger::BreakTies(const Snapshot& snapshot, std::span<Hit> hits) const {
  if (!tie_break_) return OkStatus();
  const auto is_tied = [](const Hit& a, const Hit& b) { return a.distance == b.distance; };
  IoCounters io;
  std::vector<std::pair<std::string, ItemRef>> keyed_items;
  for (const std::span<Hit> tied : hits | std::views::chunk_by(is_tied)) {
    if (tied.size() == 1) continue;
    keyed_items.resize(tied.size());
    for (size_t i = 0; i < tied.size(); ++i) {
      ASSIGN_OR_RETURN(const PinnedItem item, snapshot.ReadItem(tied[i].item, kNoFields, io));
      tie_break_->ComputeSortKey(item.view(), keyed_items[i].first);
      keyed_items[i].second = tied[i].item;
    }
    // The hits are already in order of id.
    std::ranges::stable_sort(keyed_items, [&](const auto& a, const auto& b) {
      return std::is_lt(tie_break_->Compare(a.first, b.first));
    });
    for (size_t i = 0; i < tied.size(); ++i) tied[i].item = keyed_items[i].second;
  }
  return OkStatus();
}

Status HitArranger::AcceptHits(const Snapshot& snapshot, std::span<const Hit> hits,
                               GroupSizes& group_sizes, std::vector<Hit>& accepted) const {
  IoCounters io;
  std::string scratch;
  for (const Hit& hit : hits) {
    if (accepted.size() == params_.k) break;
    std::set<std::string> groups;
    if (group_by_) {
      ASSIGN_OR_RETURN(const PinnedSlice attributes, snapshot.ReadAttributes(hit.item, io));
      ForEachKey(attributes.bytes(), *group_by_, scratch, [&](std::string_view key) {
        if (IsScalar(GetType(key))) groups.emplace(GetSortKey(key));
      });
    }
    const auto is_full = [&](const std::string& group) {
      return group_sizes[group] == group_size_;
    };
    if (std::ranges::any_of(groups, is_full)) continue;
    for (const std::string& group : groups) ++group_sizes[group];
    accepted.push_back(hit);
  }
  return OkStatus();
}

StatusOr<Snapshot> HitArranger::ExcludeDecidedItems(Snapshot snapshot,
                                                    const GroupSizes& group_sizes,
                                                    std::span<const Hit> accepted,
                                                    const TaskContext& context) const {
  std::vector<KeyRange> full_groups;
  for (const auto& [group, size] : group_sizes) {
    if (size == group_size_) full_groups.push_back(KeyRange::ForSortKey(group));
  }
  const Predicate has_room = Predicate::Negate(
      Predicate::CreateLeaf(group_by_.value_or(AttributePath()), std::move(full_groups)));
  const Selection accepted_items = ToSelection(
      snapshot, accepted | std::views::transform(&Hit::item) | std::ranges::to<std::vector>());
  for (size_t segment = 0; SegmentView& view : snapshot.segments) {
    ASSIGN_OR_RETURN(SlotSet slots, FindMatches(view, has_room, context));
    slots.Subtract(accepted_items[segment++]);
    view = RestrictView(view, std::move(slots), /*allows_list=*/true);
  }
  return snapshot;
}

}  // namespace nearwell
