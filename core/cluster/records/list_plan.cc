#include "core/cluster/records/list_plan.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"

namespace nearwell {
namespace {

// Estimates the time of a plan for one query, in nanoseconds. Fields count as independent.
class ListCostModel {
 public:
  using Choice = std::vector<size_t>;  // An index into each clause's depths.

  ListCostModel(const RecordIndex& index, const RecordQueries& queries,
                std::span<const uint32_t> positions, const RecordSample& sample, double radius)
      : row_count_(static_cast<double>(index.nodes.size())),
        group_size_(sample.mean_group_size),
        radius_(radius) {
    for (size_t i = 0; const Clause& clause : index.clauses()) {
      const FieldValues& field = index.fields[i];
      const bool is_present = queries.fields[i].ids[positions.front()] != kMissingValue;
      const auto distinct_count = CountDistinctValues(queries.fields[i], positions);
      clauses_.push_back(
          {clause,
           is_present ? sample.depths[i] : std::vector{ListDepth{clause.missing_distance, 0, 0}},
           is_present ? static_cast<double>(field.rows[kMissingValue].size()) / row_count_ : 1,
           static_cast<double>(field.refs.size()),
           static_cast<double>(distinct_count) / static_cast<double>(positions.size()),
           60 + field.mean_object_bytes / 8});
      ++i;
    }
  }

  // Starts from the best choice in which all lists have equal shares, and then changes one clause
  // at a time.
  std::vector<ListDepth> Optimize() const {
    Choice best(clauses_.size());
    double best_cost = EstimateCost(best);
    const auto try_choice = [&](const Choice& choice) {
      const double cost = EstimateCost(choice);
      if (cost >= best_cost) return false;
      best = choice;
      best_cost = cost;
      return true;
    };
    for (int exponent = 0; exponent <= 40; ++exponent) {
      Choice choice;
      for (const ClauseModel& clause : clauses_) {
        const auto end = std::ranges::upper_bound(clause.depths, std::exp2(-exponent / 2.0), {},
                                                  &ListDepth::row_share);
        choice.push_back(end - clause.depths.begin() - 1);
      }
      try_choice(choice);
    }
    for (bool is_improved = true; std::exchange(is_improved, false);) {
      for (size_t i = 0; i < clauses_.size(); ++i) {
        Choice choice = best;
        for (choice[i] = 0; choice[i] < clauses_[i].depths.size(); ++choice[i])
          is_improved |= try_choice(choice);
      }
    }
    std::vector<ListDepth> depths;
    for (const auto& [clause, depth] : std::views::zip(clauses_, best))
      depths.push_back(clause.depths[depth]);
    return depths;
  }

 private:
  struct ClauseModel {
    const Clause& settings;
    std::vector<ListDepth> depths;
    double missing_share;
    double value_count;
    double searches_per_query;
    double distance_cost;  // That of one value in a scan.
  };

  double EstimateCost(const Choice& choice) const {
    constexpr double kSearchCost = 3000;
    constexpr double kEntryCost = 6;
    constexpr double kTermCost = 1.5;
    constexpr double kRandomAccessCost = 300;
    double cost = 0;
    double verification_cost = 0;
    std::vector<ListBounds> lists;
    for (const auto& [clause, level] : std::views::zip(clauses_, choice)) {
      const auto [frontier, row_share, value_share] = clause.depths[level];
      // An index examines many more values than it returns.
      const double examined_share = std::min(0.002 + 3 * std::sqrt(value_share), 1.0);
      if (level > 0) {
        cost += clause.searches_per_query *
                    (kSearchCost + examined_share * clause.value_count * clause.distance_cost) +
                kEntryCost * value_share * clause.value_count;
      }
      verification_cost +=
          (1 - row_share) * (1 - clause.missing_share) * (kRandomAccessCost + clause.distance_cost);
      const auto& [field, object, weight, missing_distance, can_be_negative] = clause.settings;
      const bool lists_missing = clause.missing_share > 0 && missing_distance < frontier;
      lists.push_back({weight * clause.depths.front().frontier, weight * frontier,
                       row_count_ * (row_share + (lists_missing ? clause.missing_share : 0))});
    }
    const std::optional<FieldMask> essential = ChooseEssentialLists(lists, radius_);
    const double visited_count =
        std::min(group_size_, essential ? CountListedRows(lists, *essential) : kInfinity);
    return cost + visited_count * kTermCost * static_cast<double>(lists.size() + 1) +
           group_size_ * EstimatePassingShare(choice) * verification_cost;
  }

