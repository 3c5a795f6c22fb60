#include "core/search/sample.h"

#include <algorithm>

#include "core/runtime/sampling.h"

namespace nearwell {

StatusOr<std::vector<SampledObject>> SampleObjects(const Snapshot& snapshot) {
  constexpr size_t kSampleSize = 256;
  const std::vector<uint32_t> positions = SampleIndices(snapshot.CountItems(), kSampleSize);
  std::vector<uint32_t> order = MakeIndexRange(positions.size());
  std::ranges::sort(order, {}, [&](uint32_t i) { return positions[i]; });
  std::vector<std::optional<SampledObject>> objects(positions.size());
  auto next = order.begin();
  IoCounters io;
  for (uint32_t segment = 0, position = 0; segment < snapshot.segments.size(); ++segment) {
    const SegmentView& view = snapshot.segments[segment];
    for (uint32_t slot = 0; slot < view.segment->size && next != order.end(); ++slot) {
      if (!view.IsLive(slot) || position++ != positions[*next]) continue;
      ASSIGN_OR_RETURN(const PinnedSlice object, snapshot.ReadObject({segment, slot}, io));
      if (snapshot.GetField(segment).Contains(slot))
        objects[*next] = SampledObject{{segment, slot}, std::string(object.bytes())};
      ++next;
    }
  }
  std::vector<SampledObject> present_objects;
  for (std::optional<SampledObject>& object : objects) {
    if (object) present_objects.push_back(*std::move(object));
  }
  return present_objects;
}

}  // namespace nearwell
