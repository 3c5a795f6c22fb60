// Partitions vectors into k-means cells (an IVF index), and visits the cells in order of centroid
// distance.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "core/index/index_type.h"
#include "core/index/voronoi/cell_bound.h"
#include "core/index/voronoi/cell_kernels.h"
#include "core/index/voronoi/kmeans.h"
#include "core/space/find_kernels.h"
#include "core/space/vector/euclidean_quantizer.h"
#include "core/space/vector/transforming_scorer.h"

namespace nearwell {

extern const IndexType kVoronoiIndex;

namespace {

constexpr OptionSpec kCellsOption = {.name = "cells", .min_value = 1, .max_value = 4096};

constexpr std::array<std::string_view, 4> kBoundNames = {"hyperplane", "reduced", "sphere", "box"};
constexpr std::array kBoundTypes = {&kHyperplaneBound, &kReducedBound, &kSphereBound, &kBoxBound};
constexpr OptionSpec kBoundOption = {
    .name = "bound", .type = OptionSpec::Type::kChoice, .choices = kBoundNames};
constexpr std::array kOptions = {kCellsOption, kBoundOption, kPivotsOption};

// A query that is unlike the items has a common term in all its squared distances. Without it, a
// priority says how much farther a cell is than the nearest, which a calibration can rely on.
void SubtractNearest(std::span<float> distances) {
  const float nearest = std::min(distances[ArgMin(distances)], FLT_MAX);
  for (float& distance : distances)
    distance = std::sqrt(distance - nearest) * std::sqrt(std::min(distance + nearest, FLT_MAX));
}

class VoronoiIndex final : public Index {
 public:
  static StatusOr<std::unique_ptr<const Index>> Open(const StoredIndex& stored) {
    ByteReader reader(stored.directory);
    auto index = std::make_unique<VoronoiIndex>();
    ASSIGN_OR_RETURN(index->centroids_, PanelMatrix::Read(reader));
    index->cell_errors_ = reader.GetArray<float>();
    index->first_blocks_ = reader.GetArray<uint32_t>();
    const auto bound = reader.Get<uint32_t>();
    const size_t cell_count = index->centroids_.columns();
    if (index->cell_errors_.size() != cell_count || index->first_blocks_.size() != cell_count + 1 ||
        bound >= kBoundTypes.size()) {
      return reader.Finish("Voronoi index", false);
    }
    ASSIGN_OR_RETURN(index->bound_,
                     kBoundTypes[bound]->open(reader, index->centroids_, stored.file));
    index->has_sketches_ = static_cast<const EuclideanQuantizer&>(stored.quantizer).has_sketches();
    index->sketch_bits_ = static_cast<const EuclideanQuantizer&>(stored.quantizer).transform().bits;
    return index;
  }

  Status Expand(const Expansion& expansion) const override {
    const size_t cell_count = centroids_.columns();
    RETURN_IF_ERROR(expansion.ConsumeQuota(cell_count));
    const auto& scorer = static_cast<const TransformingScorer&>(expansion.scorer);
    const uint32_t query = expansion.context.query;
    const Rows point = scorer.points().leading.Slice(query, query + 1);
    expansion.scratch.resize(2 * centroids_.padded_columns());
    float* const distances = expansion.scratch.data();
    float* const bounds = distances + centroids_.padded_columns();
    centroids_.SquaredDistances(point, distances);
    const RoundingFactors rounding = RoundingFactors::Create(centroids_);
    RETURN_IF_ERROR(
        bound_->ComputeBounds({{point.data, centroids_.rows()}, {distances, cell_count}, rounding},
                              expansion.context.stats.io, bounds));
    const PointUnits units = scorer.GetUnits(expansion.context);
    FinalizeBounds(cell_errors_, scorer.points().errors[query].leading, rounding.down,
                   static_cast<float>(units.unit()), distances, bounds);
    for (float& bound : std::span(bounds, units.is_scaling() ? 0 : cell_count))
      bound = FloorToFloat(units.ToLowerBound(bound / units.unit()));

    if (expansion.params.target_recall < 1 || expansion.params.trace != nullptr)
      SubtractNearest({distances, cell_count});

    const auto threshold = static_cast<float>(std::min<double>(expansion.cutoff(), FLT_MAX));
    for (size_t cell = 0; cell < cell_count; ++cell) {
      if (bounds[cell] > threshold) cell = FindAtMost({bounds, cell_count}, cell, threshold);
      if (cell == cell_count) break;
      for (uint32_t block = first_blocks_[cell]; block < first_blocks_[cell + 1]; ++block) {
        expansion.Add(distances[cell], bounds[cell], block);
      }
    }
    return OkStatus();
  }

  // A query that is about as near to most centroids would otherwise scan every cell, for little
  // gain in the mean recall.
  double rank_exponent() const override { return 0.1; }
  bool shares_reads() const override { return true; }
  std::string_view name() const override { return kVoronoiIndex.name; }

  Parameters parameters() const override {
    return {{"cells", centroids_.columns()},
            {"sketch_width", has_sketches_ ? centroids_.rows() : 0},
            {"sketch_bits", has_sketches_ ? sketch_bits_ : 0}};
  }

