// Minus the inner product, as a Euclidean distance in one more dimension.
//
// With a reference norm M, an item x has the image (x / M, sqrt(1 - |x|^2 / M^2)), and a query q
// has (q / |q|, 0). Their squared distance is 2 - 2 <q, x> / (|q| M). For an item longer than M the
// last coordinate would be imaginary, so it is 0, and its magnitude counts as an error.
#include <algorithm>
#include <cmath>

#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/geometry.h"

namespace nearwell {
namespace {

// These exceed the rounding errors of a squared distance between images, and so of its root.
constexpr double kSquaredMargin = 1e-10;
constexpr double kMargin = 1e-5;

class DotGeometry final : public Geometry {
 public:
  explicit DotGeometry(double reference_norm) : reference_norm_(reference_norm) {}

  // The subtraction never gives a negative zero.
  double Distance(Vector a, Vector b) const override { return 0 - InnerProduct(a, b); }

  double GetDistanceUnit(Vector query, double reference_norm) const override {
    const double unit = std::sqrt(SquaredNorm(query)) * reference_norm;
    return unit > 0 ? unit : 1;
  }
  // Every distance below -1 unit is 0 in metric units.
  double ToMetric(double reported) const override {
    return std::sqrt(std::max(2 + 2 * reported, 0.0) + kSquaredMargin);
  }
  double ToInnerMetric(double reported) const override {
    const double squared = 2 + 2 * reported - kSquaredMargin;
    return squared > 0 ? std::sqrt(squared) : -kInfinity;
  }
  double FromMetric(double metric) const override {
    return metric > 0 ? metric * metric / 2 - 1 - kSquaredMargin : -kInfinity;
  }
  bool reports_metric() const override { return false; }

  size_t GetImageDimension(size_t dimension) const override { return dimension + 1; }

  double Embed(Vector vector, std::span<double> image) const override {
    const double squared_last = 1 - SquaredNorm(vector) / Square(reference_norm_);
    Scale(vector, 1 / reference_norm_, image);
    image.back() = std::sqrt(std::max(squared_last, 0.0));
    return kMargin + std::sqrt(std::max(-squared_last, 0.0));
  }

  // A zero query has no direction, and ties with every item.
  double EmbedQuery(Vector query, std::span<double> image) const override {
    const double norm = std::sqrt(SquaredNorm(query));
    Scale(query, norm > 0 ? 1 / norm : 0, image);
    image.back() = 0;
    return norm > 0 ? kMargin : kInfinity;
  }

  double reference_norm() const override { return reference_norm_; }
  std::shared_ptr<const Geometry> WithReferenceNorm(double norm) const override {
    return std::make_shared<DotGeometry>(norm);
  }

 private:
  static void Scale(Vector vector, double factor, std::span<double> image) {
    std::ranges::transform(vector, image.begin(), [&](float value) { return value * factor; });
  }

  double reference_norm_;
};

constexpr std::array kOptions = {kSketchWidthOption, kSketchBitsOption, kDtypeOption};

}  // namespace

extern const MetricType kDotMetric = {
    .name = "dot",
    .kind = ObjectKind::kVector,
    .options = kOptions,
    .traits = {.is_metric = false, .can_be_negative = true},
    .similarity_offset = 0,
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      return MakeEuclideanSpace(std::make_shared<DotGeometry>(1), settings.options);
    }};

}  // namespace nearwell
