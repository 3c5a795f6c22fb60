#include "core/index/gnat/tree.h"

#include <algorithm>
#include <mutex>

#include "core/index/gnat/range_table.h"
#include "core/index/sketched_set.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

// Limits the depth. If one hub is nearest to almost every item, each level removes only a few.
constexpr size_t kMaxLevels = 32;
constexpr size_t kItemsPerTask = 1024;

// The state of a node whose items are being assigned to its centres.
struct NodeSplit {
  GnatNode* node;
  std::vector<uint32_t> members;      // The node's items, excluding its centres.
  std::vector<uint32_t> assignments;  // The child index of each of `members`.
  std::vector<Interval> ranges;
};

// Selects the centres of `node`. Its items are shuffled, so the last `arity` are a random sample.
NodeSplit StartSplit(GnatNode& node, GnatShape shape) {
  // A smaller arity near the leaves avoids very small leaves.
  const size_t arity = std::clamp<size_t>(2 * node.items.size() / shape.leaf_size, 2,
                                          std::min(shape.arity, node.items.size()));
  NodeSplit split{
      &node, std::move(node.items), {}, std::vector<Interval>(arity * arity, {kInfinity, 0})};
  node.items.assign(split.members.end() - static_cast<ptrdiff_t>(arity), split.members.end());
  split.members.resize(split.members.size() - arity);
  split.assignments.resize(split.members.size());
  return split;
}

void ExpandInterval(Interval& range, const Interval& other) {
  range = {std::min(range.lower, other.lower), std::max(range.upper, other.upper)};
}

// Assigns up to kItemsPerTask of `split.members`, starting at `first`, to their nearest centres.
// Returns the distance ranges of those members.
StatusOr<std::vector<Interval>> AssignToCentres(const IndexInput& input, NodeSplit& split,
                                                size_t first) {
  const size_t arity = split.node->items.size();
  const size_t count = std::min(kItemsPerTask, split.members.size() - first);
  std::vector<Interval> distances;
  const TaskContext serial_task = {nullptr, input.task.cancelled, {}, {}};
  ASSIGN_OR_RETURN(
      const auto set,
      SketchedSet::Encode(input.quantizer, input.objects,
                          std::span(split.members).subspan(first, count), serial_task));
  RETURN_IF_ERROR(
      set->ComputeDistanceBounds(Select(input.objects, split.node->items), serial_task, distances));

  // The initial assignment is round-robin, which distributes ties and therefore duplicates.
  const std::span<uint32_t> assignments = std::span(split.assignments).subspan(first, count);
  std::vector<double> min_distances(count);
  for (size_t i = 0; i < count; ++i) {
    assignments[i] = static_cast<uint32_t>((first + i) % arity);
    min_distances[i] = distances[assignments[i] * count + i].lower;
  }
  for (uint32_t centre = 0; centre < arity; ++centre) {
    for (size_t i = 0; i < count; ++i) {
      const double distance = distances[centre * count + i].lower;
      assignments[i] = distance < min_distances[i] ? centre : assignments[i];
      min_distances[i] = std::min(min_distances[i], distance);
    }
  }
  std::vector<Interval> ranges(arity * arity, {kInfinity, 0});
  for (size_t centre = 0; centre < arity; ++centre) {
    for (size_t i = 0; i < count; ++i) {
      ExpandInterval(ranges[centre * arity + assignments[i]], distances[centre * count + i]);
    }
  }
  return ranges;
}

Status SplitLevel(const IndexInput& input, std::span<NodeSplit> level) {
  std::vector<std::pair<NodeSplit*, size_t>> work_items;
  for (NodeSplit& split : level) {
    for (size_t first = 0; first < split.members.size(); first += kItemsPerTask) {
      work_items.emplace_back(&split, first);
    }
  }
  std::mutex mutex;
  return input.task.TryForEachSlice(
      work_items.size(), 1, [&](size_t work_index, size_t /*end*/) -> Status {
        const auto& [split, first] = work_items[work_index];
        ASSIGN_OR_RETURN(const std::vector<Interval> ranges, AssignToCentres(input, *split, first));
        const std::lock_guard lock(mutex);
        for (size_t i = 0; i < ranges.size(); ++i) ExpandInterval(split->ranges[i], ranges[i]);
        return OkStatus();
      });
}

}  // namespace

// Builds breadth-first, so that both one large node and many small nodes use every thread.
StatusOr<GnatNode> BuildGnat(const IndexInput& input, std::span<const uint32_t> members,
                             GnatShape shape) {
  shape.arity = std::min<size_t>(shape.arity, input.quantizer.block_slots());
  GnatNode root;
  for (const uint32_t i : SampleIndices(members.size(), members.size())) {
    root.items.push_back(members[i]);
  }
  std::vector<GnatNode*> nodes = {&root};
  for (size_t depth = 0; depth < kMaxLevels && !nodes.empty(); ++depth) {
    std::vector<NodeSplit> level;
    for (GnatNode* node : std::exchange(nodes, {})) {
      if (node->items.size() > shape.leaf_size) level.push_back(StartSplit(*node, shape));
    }
    RETURN_IF_ERROR(SplitLevel(input, level));
    for (const NodeSplit& split : level) {
      GnatNode& node = *split.node;
      node.ranges = EncodeRanges(split.ranges, node.items.size());
      node.children.resize(node.items.size());
      for (size_t i = 0; i < split.members.size(); ++i) {
        node.children[split.assignments[i]].items.push_back(split.members[i]);
      }
      for (GnatNode& child : node.children) nodes.push_back(&child);
    }
  }
  return root;
}

}  // namespace nearwell
