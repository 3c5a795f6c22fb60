#pragma once

#include "core/space/space.h"
#include "core/space/vector/pca_transform.h"

namespace nearwell {

// Encodes vectors as sketches in the coordinates of one PcaTransform.
class EuclideanQuantizer final : public Quantizer {
 public:
  EuclideanQuantizer(PcaTransform transform, bool has_sketches)
      : transform_(std::move(transform)), has_sketches_(has_sketches) {}

  static StatusOr<std::shared_ptr<const Quantizer>> Load(std::shared_ptr<const Geometry> geometry,
                                                         bool has_sketches, std::string_view bytes);

  const PcaTransform& transform() const { return transform_; }
  bool has_sketches() const override { return has_sketches_; }

  double reference_norm() const override { return transform_.geometry->reference_norm(); }
  bool Fits(Objects objects) const override;
  bool estimates_distances() const override { return !transform_.has_outliers; }

  uint32_t block_slots() const override;
  bool has_details() const override { return transform_.has_fine_sketches(); }
  RandomAccessCosts random_access() const override {
    if (!has_details()) return {64, kUnlimited};
    // Codes below 8 bits are chosen for data that cells hardly prune, where a search scans it all.
    return {transform_.bits < 8 ? 14U : 24U, 128};
  }
  std::string EncodeBlock(Objects objects, std::span<std::string> details) const override;
  std::string Summarise(Objects objects) const override;
  std::unique_ptr<Scorer> NewScorer() const override;
  std::string Serialize() const override;

 private:
  PcaTransform transform_;
  bool has_sketches_;
};

}  // namespace nearwell
