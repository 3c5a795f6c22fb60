#include <algorithm>
#include <cmath>

#include "base/aligned.h"
#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/geometry.h"

namespace nearwell {
namespace {

// Normalizes each query once, and each object once for all its queries.
class CosineDistanceComputer final : public DistanceComputer {
 public:
  void Bind(Objects queries) override {
    dimension_ = decoder_.Decode(queries.front()).size();
    directions_.resize((queries.size() + 1) * stride());
    for (size_t i = 0; i < queries.size(); ++i)
      Normalize(decoder_.Decode(queries[i]), GetDirection(i + 1).data());
  }

  void ComputeDistances(std::string_view object, std::span<const uint32_t> query_indices,
                        double* distances) override {
    Normalize(decoder_.Decode(object), GetDirection(0).data());
    for (const uint32_t query : query_indices)
      *distances++ = UnitCosineDistance(GetDirection(query + 1), GetDirection(0));
  }

 private:
  size_t stride() const { return RoundUp(dimension_, kCacheLineBytes / sizeof(double)); }
  std::span<double> GetDirection(size_t row) { return {&directions_[row * stride()], dimension_}; }

  VectorDecoder decoder_;
  size_t dimension_ = 0;
  AlignedVector<double> directions_;  // That of the current object, and then those of the queries.
};

// 1 - cosine is half the square of the chord between the two directions, and the chord is a metric.
class CosineGeometry final : public Geometry {
 public:
  Status Check(Vector vector) const override {
    if (std::ranges::any_of(vector, [](float value) { return value != 0; })) return OkStatus();
    return InvalidArgument("the vector is zero; cosine distance requires a nonzero vector");
  }

  double Distance(Vector a, Vector b) const override {
    // A search passes the same `a` many times in a row, so its direction is cached.
    thread_local std::vector<float> cached_a;
    thread_local std::array<AlignedVector<double>, 2> directions;
    auto& [a_direction, b_direction] = directions;
    if (AsBytes(cached_a) != AsBytes(a)) {
      a_direction.resize(a.size());
      b_direction.resize(a.size());
      cached_a.assign_range(a);
      Normalize(a, a_direction.data());
    }
    Normalize(b, b_direction.data());
    return UnitCosineDistance(a_direction, b_direction);
  }

  std::unique_ptr<DistanceComputer> NewDistanceComputer() const override {
    return std::make_unique<CosineDistanceComputer>();
  }

  double ToMetric(double reported) const override { return std::sqrt(2 * reported); }

  double FromMetric(double metric) const override { return metric * metric / 2; }
  bool reports_metric() const override { return false; }

  ContentHash HashContent(Vector vector) const override {
    std::vector<double> direction(vector.size());
    ScaleByMaxAbs(vector, direction.data());
    return HashBytes(AsBytes(direction));
  }

  double Embed(Vector vector, std::span<double> image) const override {
    const double scale = 1 / std::sqrt(SquaredNorm(vector));
    std::ranges::transform(vector, image.begin(), [&](float value) { return value * scale; });
    // This exceeds the rounding error of `image`, and of Distance(), at any allowed
    // dimension.
    return 1e-10;
  }
};

}  // namespace

extern const MetricType kCosineMetric = {
    .name = "cosine",
    .kind = ObjectKind::kVector,
    .options = kEuclideanOptions,
    .missing_distance = 1,
    .similarity_offset = 1,
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      return MakeEuclideanSpace(std::make_shared<CosineGeometry>(), settings.options);
    }};

}  // namespace nearwell
