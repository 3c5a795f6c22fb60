// Fagin's threshold algorithm.
//
// Each clause lists its nearest items, and their other distances are found by random access. An
// item that no list has reached is at least as far as each list's frontier, so the lists deepen
// until the weighted sum of the frontiers exceeds the k-th total. The text clauses go first: they
// are cheap, and what they leave of that total is a tight radius for a vector clause.
//
// Under a quota, the lists are searched with quotas that double. That sequence does not depend on
// the query's quota, which only ends it, so a larger quota never gives a worse answer.
#include "core/query/weighted_sum.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/search/hit_order.h"

namespace nearwell {
namespace {

uint32_t MultiplySaturating(uint32_t value, uint32_t factor) {
  return static_cast<uint32_t>(std::min<uint64_t>(uint64_t{value} * factor, kUnlimited));
}

class WeightedSumSearch {
 public:
  WeightedSumSearch(const Snapshot& snapshot, SearchParams params, bool includes_unrelated,
                    ClauseSearcher& searcher)
      : snapshot_(snapshot), params_(params), searcher_(searcher) {
    top_totals_.Reset(params.k);
    double min_unrelated_total = 0;
    for (size_t i = 0; i < searcher.clauses().size(); ++i) {
      const Clause& clause = searcher.clauses()[i];
      if (clause.weight == 0) continue;
      const Space& space = *snapshot.spaces[clause.field];
      const bool is_complete = std::ranges::all_of(snapshot.segments, [&](const SegmentView& view) {
        return view.segment->fields[clause.field].size == view.segment->size;
      });
      const bool is_text = space.disjoint_distance() < kInfinity;
      lists_.push_back({.clause = i,
                        .field = clause.field,
                        .weight = clause.weight,
                        .missing_distance = is_complete ? kInfinity : clause.missing_distance,
                        .max_radius = space.default_radius(),
                        .is_text = is_text,
                        .depth = GetFirstListDepth(params.k, is_text),
                        .frontier = clause.can_be_negative ? -kInfinity : 0});
      min_unrelated_total +=
          clause.weight * std::min(space.disjoint_distance(), lists_.back().missing_distance);
    }
    if (includes_unrelated && min_unrelated_total <= params.radius) {
      for (List& list : lists_) list.max_radius = kInfinity;
    }
  }

  StatusOr<Answer> Run() && {
    std::vector<size_t> order(std::from_range, std::views::iota(0UZ, lists_.size()));
    std::ranges::stable_partition(order, [&](size_t list) { return lists_[list].is_text; });
    if (params_.k == kUnlimited) lists_[order.back()].depth = kUnlimited;
    Answer answer;
    for (size_t step = 0; IsOpen(GetUnseenBound()); ++step) {
      const size_t list = order[step % order.size()];
      if (!IsOpen(GetUnseenBound(list))) continue;
      const Status status = Deepen(list);
      if (absl::IsOutOfRange(status)) {
        answer.certain_radius = GetUnseenBound();
        break;
      }
      RETURN_IF_ERROR(status);
    }
    std::erase_if(hits_, [&](const Hit& hit) { return hit.distance > GetCutoff(); });
    RETURN_IF_ERROR(SortAndTruncateHits(snapshot_, hits_, params_.k, answer.stats.io));
    if (answer.certain_radius) {
      answer.certain_radius =
          std::min(*answer.certain_radius,
                   hits_.size() == params_.k ? hits_.back().distance : params_.radius);
    }
    answer.hits = std::move(hits_);
    return answer;
  }

 private:
  // The nearest items of a clause with a positive weight.
  struct List {
    size_t clause;
    uint32_t field;
    double weight;
    double missing_distance;  // Infinite if no item that lacks the field can be a hit.
    double max_radius;
    bool is_text;
    uint32_t depth;
    uint32_t quota = 32;
    double frontier = 0;        // No unseen item that has the field is nearer than this.
    bool is_exhausted = false;  // Whether every hit that the list could supply has been seen.
  };

  double GetCutoff() const {
    return params_.k == kUnlimited ? params_.radius : std::min(params_.radius, top_totals_.kth());
  }
  bool IsOpen(double bound) const { return bound <= GetCutoff() && bound < kInfinity; }

  // Bounds and totals are summed alike, and rounding is monotonic, so bounds need no margin.
  double Sum(std::span<const double> distances) const {
    double total = 0;
    for (size_t i = 0; i < lists_.size(); ++i) total += lists_[i].weight * distances[i];
    return total;
  }

  // Returns a lower bound on each distance of an unseen item that has the field of `list`.
  std::vector<double> GetUnseenDistances(size_t list) const {
    std::vector<double> distances;
    for (const List& other : lists_)
      distances.push_back(std::min(other.frontier, other.missing_distance));
    distances[list] = lists_[list].frontier;
    return distances;
  }

  // These return a lower bound on the total of any unseen hit that `list`, or any list, can supply.
  double GetUnseenBound(size_t list) const {
    return lists_[list].is_exhausted ? kInfinity : Sum(GetUnseenDistances(list));
  }
  double GetUnseenBound() const {
    double bound = kInfinity;
    for (size_t list = 0; list < lists_.size(); ++list)
      bound = std::min(bound, GetUnseenBound(list));
    return bound;
  }