  // Returns the share of the rows whose lower bound is within the radius, by convolving the
  // clauses' histograms.
  double EstimatePassingShare(const Choice& choice) const {
    constexpr size_t kBinCount = 128;
    // An unbounded clause counts from its nearest sampled distance.
    const auto get_origin = [](const ClauseModel& clause) {
      return clause.depths[clause.depths.front().frontier > -kInfinity ? 0 : 1].frontier;
    };
    double range = radius_;
    for (const auto& [clause, level] : std::views::zip(clauses_, choice)) {
      if (clause.depths[level].frontier == -kInfinity) return 1;
      range -= clause.settings.weight * get_origin(clause);
    }
    if (!std::isfinite(range)) return 1;
    const double bins_per_unit = (kBinCount - 1) / std::max(range, 1e-300);
    std::array<double, kBinCount> shares = {range < 0 ? 0.0 : 1.0};
    for (const auto& [clause, level] : std::views::zip(clauses_, choice)) {
      const std::array<double, kBinCount> previous = std::exchange(shares, {});
      const auto add_term = [&](double distance, double share) {
        const double term = clause.settings.weight * std::max(distance - get_origin(clause), 0.0);
        const auto shift =
            static_cast<size_t>(std::min<double>(term * bins_per_unit + 0.5, kBinCount));
        for (size_t bin = shift; bin < kBinCount; ++bin)
          shares[bin] += share * previous[bin - shift];
      };
      add_term(clause.settings.missing_distance, clause.missing_share);
      for (size_t i = 0; i <= level; ++i) {
        const double end_share = i == level ? 1 : clause.depths[i + 1].row_share;
        add_term(clause.depths[i].frontier,
                 (end_share - clause.depths[i].row_share) * (1 - clause.missing_share));
      }
    }
    return std::ranges::fold_left(shares, 0.0, std::plus());
  }

  std::vector<ClauseModel> clauses_;
  double row_count_;
  double group_size_;
  double radius_;
};

}  // namespace

std::optional<FieldMask> ChooseEssentialLists(std::span<const ListBounds> lists, double radius) {
  // Bounds are summed in the same order as distances, so they need no margin.
  const auto covers_hits = [&](FieldMask essential) {
    double bound = 0;
    for (size_t i = 0; i < lists.size(); ++i)
      bound += (essential >> i & 1) != 0 ? lists[i].frontier : lists[i].nearest;
    return bound > radius;
  };
  FieldMask essential = (FieldMask{1} << lists.size()) - 1;
  if (!covers_hits(essential)) return std::nullopt;
  std::array<size_t, limits::kClauses> storage{};
  const std::span<size_t> order = std::span(storage).first(lists.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, std::greater<>(), [&](size_t i) { return lists[i].row_count; });
  for (const size_t i : order) {
    if (const FieldMask others = essential & ~(FieldMask{1} << i); covers_hits(others))
      essential = others;
  }
  return essential;
}

ListPlan ListPlan::Create(const RecordIndex& index, const RecordQueries& queries,
                          std::span<const uint32_t> positions, const RecordSample& sample,
                          double radius) {
  return {ListCostModel(index, queries, positions, sample, radius).Optimize()};
}

size_t CountDistinctValues(const DistinctValues& field, std::span<const uint32_t> positions) {
  Bitmap ids(field.first_nodes.size());
  for (const uint32_t position : positions) ids.Insert(field.ids[position]);
  return ids.count();
}

}  // namespace nearwell
