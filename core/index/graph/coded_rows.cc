#include "core/index/graph/coded_rows.h"

#include <cmath>

#include "core/index/graph/graph.h"
#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/euclidean_quantizer.h"
#include "core/space/vector/hadamard.h"

namespace nearwell {
namespace {

constexpr BuildEffort kEffort = {{8, 3, 1}, 63};

// One row of coordinates for each slot.
class PointTable {
 public:
  // Calls fill(points, index, row) to derive each row from the transformed object.
  template <typename Fill>
  static StatusOr<PointTable> Create(const IndexInput& input, const PcaTransform& transform,
                                     size_t width, Fill fill) {
    PointTable table;
    table.width_ = width;
    table.values_.resize(input.objects.size() * width);
    table.squared_norms_.resize(input.objects.size());
    RETURN_IF_ERROR(
        input.task.ForEachSlice(input.objects.size(), 64, [&](size_t begin, size_t end) {
          Points points;
          transform.TransformVectors(input.objects.subspan(begin, end - begin), points);
          for (size_t slot = begin; slot < end; ++slot) {
            const std::span<float> row(&table.values_[slot * width], width);
            fill(points, slot - begin, row);
            table.squared_norms_[slot] = static_cast<float>(SquaredNorm(row));
          }
        }));
    return table;
  }

  std::span<const float> operator[](size_t slot) const { return {&values_[slot * width_], width_}; }
  float GetSquaredNorm(size_t slot) const { return squared_norms_[slot]; }

  // This is a DistanceTable.
  Status operator()(std::span<const uint32_t> rows, std::span<const uint32_t> columns,
                    std::vector<float>& table) const {
    std::vector<float> values = Gather(columns);
    const auto matrix = PanelMatrix::FromColumns({values.data(), columns.size(), width_}, width_);
    if (rows.data() != columns.data()) values = Gather(rows);
    const size_t stride = matrix.padded_columns();
    table.resize(rows.size() * stride);
    matrix.Multiply({values.data(), rows.size(), width_}, table.data());
    std::vector<float> column_norms(stride);
    for (size_t i = 0; i < columns.size(); ++i) column_norms[i] = squared_norms_[columns[i]];
    for (size_t row = 0; row < rows.size(); ++row) {
      const float row_norm = squared_norms_[rows[row]];
      float* const dots = &table[row * stride];
      for (size_t i = 0; i < stride; ++i)
        dots[i] = std::max(row_norm + column_norms[i] - 2 * dots[i], 0.0F);
    }
    return OkStatus();
  }

 private:
  std::vector<float> Gather(std::span<const uint32_t> slots) const {
    std::vector<float> values;
    values.reserve(slots.size() * width_);
    for (const uint32_t slot : slots) values.append_range((*this)[slot]);
    return values;
  }

  size_t width_ = 0;
  std::vector<float> values_;
  std::vector<float> squared_norms_;
};

// Candidates are found in the leading coordinates, and pruned in all of them. Only one table is in
// memory at a time.
StatusOr<EdgeLists> ChooseEdges(const IndexInput& input, const PcaTransform& transform,
                                const PcaTransform& unprojected) {
  const auto copy_leading = [](const Points& points, size_t index, std::span<float> row) {
    std::copy_n(points.leading[index], row.size(), row.begin());
  };
  EdgeLists edges;
  {
    ASSIGN_OR_RETURN(const PointTable points,
                     PointTable::Create(input, transform, transform.width(), copy_leading));
    ASSIGN_OR_RETURN(edges, FindCandidateEdges(static_cast<uint32_t>(input.objects.size()), kEffort,
                                               points, input.task));
  }
  ASSIGN_OR_RETURN(const PointTable points,
                   PointTable::Create(input, unprojected, unprojected.width(), copy_leading));
  RETURN_IF_ERROR(PruneEdges(edges, points, input.task));
  return edges;
}

std::string EncodeEntryPoints(const PointTable& points, size_t slot_count,
                              const RowFormat& format) {
  constexpr size_t kMaxEntryCount = 1024;
  const size_t entry_count =
      std::min(RoundUp(static_cast<size_t>(std::sqrt(slot_count)), kDegree), kMaxEntryCount);
  const std::vector<float> origin(format.width);
  std::string rows(entry_count / kDegree * format.edge_bytes, '\0');
  for (size_t index = 0; index < entry_count; ++index) {
    const uint32_t slot = GetEntrySlot(index, entry_count, slot_count);
    EncodeEdge(origin, points[slot].data(), {points.GetSquaredNorm(slot), slot}, index % kDegree,
               *reinterpret_cast<CodedEdges*>(&rows[index / kDegree * format.edge_bytes]));
  }
  return rows;
}

}  // namespace

void ToCodeCoordinates(std::span<const float> point, std::span<float> coordinates) {
  const size_t width = coordinates.size();
  const size_t copied_count = std::min(point.size(), width);
  std::ranges::fill(std::ranges::copy(point.first(copied_count), coordinates.begin()).out,
                    coordinates.end(), 0.0F);
  for (size_t first = width; first < point.size(); first += width) {
    const auto count = static_cast<uint32_t>(std::min(width, point.size() - first));
    for (uint32_t i = 0; i < count; ++i)
      coordinates[i] += point[first + i] * GetRandomSign(static_cast<uint32_t>(first) + i);
  }
  RotateByHadamard(coordinates);
}

Status WriteCodedRows(const IndexInput& input, ByteWriter& directory) {
  const PcaTransform& transform =
      static_cast<const EuclideanQuantizer&>(input.quantizer).transform();
  const PcaTransform unprojected = transform.WithoutAxes();
  const RowFormat format = RowFormat::Create(transform.dimension());
  ASSIGN_OR_RETURN(const EdgeLists edges, ChooseEdges(input, transform, unprojected));
  const auto rotate = [&](const Points& points, size_t index, std::span<float> row) {
    ToCodeCoordinates({points.full[index], transform.dimension()}, row);
  };
  ASSIGN_OR_RETURN(const PointTable points,
                   PointTable::Create(input, unprojected, format.width, rotate));

  const auto fill_rows = [&](size_t first_slot, size_t count, char* rows) {
    return input.task.ForEachSlice(count, 64, [&](size_t begin, size_t end) {
      Points own_points;
      unprojected.TransformVectors(input.objects.subspan(first_slot + begin, end - begin),
                                   own_points);
      std::vector<std::string> sketches(end - begin);
      EncodeFineSketches(own_points, sketches);
      for (size_t i = begin; i < end; ++i) {
        char* const row = rows + i * format.row_bytes;
        for (size_t index = 0; const Edge& edge : edges[first_slot + i]) {
          EncodeEdge(points[first_slot + i], points[edge.target].data(), edge, index++,
                     *reinterpret_cast<CodedEdges*>(row));
        }
        std::ranges::copy(sketches[i - begin], row + format.edge_bytes);
      }
    });
  };
  RETURN_IF_ERROR(
      Column::WriteGenerated(edges.size(), format.row_bytes, fill_rows, input.pages, directory));
  directory.PutArray(EncodeEntryPoints(points, edges.size(), format));
  return OkStatus();
}

}  // namespace nearwell
