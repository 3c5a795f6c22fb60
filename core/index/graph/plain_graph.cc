// A graph for any metric. A row holds only the slots of a node's neighbours, whose distances come
// from the metric's Scorer.
#include <cmath>

#include "core/index/graph/edges.h"
#include "core/index/graph/graph.h"
#include "core/index/graph/graph_walk.h"
#include "core/index/sketched_set.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

// A distance costs many times what it does in a matrix product.
constexpr BuildEffort kEffort = {{5, 3, 1}, 47};

using Row = std::array<uint32_t, kDegree>;

class PlainWalk final : public GraphWalk {
 private:
  Status Start(const Traversal& traversal) override {
    const uint32_t slot_count = traversal.whole_segment.count;
    scored_.Reset(slot_count);
    if (traversal.held_out_slot) scored_.Insert(*traversal.held_out_slot);
    const size_t entry_count = RoundUp(static_cast<size_t>(std::sqrt(slot_count) / 4), kDegree);
    for (size_t index = 0; index < entry_count;) {
      Row slots;
      for (uint32_t& slot : slots) slot = GetEntrySlot(index++, entry_count, slot_count);
      RETURN_IF_ERROR(ScoreNewSlots(traversal, slots));
    }
    return OkStatus();
  }

  Status Visit(const Traversal& traversal, uint32_t /*slot*/, const char* row,
               std::string_view /*next_bytes*/) override {
    return ScoreNewSlots(traversal, LoadUnaligned<Row>(row));
  }

  Status ScoreNewSlots(const Traversal& traversal, const Row& slots) {
    Row new_slots;
    uint32_t count = 0;
    for (const uint32_t slot : slots) {
      // Whether a slot is new is unpredictable, so this loop does not branch on it.
      new_slots[count] = slot;
      count += scored_.Contains(slot) ? 0 : 1;
    }
    // A short row repeats its own node, and entry points may repeat too.
    const auto repeated = std::ranges::remove_if(
        std::span(new_slots).first(count), [&](uint32_t slot) { return !scored_.Insert(slot); });
    count -= static_cast<uint32_t>(repeated.size());
    RETURN_IF_ERROR(ConsumeQuota(traversal, count));
    ASSIGN_OR_RETURN(
        const std::span<const Candidate> candidates,
        traversal.scanner.ComputeSlotBounds(traversal.node.segment,
                                            std::span(new_slots).first(count), traversal.context));
    for (const Candidate& candidate : candidates) {
      Offer(traversal, candidate);
      queue_.Push(static_cast<float>(Square(candidate.upper)), candidate.item.slot);
    }
    return OkStatus();
  }

  SparseSlotSet scored_;
};

class PlainGraph final : public Graph {
 public:
  explicit PlainGraph(Column rows) : rows_(std::move(rows)) {}

  Status Traverse(const Traversal& traversal) const override {
    // Scoring one slot takes several times as long as an exact search spends on an item.
    return GetWalk<PlainWalk>(traversal).Run(traversal, rows_, traversal.whole_segment.count / 4);
  }

 private:
  Column rows_;
};

Status WriteGraph(const IndexInput& input, ByteWriter& directory) {
  const TaskContext serial_task = {nullptr, input.task.cancelled, {}, {}};
  const auto compute_distances = [&](std::span<const uint32_t> rows,
                                     std::span<const uint32_t> columns,
                                     std::vector<float>& table) -> Status {
    ASSIGN_OR_RETURN(const auto set,
                     SketchedSet::Encode(input.quantizer, input.objects, columns, serial_task));
    std::vector<Interval> distances;
    RETURN_IF_ERROR(
        set->ComputeDistanceBounds(Select(input.objects, rows), serial_task, distances));
    table.resize(distances.size());
    std::ranges::transform(distances, table.begin(), [](Interval distance) {
      return static_cast<float>(Square(distance.lower));
    });
    return OkStatus();
  };
  ASSIGN_OR_RETURN(EdgeLists edges, FindCandidateEdges(static_cast<uint32_t>(input.objects.size()),
                                                       kEffort, compute_distances, input.task));
  RETURN_IF_ERROR(PruneEdges(edges, compute_distances, input.task));
  std::vector<Row> rows(edges.size());
  for (size_t slot = 0; slot < rows.size(); ++slot)
    std::ranges::transform(edges[slot], rows[slot].begin(), &Edge::target);
  Column::WriteFixed(AsBytes(rows), rows.size(), input.pages, directory);
  return OkStatus();
}

StatusOr<std::unique_ptr<const Graph>> OpenGraph(ByteReader& directory, const StoredIndex& stored) {
  ASSIGN_OR_RETURN(Column rows,
                   Column::Open(directory, stored.slot_count, stored.file, PageKind::kIndex));
  if (rows.bytes() != stored.slot_count * sizeof(Row)) return MalformedError("graph");
  return std::make_unique<PlainGraph>(std::move(rows));
}

}  // namespace

const GraphType kPlainGraph = {WriteGraph, OpenGraph};

}  // namespace nearwell
