#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/limits.h"
#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/geometry.h"
#include "core/space/vector/linear_algebra.h"

namespace nearwell {
namespace {

// Within these limits, no sum of products of settings and float32 values overflows a double.
constexpr double kMaxSetting = 1e100;
constexpr double kMinVariance = 1 / kMaxSetting;
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// The ridge is added to the diagonal of the covariance.
constexpr OptionSpec kRidgeOption = {.name = "ridge",
                                     .type = OptionSpec::Type::kNumber,
                                     .min_value = 0,
                                     .max_value = kMaxSetting,
                                     .default_value = 0,
                                     .changes_distances = true};
constexpr std::array kOptions = {kSketchWidthOption, kSketchesOption, kDtypeOption, kRidgeOption};

// d^2 = sum of weight[i] * (a[i] - b[i])^2.
class WeightedGeometry final : public Geometry {
 public:
  explicit WeightedGeometry(std::vector<double> weights) : weights_(std::move(weights)) {
    for (const double weight : weights_) scales_.push_back(std::sqrt(weight));
  }

  uint32_t dimension() const override { return static_cast<uint32_t>(weights_.size()); }

  double Distance(Vector a, Vector b) const override {
    return std::sqrt(WeightedSquaredL2(a, b, weights_));
  }

  double Embed(Vector vector, std::span<double> image) const override {
    for (size_t i = 0; i < vector.size(); ++i) image[i] = vector[i] * scales_[i];
    return 2 * kEpsilon * std::sqrt(Dot(image, image));
  }

  std::optional<double> GetWeight(size_t coordinate) const override { return weights_[coordinate]; }

 private:
  std::vector<double> weights_;
  std::vector<double> scales_;
};

// d = |W (a - b)|, where W is the inverse of the covariance's Cholesky factor.
class WhitenedGeometry final : public Geometry {
 public:
  WhitenedGeometry(std::vector<double> whitening, size_t dimension)
      : whitening_(std::move(whitening)),
        dimension_(dimension),
        // Covers the rounding of W x, and that of W (a - b) in Distance().
        relative_error_(2 * static_cast<double>(dimension + 2) * kEpsilon *
                        std::sqrt(Dot(whitening_, whitening_))) {}

  uint32_t dimension() const override { return static_cast<uint32_t>(dimension_); }

  double Distance(Vector a, Vector b) const override {
    std::vector<double> difference(dimension_);
    for (size_t i = 0; i < dimension_; ++i) difference[i] = double{a[i]} - b[i];
    WhitenInPlace(difference);
    return std::sqrt(Dot(difference, difference));
  }

  double Embed(Vector vector, std::span<double> image) const override {
    std::ranges::copy(vector, image.begin());
    WhitenInPlace(image);
    return relative_error_ * std::sqrt(SquaredNorm(vector));
  }

 private:
  // W is lower triangular, so in reverse order each row reads only values not yet overwritten.
  void WhitenInPlace(std::span<double> values) const {
    for (size_t row = dimension_; row-- > 0;) {
      values[row] = Dot({&whitening_[row * dimension_], row + 1}, values.first(row + 1));
    }
  }

  std::vector<double> whitening_;
  size_t dimension_;
  double relative_error_;
};

StatusOr<std::shared_ptr<const Geometry>> CreateFromWeights(const std::vector<double>& weights) {
  if (weights.size() > limits::kDimensions) {
    return InvalidArgument("weights has {} elements; the limit is {}", weights.size(),
                           limits::kDimensions);
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] >= kMinVariance && weights[i] <= kMaxSetting) continue;
    return InvalidArgument("weights[{}] is {}; expected a positive number from {} to {}", i,
                           weights[i], kMinVariance, kMaxSetting);
  }
  return std::make_shared<WeightedGeometry>(weights);
}

Status CheckSymmetric(const std::vector<double>& matrix, size_t size) {
  for (size_t i = 0; i < matrix.size(); ++i) {
    if (std::abs(matrix[i]) <= kMaxSetting) continue;
    return InvalidArgument("covariance[{}][{}] is {}; expected a magnitude of at most {}", i / size,
                           i % size, matrix[i], kMaxSetting);
  }
  for (size_t row = 0; row < size; ++row) {
    for (size_t column = 0; column < row; ++column) {
      const double lower = matrix[row * size + column];
      const double upper = matrix[column * size + row];
      const double scale =
          std::sqrt(std::abs(matrix[row * (size + 1)] * matrix[column * (size + 1)]));
      if (std::abs(lower - upper) <= 1e-6 * scale) continue;
      return InvalidArgument(
          "the covariance is not symmetric: [{0}][{1}] is {2} but [{1}][{0}] is {3}", row, column,
          lower, upper);
    }
  }
  return OkStatus();
}

StatusOr<std::shared_ptr<const Geometry>> CreateFromCovariance(std::vector<double> matrix,
                                                               double ridge) {
  const auto size = static_cast<size_t>(std::sqrt(matrix.size()));
  if (size * size != matrix.size()) {
    return InvalidArgument("covariance has {} elements; expected a square matrix", matrix.size());
  }
  if (size > limits::kCovarianceDimensions) {
    return InvalidArgument("covariance has dimension {}; the limit is {}", size,
                           limits::kCovarianceDimensions);
  }
  RETURN_IF_ERROR(CheckSymmetric(matrix, size));
  double mean_variance = 0;
  bool has_positive_variances = true;
  for (size_t i = 0; i < size; ++i) {
    const double variance = matrix[i * (size + 1)] += ridge;
    mean_variance += std::abs(variance) / static_cast<double>(size);
    has_positive_variances = has_positive_variances && variance >= kMinVariance;
  }
  // Rounding can let Cholesky factorization accept a singular matrix, so this tests the
  // eigenvalues. It uses the correlation matrix, because variables may validly have very different
  // scales.
  constexpr double kMinEigenvalue = 1e-10;
  if (!has_positive_variances || ComputeMinCorrelationEigenvalue(matrix, size) < kMinEigenvalue) {
    return InvalidArgument(
        "the covariance is singular or not positive definite; regularise it with the option "
        "ridge, which is added to its diagonal (try ridge={:.1g})",
        mean_variance > 0 ? 1e-3 * mean_variance : 1.0);
  }
  return std::make_shared<WhitenedGeometry>(ComputeInverseCholeskyFactor(matrix, size), size);
}

StatusOr<std::shared_ptr<const Space>> CreateMahalanobisSpace(const SpaceSettings& settings) {
  if (settings.weights.empty() == settings.covariance.empty()) {
    return InvalidArgument("mahalanobis requires exactly one of weights and covariance");
  }
  const std::optional<double> ridge = kRidgeOption.GetNumber(settings.options);
  if (ridge && settings.covariance.empty()) {
    return InvalidArgument("option ridge applies to a covariance, not to weights");
  }
  ASSIGN_OR_RETURN(std::shared_ptr<const Geometry> geometry,
                   settings.covariance.empty()
                       ? CreateFromWeights(settings.weights)
                       : CreateFromCovariance(settings.covariance, ridge.value_or(0)));
  return MakeEuclideanSpace(std::move(geometry), settings.options);
}

}  // namespace

extern const MetricType kMahalanobisMetric = {.name = "mahalanobis",
                                              .kind = ObjectKind::kVector,
                                              .options = kOptions,
                                              .accepts_matrix = true,
                                              .make = CreateMahalanobisSpace};

}  // namespace nearwell
