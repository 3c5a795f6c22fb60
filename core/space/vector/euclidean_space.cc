
#include "base/limits.h"
#include "core/space/vector/euclidean_quantizer.h"
#include "core/space/vector/geometry.h"
#include "core/space/vector/reweighted_space.h"
#include "core/space/vector/training.h"

namespace nearwell {
namespace {

SketchOptions GetSketchOptions(const Options& options) {
  SketchOptions sketch{kSketchWidthOption.GetNumber(options), std::nullopt};
  if (sketch.width || options.contains(kSketchBitsOption.name))
    sketch.bits = kSketchBitsOption.GetText(options).front() - '0';
  return sketch;
}

class EuclideanSpace final : public Space {
 public:
  EuclideanSpace(std::shared_ptr<const Geometry> geometry, const Options& options)
      : geometry_(std::move(geometry)),
        stores_float16_(SelectsFloat16(options)),
        has_sketches_(kSketchesOption.IsEnabled(options)),
        sketch_options_(has_sketches_ ? GetSketchOptions(options)
                                      : SketchOptions{limits::kDimensions, 8}),
        // A reported distance is a rounded sum of at most limits::kDimensions terms. If a scorer
        // offers it unconverted, the indexes' own margins cover the rounding error.
        margin_(!has_sketches_ && geometry_->reports_metric() ? 0 : 1e-10) {}

  StatusOr<uint32_t> Check(std::string_view object) const override {
    VectorDecoder decoder;
    const Vector vector = decoder.Decode(object);
    ASSIGN_OR_RETURN(const uint32_t size, CheckVector(vector));
    RETURN_IF_ERROR(geometry_->Check(vector));
    return size;
  }

  uint32_t dimension() const override { return geometry_->dimension(); }

  double Distance(std::string_view a, std::string_view b) const override {
    const auto [a_vector, b_vector] = DecodeVectors(a, b);
    return geometry_->Distance(a_vector, b_vector);
  }

  std::unique_ptr<DistanceComputer> NewDistanceComputer() const override {
    return geometry_->NewDistanceComputer();
  }

  ContentHash HashContent(std::string_view object) const override {
    return geometry_->HashContent(VectorDecoder().Decode(object));
  }

  bool stores_float16() const override { return stores_float16_; }
  size_t build_weight() const override { return stores_float16_ ? 2 : 1; }

  double GetDistanceUnit(std::string_view query, double reference_norm) const override {
    return geometry_->GetDistanceUnit(VectorDecoder().Decode(query), reference_norm);
  }

  StatusOr<std::shared_ptr<const Space>> Reweight(std::span<const double> weights) const override {
    if (!geometry_->GetWeight(0)) return Space::Reweight(weights);
    return MakeReweightedSpace(*geometry_, weights);
  }

  double ToMetric(double reported) const override {
    return geometry_->ToMetric(reported) * (1 + margin_);
  }

  double ToInnerMetric(double reported) const override {
    return geometry_->ToInnerMetric(reported) * (1 - margin_) * (1 - 1e-9);
  }

  double FromMetric(double metric) const override {
    return geometry_->FromMetric(metric * (1 - margin_));
  }

  std::shared_ptr<const Quantizer> CreateUntrainedQuantizer(uint32_t dimension) const override {
    PcaTransform transform;
    transform.geometry = geometry_;
    transform.origin.resize(geometry_->GetImageDimension(dimension));
    return std::make_shared<EuclideanQuantizer>(std::move(transform), has_sketches_);
  }

  StatusOr<std::shared_ptr<const Quantizer>> Train(Objects objects, TrainingHints hints,
                                                   const TaskContext& task) const override {
    ASSIGN_OR_RETURN(PcaTransform transform,
                     TrainPcaTransform(geometry_, objects, hints, sketch_options_, task));
    return std::make_shared<EuclideanQuantizer>(std::move(transform), has_sketches_);
  }

  StatusOr<std::shared_ptr<const Quantizer>> LoadQuantizer(std::string_view bytes) const override {
    return EuclideanQuantizer::Load(geometry_, has_sketches_, bytes);
  }

 private:
  std::shared_ptr<const Geometry> geometry_;
  bool stores_float16_;
  bool has_sketches_;
  SketchOptions sketch_options_;
  double margin_;
};

}  // namespace

std::shared_ptr<const Space> MakeEuclideanSpace(std::shared_ptr<const Geometry> geometry,
                                                const Options& options) {
  return std::make_shared<EuclideanSpace>(std::move(geometry), options);
}

}  // namespace nearwell
