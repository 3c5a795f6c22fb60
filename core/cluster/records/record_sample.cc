#include "core/cluster/records/record_sample.h"

#include <algorithm>

#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

// Some rows and distinct values that are at least at `distance`.
struct DistanceBin {
  double distance;
  double row_count;
  double value_count;
};

// Merges ascending bins so that each adds about a quarter to the rows before it. Equal distances
// stay together, and a large tie starts a bin.
template <typename Bins>
std::vector<DistanceBin> CoarsenBins(const Bins& bins) {
  constexpr double kGrowthFactor = 1.25;
  const auto is_tied = [](DistanceBin a, DistanceBin b) { return a.distance == b.distance; };
  std::vector<DistanceBin> merged;
  double total_count = 0;
  double max_count = 0;
  for (const auto tied : bins | std::views::chunk_by(is_tied)) {
    DistanceBin sum = {(*tied.begin()).distance, 0, 0};
    for (const DistanceBin bin : tied)
      sum = {sum.distance, sum.row_count + bin.row_count, sum.value_count + bin.value_count};
    total_count += sum.row_count;
    if (total_count > max_count) {
      max_count = kGrowthFactor * (total_count - sum.row_count);
      merged.push_back(sum);
    } else {
      merged.back().row_count += sum.row_count;
      merged.back().value_count += sum.value_count;
    }
  }
  return merged;
}

std::vector<ListDepth> ToDepths(std::vector<DistanceBin> bins, double min_distance) {
  std::ranges::sort(bins, {}, &DistanceBin::distance);
  double row_total = 0;
  double value_total = 0;
  for (const DistanceBin& bin : bins) {
    row_total += bin.row_count;
    value_total += bin.value_count;
  }
  std::vector<ListDepth> depths = {{min_distance, 0, 0}};
  for (ListDepth depth{}; const DistanceBin& bin : CoarsenBins(bins)) {
    depth.frontier = bin.distance;
    if (bin.distance > min_distance) depths.push_back(depth);
    depth.row_share += bin.row_count / row_total;
    depth.value_share += bin.value_count / value_total;
  }
  depths.push_back({kInfinity, 1, 1});
  return depths;
}

// One sampled query's comparison with each row.
struct RowTotals {
  std::vector<double> distances;
  std::vector<bool> shares_field;
};

// Adds the terms of `clause` for one query to `totals`, and its distances to `bins`.
void AddTerms(const RecordIndex& index, size_t clause, std::span<const Hit> hits, RowTotals& totals,
              std::vector<DistanceBin>& bins) {
  const FieldValues& field = index.fields[clause];
  const Clause& settings = index.clauses()[clause];
  std::vector<double> distances(field.refs.size(), settings.missing_distance);
  std::vector<DistanceBin> value_bins;
  for (const Hit& hit : hits) {
    const ValueId id = field.GetId(hit.item);
    distances[id] = hit.distance;
    value_bins.push_back({hit.distance, static_cast<double>(field.rows[id].size()), 1});
  }
  bins.append_range(CoarsenBins(value_bins));
  for (uint32_t row = 0; row < totals.distances.size(); ++row) {
    const ValueId id = index.GetRow(row)[clause];
    const double term = settings.weight * distances[id];
    totals.distances[row] += term;
    if (!hits.empty() && id != kMissingValue && term < field.unrelated_term)
      totals.shares_field[row] = true;
  }
}

double FindKthDistance(const RecordIndex& index, const RecordQueries& queries, uint32_t query,
                       const RowTotals& totals, uint32_t k) {
  std::vector<double> distances;
  for (const uint32_t row : index.group_rows[queries.groups[query]]) {
    const bool is_self = queries.are_indexed && index.nodes[row] == queries.nodes[query];
    if (is_self || totals.shares_field[row])
      distances.push_back(is_self ? 0 : totals.distances[row]);
  }
  return distances.size() < k ? kInfinity : SelectNthSmallest(std::move(distances), k - 1);
}

}  // namespace

StatusOr<RecordSample> RecordSample::Create(const RecordIndex& index, const RecordQueries& queries,
                                            std::span<const uint32_t> positions, uint32_t k,
                                            BulkSearch& search) {
  std::vector<uint32_t> sampled = SampleIndices(positions.size(), kSize);
  for (uint32_t& query : sampled) query = positions[query];
  const size_t row_count = k == kUnlimited ? 0 : index.nodes.size();
  std::vector totals(sampled.size(),
                     RowTotals{std::vector<double>(row_count), std::vector<bool>(row_count)});
  RecordSample sample;
  for (size_t clause = 0; clause < index.fields.size(); ++clause) {
    std::vector<DistanceBin> bins;
    std::vector<Node> nodes;
    std::vector<std::reference_wrapper<RowTotals>> node_totals;
    for (const auto& [query, query_totals] : std::views::zip(sampled, totals)) {
      if (queries.fields[clause].ids[query] == kMissingValue) {
        AddTerms(index, clause, {}, query_totals, bins);
      } else {
        nodes.push_back(queries.nodes[query]);
        node_totals.emplace_back(query_totals);
      }
    }
    RETURN_IF_ERROR(search.SearchItems(queries.SelectClause(clause), nodes,
                                       index.fields[clause].items.snapshot(), {},
                                       [&](size_t i, std::span<const Hit> hits) {
                                         AddTerms(index, clause, hits, node_totals[i], bins);
                                         return OkStatus();
                                       }));
    sample.depths.push_back(
        ToDepths(std::move(bins), index.clauses()[clause].can_be_negative ? -kInfinity : 0));
  }
  for (const auto& [query, query_totals] : std::views::zip(sampled, totals)) {
    sample.kth_distances.push_back(
        k == kUnlimited ? kInfinity : FindKthDistance(index, queries, query, query_totals, k));
    sample.mean_group_size += static_cast<double>(index.group_rows[queries.groups[query]].size()) /
                              static_cast<double>(sampled.size());
  }
  std::ranges::sort(sample.kth_distances);
  return sample;
}

}  // namespace nearwell
