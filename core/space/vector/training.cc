#include "core/space/vector/training.h"

#include <algorithm>
#include <cmath>

#include "core/runtime/sampling.h"
#include "core/space/vector/code_kernels.h"
#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/linear_algebra.h"
#include "core/space/vector/sketch_cost.h"

namespace nearwell {
namespace {

// These limits bound the training cost.
constexpr size_t kMaxSampleValues = size_t{8} << 20;
constexpr size_t kMaxSampleVectors = 32'768;
constexpr size_t kOriginSampleSize = 255;
constexpr size_t kAxesSampleSize = 4096;
constexpr size_t kMaxAxes = 256;
constexpr size_t kMaxAxisValues = size_t{2} << 20;
// Below this many vectors, projecting a query costs more than it saves.
constexpr size_t kMinVectorsToProject = 1024;

// An item beyond the reference norm loosens the bounds of its own block, but a norm far above that
// of most items loosens them all.
void FitReferenceNorm(Objects objects, PcaTransform& transform) {
  constexpr size_t kItemsPerOutlier = 4096;
  constexpr double kMaxOutlierRatio = 2;
  std::vector<double> norms;
  for (VectorDecoder decoder; const std::string_view object : objects) {
    if (const double squared_norm = SquaredNorm(decoder.Decode(object)); squared_norm > 0)
      norms.push_back(std::sqrt(squared_norm));
  }
  if (norms.empty()) return;
  const size_t rank = (norms.size() - 1) - DivideRoundingUp(norms.size() - 1, kItemsPerOutlier);
  const double max_norm = std::ranges::max(norms);
  const double norm = std::min(max_norm, kMaxOutlierRatio * SelectNthSmallest(norms, rank));
  transform.geometry = transform.geometry->WithReferenceNorm(norm);
  transform.has_outliers = norm < max_norm;
}

// Uses medians, which unlike means are robust to outliers.
void FitOriginAndScale(Objects sample, PcaTransform& transform) {
  const size_t dimension = transform.dimension();
  std::vector<std::vector<double>> images(sample.size(), std::vector<double>(dimension));
  for (size_t row = 0; row < sample.size(); ++row) {
    transform.geometry->Embed(VectorDecoder().Decode(sample[row]), images[row]);
  }
  std::vector<double> values(sample.size());
  std::vector<double> squared_distances(sample.size());
  for (size_t i = 0; i < dimension; ++i) {
    for (size_t row = 0; row < sample.size(); ++row) values[row] = images[row][i];
    transform.origin[i] = SelectNthSmallest(values, values.size() / 2);
    for (size_t row = 0; row < sample.size(); ++row) {
      squared_distances[row] += Square(values[row] - transform.origin[i]);
    }
  }
  std::erase(squared_distances, 0.0);
  if (squared_distances.empty()) return;
  const int exponent =
      std::ilogb(std::sqrt(SelectNthSmallest(squared_distances, squared_distances.size() / 2)));
  transform.scale = std::ldexp(1.0, -std::clamp(exponent, -120, 120));
}

// Returns whether the largest coordinates of `sample` far exceed those of a normal distribution.
bool HasOutlyingCoordinates(const PcaTransform& transform, Objects sample) {
  Points points;
  transform.TransformVectors(sample, points);
  std::vector<double> ratios;
  for (size_t row = 0; row < sample.size(); ++row) {
    if (points.norms[row] > 0)
      ratios.push_back(FindMaxAbs({points.full[row], points.full.stride}) / points.norms[row]);
  }
  const auto dimension = static_cast<double>(transform.dimension());
  const double normal_ratio = std::sqrt(2 * std::log(dimension) / dimension);
  return !ratios.empty() && SelectNthSmallest(ratios, ratios.size() / 2) > 1.5 * normal_ratio;
}

StatusOr<PanelMatrix> FitAxes(const PcaTransform& transform, Objects sample, size_t count,
                              const TaskContext& task) {
  Points points;
  transform.TransformVectors(sample, points);
  std::vector<float> values;
  for (size_t row = 0; row < sample.size(); ++row) {
    // Norms are clipped, so that an outlier does not dominate an axis.
    constexpr float kMaxNorm = 8;
    const float clip_factor = kMaxNorm / std::max(points.norms[row], kMaxNorm);
    for (size_t i = 0; i < transform.dimension(); ++i)
      values.push_back(points.full[row][i] * clip_factor);
  }
  ASSIGN_OR_RETURN(const std::vector<float> axes,
                   ComputePrincipalAxes(values, transform.dimension(), count, task));
  return PanelMatrix::FromRows(axes.data(), transform.dimension(), count);
}

}  // namespace

StatusOr<PcaTransform> TrainPcaTransform(std::shared_ptr<const Geometry> geometry, Objects objects,
                                         TrainingHints hints, SketchOptions options,
                                         const TaskContext& task) {
  const size_t dimension =
      geometry->GetImageDimension(VectorDecoder().Decode(objects.front()).size());
  std::vector<std::string_view> sample;
  for (const uint32_t position :
       SampleIndices(objects.size(), std::min(kMaxSampleVectors, kMaxSampleValues / dimension))) {
    sample.push_back(objects[position]);
  }
  const auto sample_prefix = [&](size_t count) {
    return Objects(sample).first(std::min(count, sample.size()));
  };

  PcaTransform transform;
  transform.geometry = std::move(geometry);
  if (transform.geometry->reference_norm() > 0) FitReferenceNorm(objects, transform);
  transform.origin.resize(dimension);
  FitOriginAndScale(sample_prefix(kOriginSampleSize), transform);
  std::optional<size_t> width = options.width;
  transform.bits = options.bits.value_or(8);
  if (width ? *width >= dimension : dimension <= kLanes) return transform;
  // Under a reference norm, the last coordinate of a query is far from those of the items, and
  // would set the step of its code.
  transform.rotates = transform.geometry->reference_norm() > 0 ||
                      HasOutlyingCoordinates(transform, sample_prefix(kOriginSampleSize));
  if (!width && objects.size() < kMinVectorsToProject) return transform;

  // The last axes of a subspace iteration are the least accurate, so it computes extra ones.
  const size_t axis_count =
      width ? *width + kLanes : std::min(kMaxAxes, kMaxAxisValues / dimension);
  ASSIGN_OR_RETURN(transform.axes, FitAxes(transform, sample_prefix(kAxesSampleSize),
                                           std::min(axis_count, dimension), task));
  if (!width) {
    ASSIGN_OR_RETURN(const SketchShape shape, ChooseSketchShape(transform, sample, objects.size(),
                                                                options.bits, hints, task));
    width = shape.width < dimension ? shape.width : 0;
    transform.bits = shape.bits;
  }
  if (transform.bits < 8 && *width > 0) {
    ASSIGN_OR_RETURN(transform.axes, RotateAxes(transform.axes, *width, task));
  } else {
    transform.axes = transform.axes.TruncateColumns(*width);
  }
  return transform;
}

}  // namespace nearwell
