#include "core/index/gnat/hard_kernel.h"

#include <algorithm>
#include <cmath>

#include "core/index/sketched_set.h"
#include "core/runtime/sampling.h"

namespace nearwell {

StatusOr<std::array<std::vector<uint32_t>, 2>> SplitKernels(const IndexInput& input,
                                                            std::span<const uint32_t> members,
                                                            KernelSplitParams split_params) {
  // Bounds the loop: if all distances are similar, no number of reference points shrinks the
  // kernel.
  constexpr int kMaxReferences = 32;
  ASSIGN_OR_RETURN(const auto set,
                   SketchedSet::Encode(input.quantizer, input.objects, members, input.task));
  const auto target_count =
      static_cast<ptrdiff_t>(split_params.fraction * static_cast<double>(members.size()));
  std::vector<uint32_t> order = MakeIndexRange(members.size());  // The hard kernel, then the soft.
  auto hard_count = std::ssize(order);
  std::mt19937_64 random = CreateSeededRandom();
  std::vector<Interval> distances;
  for (int round = 0; round < kMaxReferences && hard_count > target_count; ++round) {
    // Choose the reference point from outside the hard kernel, if any item is outside it.
    const size_t first = hard_count < std::ssize(order) ? hard_count : 0;
    const uint32_t reference = members[order[first + random() % (order.size() - first)]];
    RETURN_IF_ERROR(
        set->ComputeDistanceBounds(input.objects.subspan(reference, 1), input.task, distances));
    std::vector<Interval> sorted = distances;
    const auto median = sorted.begin() + std::ssize(sorted) / 2;
    std::ranges::nth_element(sorted, median, {}, &Interval::lower);
    const auto median_deviation = [&](uint32_t i) {
      return std::abs(distances[i].lower - median->lower);
    };

    const auto end = order.begin() + hard_count;
    hard_count = std::partition(order.begin(), end,
                                [&](uint32_t i) {
                                  return median_deviation(i) <= split_params.cutting_radius;
                                }) -
                 order.begin();
    if (hard_count >= target_count) continue;
    // This round removed too many items. Restore those closest to the median distance.
    std::ranges::nth_element(order.begin() + hard_count, order.begin() + target_count, end, {},
                             median_deviation);
    hard_count = target_count;
  }
  std::array<std::vector<uint32_t>, 2> kernels;
  for (ptrdiff_t i = 0; i < std::ssize(order); ++i) {
    kernels[i < hard_count ? 0 : 1].push_back(members[order[i]]);
  }
  return kernels;
}

}  // namespace nearwell
