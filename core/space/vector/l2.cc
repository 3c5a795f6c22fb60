#include <algorithm>
#include <cmath>

#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/geometry.h"

namespace nearwell {
namespace {

class L2Geometry final : public Geometry {
 public:
  double Distance(Vector a, Vector b) const override { return std::sqrt(SquaredL2(a, b)); }

  double Embed(Vector vector, std::span<double> image) const override {
    std::ranges::copy(vector, image.begin());
    return 0;
  }

  std::optional<double> GetWeight(size_t /*coordinate*/) const override { return 1; }
};

}  // namespace

extern const MetricType kL2Metric = {
    .name = "l2",
    .kind = ObjectKind::kVector,
    .options = kEuclideanOptions,
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      return MakeEuclideanSpace(std::make_shared<L2Geometry>(), settings.options);
    }};

}  // namespace nearwell
