#include "core/space/vector/euclidean_quantizer.h"

#include <algorithm>

#include "core/space/vector/euclidean_scorer.h"
#include "core/space/vector/sketch.h"
#include "core/space/vector/unsketched_scorer.h"

namespace nearwell {

StatusOr<std::shared_ptr<const Quantizer>> EuclideanQuantizer::Load(
    std::shared_ptr<const Geometry> geometry, bool has_sketches, std::string_view bytes) {
  ByteReader reader(bytes);
  PcaTransform transform;
  transform.geometry = std::move(geometry);
  transform.origin = reader.GetArray<double>();
  transform.scale = reader.Get<double>();
  transform.rotates = reader.Get<uint8_t>() != 0;
  transform.bits = reader.Get<int32_t>();
  ASSIGN_OR_RETURN(transform.axes, PanelMatrix::Read(reader));
  if (transform.geometry->reference_norm() > 0) {
    transform.geometry = transform.geometry->WithReferenceNorm(reader.Get<double>());
    transform.has_outliers = reader.Get<uint8_t>() != 0;
  }
  RETURN_IF_ERROR(reader.Finish(
      "quantizer", (!transform.projects() || transform.axes.rows() == transform.dimension()) &&
                       std::ranges::contains(kSketchBits, transform.bits)));
  return std::make_shared<EuclideanQuantizer>(std::move(transform), has_sketches);
}

std::string EuclideanQuantizer::Serialize() const {
  ByteWriter writer;
  writer.PutArray(transform_.origin);
  writer.Put(transform_.scale);
  writer.Put(static_cast<uint8_t>(transform_.rotates));
  writer.Put(static_cast<int32_t>(transform_.bits));
  transform_.axes.Write(writer);
  if (reference_norm() > 0) {
    writer.Put(reference_norm());
    writer.Put(static_cast<uint8_t>(transform_.has_outliers));
  }
  return writer.Finish();
}

bool EuclideanQuantizer::Fits(Objects objects) const {
  // This covers vectors that were normalized in float32.
  constexpr double kTolerance = 1e-5;
  VectorDecoder decoder;
  return reference_norm() == 0 || std::ranges::all_of(objects, [&](std::string_view object) {
           return SquaredNorm(decoder.Decode(object)) <=
                  Square(reference_norm()) * (1 + kTolerance);
         });
}

uint32_t EuclideanQuantizer::block_slots() const {
  // This bounds memory, since all of a block's points are resident while it is encoded.
  constexpr size_t kMaxValues = size_t{1} << 20;
  return static_cast<uint32_t>(
      std::min<size_t>(1024, RoundUp(kMaxValues / transform_.dimension(), kLanes)));
}

// Returns the mean of the leading coordinates of `objects`.
std::string EuclideanQuantizer::Summarise(Objects objects) const {
  std::vector<float> mean(transform_.width());
  Points points;
  for (const std::string_view& object : objects) {
    transform_.TransformVectors({&object, 1}, points);
    for (size_t i = 0; i < mean.size(); ++i) {
      mean[i] += points.leading[0][i] / static_cast<float>(objects.size());
    }
  }
  return std::string(AsBytes(mean));
}

std::string EuclideanQuantizer::EncodeBlock(Objects objects, std::span<std::string> details) const {
  if (!has_sketches_) return {};
  Points points;
  transform_.TransformVectors(objects, points);
  if (has_details()) EncodeFineSketches(points, details);
  return CoarseSketches::Encode(points, transform_.width(), transform_.bits);
}

std::unique_ptr<Scorer> EuclideanQuantizer::NewScorer() const {
  if (!has_sketches_) return std::make_unique<UnsketchedScorer>(transform_);
  return std::make_unique<EuclideanScorer>(transform_, block_slots());
}

}  // namespace nearwell
