#include "core/index/list_of_clusters/zones.h"

#include <algorithm>

#include "core/index/sketched_set.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

// The items that are not yet assigned to a zone.
class UnassignedItems {
 public:
  explicit UnassignedItems(const IndexInput& input)
      : input_(input),
        members_(SampleIndices(input.objects.size(), input.objects.size())),
        distance_sums_(members_.size()),
        assigned_(members_.size()) {}

  size_t size() const { return members_.size() - assigned_.count(); }

  // Removes and returns the next centre: the item with the largest sum of distances to earlier
  // centres, as in the paper. If `random_centre`, it is the first unassigned item, because
  // `members_` is shuffled.
  uint32_t ExtractCentre(bool random_centre) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < members_.size() && (!random_centre || best == SIZE_MAX); ++i) {
      if (!assigned_.Contains(i) && (best == SIZE_MAX || distance_sums_[i] > distance_sums_[best]))
        best = i;
    }
    assigned_.Insert(best);
    return members_[best];
  }

  // Removes the `count` items nearest to `centre`, and returns them as a zone.
  StatusOr<ZoneItems> ExtractZone(uint32_t centre, size_t count) {
    if (!sketched_ || 3 * size() < 2 * members_.size()) RETURN_IF_ERROR(Compact());
    RETURN_IF_ERROR(sketched_->ComputeDistanceBounds(input_.objects.subspan(centre, 1), input_.task,
                                                     distances_, &assigned_));
    TopKThreshold threshold;
    threshold.Reset(count + 1);
    std::vector<uint32_t> candidates;
    for (uint32_t i = 0; i < members_.size(); ++i) {
      if (assigned_.Contains(i)) continue;
      distance_sums_[i] += distances_[i].lower;
      if (threshold.Add(distances_[i].lower)) candidates.push_back(i);
    }
    std::ranges::sort(candidates, {},
                      [&](uint32_t i) { return std::pair(distances_[i].lower, i); });
    ZoneItems zone{.centre = centre, .members = {}};
    if (candidates.size() > count) zone.clearance = distances_[candidates[count]].lower;
    for (const uint32_t i : std::span(candidates).first(std::min(count, candidates.size()))) {
      zone.covering_radius = std::max(zone.covering_radius, distances_[i].upper);
      zone.members.push_back(members_[i]);
      assigned_.Insert(i);
    }
    return zone;
  }

 private:
  Status Compact() {
    size_t kept_count = 0;
    for (size_t i = 0; i < members_.size(); ++i) {
      if (assigned_.Contains(i)) continue;
      members_[kept_count] = members_[i];
      distance_sums_[kept_count++] = distance_sums_[i];
    }
    members_.resize(kept_count);
    assigned_ = Bitmap(kept_count);
    sketched_.reset();
    ASSIGN_OR_RETURN(sketched_,
                     SketchedSet::Encode(input_.quantizer, input_.objects, members_, input_.task));
    return OkStatus();
  }

  const IndexInput& input_;
  std::vector<uint32_t> members_;
  std::vector<double> distance_sums_;
  Bitmap assigned_;
  std::unique_ptr<SketchedSet> sketched_;
  std::vector<Interval> distances_;
};

}  // namespace

StatusOr<std::vector<ZoneItems>> PartitionIntoZones(const IndexInput& input, size_t zone_size,
                                                    bool random_centres) {
  std::vector<ZoneItems> zones;
  for (UnassignedItems unassigned(input); unassigned.size() > 0;) {
    ASSIGN_OR_RETURN(
        zones.emplace_back(),
        unassigned.ExtractZone(unassigned.ExtractCentre(random_centres), zone_size - 1));
  }
  return zones;
}

}  // namespace nearwell
