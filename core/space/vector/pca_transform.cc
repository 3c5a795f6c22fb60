#include "core/space/vector/pca_transform.h"

#include <algorithm>
#include <cmath>

#include "core/space/vector/code_kernels.h"
#include "core/space/vector/hadamard.h"

namespace nearwell {
namespace {

// Squared distances between points of this norm fit in a float32 with a wide margin.
constexpr double kMaxNorm = 1e15;
// This absolute error covers underflow.
constexpr double kMinError = 1e-15;

}  // namespace

void PcaTransform::TransformVectors(Objects objects, Points& points, Embedding embed) const {
  const size_t stride = RoundUp(dimension(), kLanes);
  points.image.resize(dimension());
  points.full_values.resize(objects.size() * stride);
  points.norms.resize(objects.size());
  points.errors.resize(objects.size());
  points.leading = points.full = {points.full_values.data(), objects.size(), stride};

  // Each leading coordinate is a sum of products with an axis no longer than 1.
  const double projection_error = SummationError(dimension()) * std::sqrt(axes.columns());
  for (size_t i = 0; i < objects.size(); ++i) {
    const std::span<float> point(&points.full_values[i * stride], stride);
    const double embedding_error =
        std::invoke(embed, *geometry, points.decoder.Decode(objects[i]), points.image) * scale;
    const double norm = std::sqrt(CenterAndScale(points.image, origin.data(), scale, point.data()));
    const bool in_range = norm <= kMaxNorm && embedding_error <= kMaxNorm;
    std::ranges::fill(point.subspan(in_range ? dimension() : 0), 0.0F);
    if (rotates) RotateByHadamard(point.first(dimension()));
    const double relative_error = 2e-7 + (rotates ? kHadamardRelativeError : 0);
    // The term in `norm` covers the conversion to float32, and the rounding of the reported
    // distance.
    const double error =
        in_range ? 1.01 * embedding_error + relative_error * norm + kMinError : kInfinity;
    points.norms[i] = in_range ? static_cast<float>(norm) : 0;
    points.errors[i] = {static_cast<float>(error),
                        static_cast<float>(error + projection_error * points.norms[i])};
  }
  if (!projects()) return;
  points.leading_values.resize(objects.size() * axes.padded_columns());
  axes.Multiply(points.full, points.leading_values.data());
  points.leading = {points.leading_values.data(), objects.size(), axes.padded_columns()};
}

}  // namespace nearwell
