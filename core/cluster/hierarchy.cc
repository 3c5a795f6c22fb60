#include "core/cluster/hierarchy.h"

#include <algorithm>
#include <numeric>

namespace nearwell {
namespace {

// Maintains the counts of a Level as components merge.
class ComponentCounter {
 public:
  ComponentCounter(std::span<const uint32_t> item_counts, uint32_t min_size)
      : components_(item_counts.size()),
        sizes_(item_counts.begin(), item_counts.end()),
        min_size_(min_size) {
    for (const uint32_t size : sizes_) AddComponent(size);
  }

  Level GetLevel(double height) const {
    return {height, level_.clusters, level_.outliers, level_.largest};
  }

  // Merges the components of `a` and `b`, and returns the size of the smaller one.
  uint32_t Merge(Node a, Node b) {
    const auto [smaller, larger] =
        std::minmax({sizes_[components_.FindRoot(a)], sizes_[components_.FindRoot(b)]});
    RemoveComponent(smaller);
    RemoveComponent(larger);
    components_.AddEdge(a, b, 0);
    AddComponent(sizes_[components_.FindRoot(a)] = smaller + larger);
    return smaller;
  }

 private:
  void AddComponent(uint32_t size) {
    level_.clusters += size >= min_size_ ? 1 : 0;
    level_.outliers += size >= min_size_ ? 0 : size;
    level_.largest = std::max(level_.largest, size);
  }

  void RemoveComponent(uint32_t size) {
    level_.clusters -= size >= min_size_ ? 1 : 0;
    level_.outliers -= size >= min_size_ ? 0 : size;
  }

  Linkage components_;
  std::vector<uint32_t> sizes_;  // Indexed by root.
  uint32_t min_size_;
  Level level_;
};

std::vector<double> SelectReportedHeights(std::span<const Linkage::Merge> merges, Graph graph) {
  std::vector<double> heights;
  if (graph.mutual()) {
    for (uint32_t k = 1; k <= graph.k; ++k) heights.push_back(k);
    return heights;
  }
  // Each uniform step is rounded down to a merge height, so that integer distances give integer
  // heights.
  constexpr int kSteps = 24;
  heights.push_back(0);
  for (int step = 1; step <= kSteps && !merges.empty(); ++step) {
    const auto after = std::ranges::upper_bound(
        merges, merges.back().height * (static_cast<double>(step) / kSteps), {},
        &Linkage::Merge::height);
    if (after != merges.begin()) heights.push_back(std::prev(after)->height);
  }
  heights.push_back(graph.radius);
  heights.erase(std::ranges::unique(heights).begin(), heights.end());
  return heights;
}

}  // namespace

Hierarchy Hierarchy::Create(Linkage& linkage, Graph graph, std::span<const uint32_t> item_counts,
                            uint32_t min_size) {
  std::vector<uint32_t> sizes(item_counts.size() + 1);  // The extra element keeps it non-empty.
  for (Node node = 0; node < item_counts.size(); ++node)
    sizes[linkage.FindRoot(node)] += item_counts[node];
  const auto largest_root = static_cast<Node>(std::ranges::max_element(sizes) - sizes.begin());
  const bool dominates =
      sizes[largest_root] > std::reduce(item_counts.begin(), item_counts.end()) / 2;

  const std::vector<Linkage::Merge> merges = linkage.GetSortedMerges();
  Hierarchy hierarchy;
  ComponentCounter counter(item_counts, min_size);
  Level level_below;  // The level just below the current merge.
  auto merge = merges.begin();
  for (const double height : SelectReportedHeights(merges, graph)) {
    for (; merge != merges.end() && merge->height <= height; ++merge) {
      if (const double previous_height = merge == merges.begin() ? 0 : std::prev(merge)->height;
          previous_height < merge->height) {
        level_below = counter.GetLevel(graph.mutual() ? merge->height - 1 : previous_height);
      }
      const uint32_t smaller_size = counter.Merge(merge->a, merge->b);
      const bool splits =
          level_below.largest <= sizes[largest_root] / 2 ||
          (smaller_size > sizes[largest_root] / 20 && linkage.FindRoot(merge->a) == largest_root);
      if (dominates && splits && merge->height > (graph.mutual() ? 1 : 0))
        hierarchy.split = level_below;
    }
    hierarchy.levels.push_back(counter.GetLevel(height));
  }
  return hierarchy;
}

}  // namespace nearwell
