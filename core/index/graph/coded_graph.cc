// A graph of vectors. A visit bounds the node's own distance from its fine sketch, and estimates
// those of all its neighbours from their codes.
#include <bit>
#include <cmath>

#include "core/index/graph/coded_rows.h"
#include "core/index/graph/graph.h"
#include "core/index/graph/graph_walk.h"
#include "core/space/vector/euclidean_quantizer.h"

namespace nearwell {
namespace {

struct CodedGraph final : Graph {
  PcaTransform transform;  // It has no axes, because a projection would take longer than a walk.
  RowFormat format{};
  Column rows;
  AlignedVector<char> entry_points;  // An array of CodedEdges from the origin.

  Status Traverse(const Traversal& traversal) const override;
};

class CodedWalk final : public GraphWalk {
 public:
  void set_graph(const CodedGraph& graph) { graph_ = &graph; }

 private:
  Status Start(const Traversal& traversal) override {
    const RowFormat& format = graph_->format;
    units_ = {graph_->transform, traversal.context};
    graph_->transform.TransformQueries({&traversal.query, 1}, query_);
    fine_query_.Assign(query_, 0);
    coordinates_.resize(format.width);
    ToCodeCoordinates({query_.full[0], graph_->transform.dimension()}, coordinates_);
    table_.resize(4 * format.width);
    step_ = BuildSignTable(coordinates_, table_.data());
    // An entry point that is not among the best so far would hardly ever be visited.
    constexpr size_t kEntryCount = 8;
    best_entries_.Reset(kEntryCount);
    for (size_t offset = 0; offset < graph_->entry_points.size(); offset += format.edge_bytes) {
      RETURN_IF_ERROR(ConsumeQuota(traversal, kDegree));
      const char* const row = &graph_->entry_points[offset];
      ForEachNewTarget(row, row + format.edge_bytes, Square(query_.norms[0]),
                       static_cast<float>(best_entries_.kth()), [&](float estimate, uint32_t slot) {
                         if (best_entries_.Add(estimate)) queue_.Push(estimate, slot);
                       });
    }
    return OkStatus();
  }

  Status Visit(const Traversal& traversal, uint32_t slot, const char* row,
               std::string_view next_bytes) override {
    // EstimateTargets() prefetches as many bytes as its table has.
    const size_t rest_size = next_bytes.size() - std::min(next_bytes.size(), table_.size());
    const auto [lower, upper] = fine_query_.DistanceTo(row + graph_->format.edge_bytes);
    Prefetch(next_bytes.substr(next_bytes.size() - rest_size, rest_size / 2));
    Offer(traversal, units_.ToCandidate({lower, upper}, traversal.whole_segment.Item(slot)));
    RETURN_IF_ERROR(ConsumeQuota(traversal, kDegree));
    // The bounds are infinite if either vector is out of range for float32 arithmetic.
    const float squared_distance =
        upper < kInfinity ? static_cast<float>(Square((lower + upper) / 2)) : 0;
    ForEachNewTarget(row, next_bytes.empty() ? row : next_bytes.data(), squared_distance,
                     max_priority_,
                     [&](float estimate, uint32_t target) { queue_.Push(estimate, target); });
    Prefetch(next_bytes.substr(next_bytes.size() - rest_size + rest_size / 2));
    return OkStatus();
  }

  // Calls `visit` for each unvisited target of the edges at `row` whose estimate is within `limit`.
  template <typename Visitor>
  void ForEachNewTarget(const char* row, const char* next, float squared_distance, float limit,
                        Visitor visit) const {
    const auto& edges = *reinterpret_cast<const CodedEdges*>(row);
    std::array<float, kDegree> estimates;
    uint32_t mask = EstimateTargets(edges, table_, step_, squared_distance, limit, next, estimates);
    // Whether a target has been visited is unpredictable, so this loop does not branch on it.
    for (uint32_t rest = mask; rest != 0; rest &= rest - 1) {
      const int index = std::countr_zero(rest);
      mask ^= uint32_t{visited_.Contains(edges.targets[index])} << index;
    }
    for (; mask != 0; mask &= mask - 1) {
      const int index = std::countr_zero(mask);
      visit(estimates[index], edges.targets[index]);
    }
  }

  const CodedGraph* graph_ = nullptr;
  Points query_;
  FineQuery fine_query_;
  AlignedVector<float> coordinates_;
  AlignedVector<uint8_t> table_;
  float step_ = 0;
  TopKThreshold best_entries_;
};

Status CodedGraph::Traverse(const Traversal& traversal) const {
  auto& walk = GetWalk<CodedWalk>(traversal);
  walk.set_graph(*this);
  // An estimate takes about twice as long as an exact search spends on an item.
  return walk.Run(traversal, rows, traversal.whole_segment.count / 2);
}

StatusOr<std::unique_ptr<const Graph>> OpenGraph(ByteReader& directory, const StoredIndex& stored) {
  auto graph = std::make_unique<CodedGraph>();
  graph->transform =
      static_cast<const EuclideanQuantizer&>(stored.quantizer).transform().WithoutAxes();
  const RowFormat format = graph->format = RowFormat::Create(graph->transform.dimension());
  ASSIGN_OR_RETURN(graph->rows,
                   Column::Open(directory, stored.slot_count, stored.file, PageKind::kIndex));
  graph->entry_points.assign_range(directory.GetString());
  if (graph->rows.bytes() != stored.slot_count * format.row_bytes ||
      graph->entry_points.size() % format.edge_bytes != 0) {
    return MalformedError("graph");
  }
  return graph;
}

}  // namespace

const GraphType kCodedGraph = {WriteCodedRows, OpenGraph};

}  // namespace nearwell