  // Returns a distance under `list` beyond which an item with the other `distances` is no hit.
  double GetRadius(size_t list, std::span<const double> distances) const {
    const double cutoff = GetCutoff();
    if (cutoff == kInfinity) return kInfinity;
    constexpr double kMargin = 1e-12;
    double remainder = cutoff + kMargin * std::abs(cutoff);
    for (size_t i = 0; i < lists_.size(); ++i) {
      const double term = i == list ? 0 : lists_[i].weight * distances[i];
      remainder += kMargin * std::abs(term) - term;
    }
    return std::max(distances[list], remainder / lists_[list].weight);
  }

  uint32_t GetRemainingQuota() const { return params_.quota - searcher_.SumStats().examined; }

  // Returns QuotaExhaustedError(), and leaves the frontier, if the quota does not cover the step.
  Status Deepen(size_t index) {
    List& list = lists_[index];
    SearchParams params = {
        .k = list.depth,
        .radius = std::min(list.max_radius, GetRadius(index, GetUnseenDistances(index))),
        .ranking = params_.ranking};
    const bool has_quota = params_.quota != kUnlimited;
    if (has_quota) params.quota = std::min(list.quota, GetRemainingQuota());
    if (params.quota == 0) return QuotaExhaustedError();
    ASSIGN_OR_RETURN(Answer answer, searcher_.Search(snapshot_, list.clause, params));
    if (answer.certain_radius && params.quota < list.quota) return QuotaExhaustedError();

    const bool is_full = answer.hits.size() == list.depth;
    const double last_distance = is_full ? answer.hits.back().distance : 0;
    std::erase_if(answer.hits, [&](const Hit& hit) {
      return !seen_items_.emplace(hit.item.segment, hit.item.slot).second;
    });
    std::span<const Hit> unseen = answer.hits;
    const size_t affordable_count =
        has_quota && lists_.size() > 1 ? GetRemainingQuota() / (lists_.size() - 1) : SIZE_MAX;
    const bool is_affordable = unseen.size() <= affordable_count;
    unseen = unseen.first(std::min(unseen.size(), affordable_count));
    // The totals of the nearest items give a cutoff that prunes the others.
    const size_t first_count =
        GetCutoff() < kInfinity ? 0 : std::min(unseen.size(), 2 * size_t{params_.k});
    RETURN_IF_ERROR(ComputeTotals(index, unseen.first(first_count)));
    RETURN_IF_ERROR(ComputeTotals(index, unseen.subspan(first_count)));
    if (!is_affordable) return QuotaExhaustedError();

    if (answer.certain_radius) {
      list.frontier = std::max(list.frontier, *answer.certain_radius);
      list.quota = MultiplySaturating(list.quota, 2);
    } else if (is_full) {
      list.frontier = last_distance;
      list.depth = MultiplySaturating(list.depth, 4);
    } else {
      list.frontier = std::nextafter(params.radius, kInfinity);
      list.is_exhausted = true;
    }
    return OkStatus();
  }

  // Adds those of `unseen`, which are hits of `source`, whose totals are within the cutoff.
  Status ComputeTotals(size_t source, std::span<const Hit> unseen) {
    const size_t width = lists_.size();
    const std::vector<double> unseen_distances = GetUnseenDistances(source);
    // Each item has a row of lower bounds, which become its distances one list at a time.
    std::vector<double> table;
    for (const Hit& hit : unseen) {
      table.append_range(unseen_distances);
      table[table.size() - width + source] = hit.distance;
    }
    const auto get_row = [&](size_t i) { return std::span(table).subspan(i * width, width); };
    for (size_t list = 0; list < width; ++list) {
      if (list == source) continue;
      std::vector<size_t> rows;
      std::vector<ItemRef> items;
      double radius = -kInfinity;
      for (size_t i = 0; i < unseen.size(); ++i) {
        const ItemRef item = unseen[i].item;
        if (!IsOpen(Sum(get_row(i)))) continue;
        if (snapshot_.GetSegment(item).fields[lists_[list].field].Contains(item.slot)) {
          rows.push_back(i);
          items.push_back(item);
          radius = std::max(radius, GetRadius(list, get_row(i)));
        } else {
          get_row(i)[list] = lists_[list].missing_distance;
        }
      }
      ASSIGN_OR_RETURN(const std::vector<double> distances,
                       searcher_.ComputeDistances(snapshot_, lists_[list].clause, items, radius));
      for (size_t i = 0; i < rows.size(); ++i) get_row(rows[i])[list] = distances[i];
    }
    for (size_t i = 0; i < unseen.size(); ++i) {
      const double total = Sum(get_row(i));
      if (!IsOpen(total)) continue;
      hits_.push_back({total, unseen[i].item});
      if (params_.k != kUnlimited) top_totals_.Add(total);
    }
    return OkStatus();
  }

  const Snapshot& snapshot_;
  SearchParams params_;
  ClauseSearcher& searcher_;
  std::vector<List> lists_;
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> seen_items_;
  std::vector<Hit> hits_;
  TopKThreshold top_totals_;
};

}  // namespace

uint32_t GetFirstListDepth(uint32_t k, bool is_text) {
  constexpr uint32_t kMinDepth = 16;
  return MultiplySaturating(k == kUnlimited ? kMinDepth : std::max(k, kMinDepth), is_text ? 8 : 3);
}

StatusOr<Answer> SearchWeightedSum(const Snapshot& snapshot, SearchParams params,
                                   bool includes_unrelated, ClauseSearcher& searcher) {
  return WeightedSumSearch(snapshot, params, includes_unrelated, searcher).Run();
}

}  // namespace nearwell