 private:
  PanelMatrix centroids_;  // One per column.
  // The next two vectors are indexed by cell.
  std::vector<float> cell_errors_;      // The largest rounding error among the cell's points.
  std::vector<uint32_t> first_blocks_;  // Has a final sentinel entry.
  std::unique_ptr<const CellBound> bound_;
  bool has_sketches_ = true;
  int sketch_bits_ = 0;
};

// The leading PCA coordinates of all objects, with their rounding errors.
struct ProjectedPoints {
  std::vector<float> values;
  std::vector<float> errors;
  size_t stride;

  Rows rows() const { return {values.data(), errors.size(), stride}; }
};

StatusOr<ProjectedPoints> ProjectObjects(const PcaTransform& transform, Objects objects,
                                         const TaskContext& task) {
  const size_t stride = RoundUp(transform.width(), kLanes);
  ProjectedPoints projected{std::vector<float>(objects.size() * stride),
                            std::vector<float>(objects.size()), stride};
  RETURN_IF_ERROR(task.ForEachSlice(objects.size(), 64, [&](size_t begin, size_t end) {
    Points points;
    transform.TransformVectors(objects.subspan(begin, end - begin), points);
    std::copy_n(points.leading.data, (end - begin) * stride, &projected.values[begin * stride]);
    for (size_t i = begin; i < end; ++i) projected.errors[i] = points.errors[i - begin].leading;
  }));
  return projected;
}

// Returns the participation ratio, (sum of variances)^2 / (sum of squared variances), which
// estimates the number of coordinates in which `points` vary.
double EstimateEffectiveDimension(Rows points) {
  // The transform approximately centres the points, so the mean is not subtracted.
  std::vector<double> variances(points.stride);
  for (size_t row = 0; row < points.count; ++row) {
    for (size_t i = 0; i < points.stride; ++i) variances[i] += Square<double>(points[row][i]);
  }
  const double sum_of_squares = Dot(variances, variances);
  return sum_of_squares > 0
             ? Square(std::reduce(variances.begin(), variances.end())) / sum_of_squares
             : 0;
}

size_t ChooseCellCount(const IndexInput& input, Rows points, size_t width) {
  const size_t item_count = input.objects.size();
  if (const std::optional<size_t> configured_cells = kCellsOption.GetNumber(input.options)) {
    // The bound table takes 8 bytes per pair of cells. Limit it to about the size of the vectors,
    // so that it does not dominate the build.
    const auto max_cells =
        static_cast<size_t>(std::sqrt(item_count * input.objects.front().size() / 8));
    return std::min(*configured_cells, std::max<size_t>(max_cells, 1024));
  }
  constexpr size_t kMaxCentroidValues = size_t{1} << 20;
  const auto sqrt_item_count = static_cast<size_t>(std::ceil(std::sqrt(item_count)));
  // Quantizing the query for a cell costs as much as scanning dozens of items. With a larger
  // `width` and effective dimension, fewer cells are pruned to offset that cost.
  const double dimension_factor = std::max(EstimateEffectiveDimension(points) / 8, 1.0);
  const auto min_cell_size =
      static_cast<size_t>(std::min(dimension_factor * static_cast<double>(width), 512.0));
  return std::min({sqrt_item_count, size_t{2048}, kMaxCentroidValues / width,
                   DivideRoundingUp(item_count, min_cell_size)});
}

StatusOr<Layout> BuildIndex(const IndexInput& input) {
  const PcaTransform& transform =
      static_cast<const EuclideanQuantizer&>(input.quantizer).transform();
  ASSIGN_OR_RETURN(const ProjectedPoints points,
                   ProjectObjects(transform, input.objects, input.task));

  ASSIGN_OR_RETURN(const Partition partition,
                   KMeans(points.rows(), transform.width(),
                          ChooseCellCount(input, points.rows(), transform.width()), input.task));

  const PanelMatrix centroids = PanelMatrix::FromColumns(
      {partition.centroids.data(), partition.members.size(), points.stride}, transform.width());

  Layout layout;
  std::vector<float> errors;
  std::vector<uint32_t> first_blocks = {0};
  for (std::vector<uint32_t> members : partition.members) {
    // Sort by the first principal component, so that a query's candidates are adjacent.
    std::ranges::stable_sort(members, {},
                             [&](uint32_t member) { return points.rows()[member][0]; });
    layout.AddBlocks(members, input.quantizer);
    first_blocks.push_back(layout.blocks());
    float& error = errors.emplace_back();
    for (const uint32_t member : members) error = std::max(error, points.errors[member]);
  }
  const auto bound = static_cast<uint32_t>(
      std::ranges::find(kBoundNames, kBoundOption.GetText(input.options)) - kBoundNames.begin());
  ByteWriter directory;
  centroids.Write(directory);
  directory.PutArray(errors);
  directory.PutArray(first_blocks);
  directory.Put(bound);
  RETURN_IF_ERROR(
      kBoundTypes[bound]->write({points.rows(), partition, centroids}, input, directory));
  layout.directory = directory.Finish();
  return layout;
}

}  // namespace

const IndexType kVoronoiIndex = {.name = "voronoi",
                                 .options = kOptions,
                                 .supports = QuantizerIs<EuclideanQuantizer>,
                                 .build = BuildIndex,
                                 .open = VoronoiIndex::Open,
                                 .supports_non_metric = AnyQuantizer};

}  // namespace nearwell
