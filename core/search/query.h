#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/space/scorer.h"

namespace nearwell {

// The order in which a search with a quota visits the zones of a list of clusters, given the
// distance d to a zone's centre and its covering radius cr.
enum class Ranking : uint8_t {
  kDefault,
  kDistance,
  kRadius,
  kUpperBound,
  kLowerBound,
  kDynamicBeta,
  kSummary
};

// The course of one search, from which a Calibration is derived.
struct SearchTrace {
  struct Step {
    float priority;          // That of the entry about to be visited.
    size_t candidate_count;  // The candidates offered before it.
  };

  std::vector<Step> steps;
  std::vector<double> upper_bounds;  // Those of the candidates, in the order of their offers.

  void AddStep(float priority, const CandidateSet& candidates) {
    steps.push_back({priority, candidates.size()});
  }
};

// Selects the `k` nearest items within `radius`. A range search leaves `k` unlimited, and a kNN
// search leaves `radius` unlimited.
struct SearchParams {
  uint32_t k = kUnlimited;
  double radius = kInfinity;    // Inclusive, in reported units.
  uint32_t quota = kUnlimited;  // The limit on Stats::examined.
  Ranking ranking = Ranking::kDefault;
  // If false, a range search finds only which items are hits. Their distances are then lower
  // bounds, and they are unsorted.
  bool needs_distances = true;
  // Lets a range search find each pair once. It holds one item per query, in ascending order. That
  // item and all earlier ones are excluded, and the hits are unsorted.
  std::span<const ItemRef> after{};
  // Below 1, a kNN search may stop once this share of the hits is expected to have been found.
  double target_recall = 1;
  // These serve measurements, with one query at a time. The first is an item to treat as if it had
  // never been stored. If the second is set, it is filled in place of the hits.
  std::optional<ItemRef> held_out{};
  SearchTrace* trace = nullptr;
};

struct Hit {
  double distance;
  ItemRef item;
};

// The work of one clause of a fused search.
struct ClauseWork {
  uint32_t field;
  uint32_t search_count = 0;
  Stats stats{};
  double micros = 0;
};

struct Answer {
  std::vector<Hit> hits;  // Sorted by distance, then by id.
  Stats stats;
  // Set unless the answer is proven exact: no item closer than this is missing.
  std::optional<double> certain_radius;
  // These are empty unless the query has clauses. Each hit in turn has a distance for each clause,
  // which is infinite if it lacks the field.
  std::vector<double> clause_distances{};
  std::vector<ClauseWork> clause_work{};

  size_t hit_bytes() const {
    return std::span(hits).size_bytes() + std::span(clause_distances).size_bytes();
  }
};

}  // namespace nearwell
