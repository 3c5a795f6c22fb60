#pragma once

#include <algorithm>
#include <string>

#include "core/search/query.h"
#include "core/space/radius.h"
#include "core/space/space.h"

namespace nearwell {

enum class Fusion : uint8_t { kSum, kReciprocalRank };

// What a request specifies for all of its queries.
struct SearchOptions {
  SearchParams params;
  std::string filter{};
  // See HitArranger. Neither may be combined with a quota.
  std::string group_by{};
  uint32_t group_size = 1;
  std::string tie_break{};
  // Whether an item that shares no term with the query may be a hit.
  bool includes_unrelated = false;
  Fusion fusion = Fusion::kSum;
  uint32_t fusion_depth = 100;
  // If set, this replaces the searched field's space; see Space::Reweight().
  std::shared_ptr<const Space> reweighted_space{};
  std::vector<double> weights{};  // Those of `reweighted_space`.

  bool arranges_hits() const { return !group_by.empty() || !tie_break.empty(); }
  // Returns whether the target recall applies. Any other search meets it by being exact.
  bool IsApproximate(bool is_fused) const {
    return params.target_recall < 1 && params.k != kUnlimited && !is_fused && !arranges_hits() &&
           !reweighted_space;
  }

  // Returns `params` for a search of one field, with the radius that it has in `space`.
  SearchParams GetParams(const Space& space) const {
    SearchParams field_params = params;
    field_params.radius = RoundToFraction(params.radius, space.max_denominator());
    if (!includes_unrelated)
      field_params.radius = std::min(field_params.radius, space.default_radius());
    return field_params;
  }
};

}  // namespace nearwell
