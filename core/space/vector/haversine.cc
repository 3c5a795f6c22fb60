// Great-circle distance in metres, between a latitude and a longitude in degrees. It grows with the
// chord between the points of the unit sphere, which is Euclidean.
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/coordinate_names.h"
#include "core/space/vector/geometry.h"

namespace nearwell {
namespace {

constexpr double kEarthRadius = 6'371'008.8;  // The mean radius of the IUGG.
constexpr double kRadiansPerDegree = std::numbers::pi / 180;

// The result is exactly 0 at a pole, where longitudes must not matter.
double ComputeParallelRadius(double latitude) {
  return std::sin((90 - std::abs(latitude)) * kRadiansPerDegree);
}

double ComputeHaversine(double degrees) {
  return Square(std::sin(std::abs(degrees) * (kRadiansPerDegree / 2)));
}

class HaversineGeometry final : public Geometry {
 public:
  Status Check(Vector vector) const override {
    if (vector.size() != 2)
      return InvalidArgument("vector has dimension {}; expected a latitude and a longitude",
                             vector.size());
    if (std::abs(vector[0]) > 90)
      return InvalidArgument("the latitude, vector[0], is {}; expected -90 to 90", vector[0]);
    if (vector[1] < -180 || vector[1] > 360)
      return InvalidArgument("the longitude, vector[1], is {}; expected -180 to 360", vector[1]);
    return OkStatus();
  }

  uint32_t dimension() const override { return 2; }
  size_t GetImageDimension(size_t /*dimension*/) const override { return 3; }

  double Distance(Vector a, Vector b) const override {
    const double haversine = ComputeHaversine(double{a[0]} - b[0]) +
                             ComputeParallelRadius(a[0]) * ComputeParallelRadius(b[0]) *
                                 ComputeHaversine(std::remainder(double{a[1]} - b[1], 360));
    return FromMetric(2 * std::sqrt(haversine));
  }

  // Beyond the antipode, this goes on rising.
  double ToMetric(double reported) const override {
    const double angle = reported / kEarthRadius;
    return angle < std::numbers::pi ? 2 * std::sin(angle / 2) : 2 + (angle - std::numbers::pi);
  }
  double FromMetric(double metric) const override {
    return 2 * kEarthRadius * std::asin(std::min(metric / 2, 1.0));
  }
  bool reports_metric() const override { return false; }

  ContentHash HashContent(Vector vector) const override {
    const float longitude = vector[1] >= 180 ? vector[1] - 360 : vector[1];
    return HashVector(std::array{vector[0], std::abs(vector[0]) == 90 ? 0 : longitude});
  }

  double Embed(Vector vector, std::span<double> image) const override {
    const double radius = ComputeParallelRadius(vector[0]);
    image[0] = radius * std::cos(vector[1] * kRadiansPerDegree);
    image[1] = radius * std::sin(vector[1] * kRadiansPerDegree);
    image[2] = std::sin(vector[0] * kRadiansPerDegree);
    return 1e-14;
  }
};

// In the wrong order, most coordinates would be accepted, and every distance would be wrong.
Status CheckCoordinateOrder(const Options& options) {
  const auto columns = options.find("columns");
  if (columns == options.end()) return OkStatus();
  const std::string names = absl::AsciiStrToLower(columns->second);
  const std::vector<std::string> tokens = absl::StrSplit(names, '"');
  if (tokens.size() < 2 || !IsLongitudeName(tokens[1])) return OkStatus();
  return InvalidArgument(
      "the columns are {}; metric haversine expects the latitude first, so list the columns in "
      "that order",
      columns->second);
}

}  // namespace

extern const MetricType kHaversineMetric = {
    .name = "haversine",
    .kind = ObjectKind::kVector,
    .options = {},
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      RETURN_IF_ERROR(CheckCoordinateOrder(settings.options));
      return MakeEuclideanSpace(std::make_shared<HaversineGeometry>(), settings.options);
    }};

}  // namespace nearwell
