#include "core/space/vector/geometry.h"

namespace nearwell {
namespace {

class GeometryDistanceComputer final : public DistanceComputer {
 public:
  explicit GeometryDistanceComputer(const Geometry& geometry) : geometry_(geometry) {}

  void Bind(Objects queries) override { queries_ = queries; }

  void ComputeDistances(std::string_view object, std::span<const uint32_t> query_indices,
                        double* distances) override {
    const Vector item = item_decoder_.Decode(object);
    for (const uint32_t query : query_indices)
      *distances++ = geometry_.Distance(query_decoder_.Decode(queries_[query]), item);
  }

 private:
  const Geometry& geometry_;
  Objects queries_;
  VectorDecoder query_decoder_;
  VectorDecoder item_decoder_;
};

}  // namespace

std::unique_ptr<DistanceComputer> Geometry::NewDistanceComputer() const {
  return std::make_unique<GeometryDistanceComputer>(*this);
}

}  // namespace nearwell
