// Hamming and Jaccard distance between fingerprints.
#include "base/limits.h"
#include "core/runtime/sampling.h"
#include "core/space/bits/bit_quantizer.h"

namespace nearwell {
namespace {

class BitSpace final : public Space {
 public:
  explicit BitSpace(BitMetric metric) : metric_(metric) {}

  StatusOr<uint32_t> Check(std::string_view object) const override {
    const size_t bits = 8 * object.size();
    if (bits > 0 && bits <= limits::kDimensions) return static_cast<uint32_t>(bits);
    return InvalidArgument("the fingerprint has {} bits; expected 1 to {}", bits,
                           limits::kDimensions);
  }

  double Distance(std::string_view a, std::string_view b) const override {
    return BitDistance(metric_, CountDifferences(a, b), CountBits(a) + CountBits(b));
  }

  double disjoint_distance() const override {
    return metric_ == BitMetric::kJaccard ? 1 : kInfinity;
  }
  uint32_t max_denominator() const override {
    return metric_ == BitMetric::kJaccard ? limits::kDimensions : 1;
  }

  std::shared_ptr<const Quantizer> CreateUntrainedQuantizer(uint32_t dimension) const override {
    return std::make_shared<BitQuantizer>(metric_,
                                          MakeUnfoldedShape(DivideRoundingUp(dimension, 8)));
  }

  // Unfolded sketches are the fastest while they are cached. If they cannot be, selects the
  // shortest fold that retains more than kMinRetainedFraction of the differing bits between sampled
  // fingerprints.
  StatusOr<std::shared_ptr<const Quantizer>> Train(Objects objects, TrainingHints hints,
                                                   const TaskContext& /*task*/) const override {
    constexpr double kMinRetainedFraction = 0.7;
    // When the nearest neighbours are distant, most items pass the sketch filter and cost several
    // times more, so a smaller ratio is not worthwhile.
    constexpr size_t kMinCompressionRatio = 4;
    const BitQuantizer::Shape unfolded = MakeUnfoldedShape(objects.front().size());
    if (std::max(hints.items, objects.size()) * unfolded.bytes <= hints.memory_bytes)
      return std::make_shared<BitQuantizer>(metric_, unfolded);
    const std::vector<uint32_t> sample = SampleIndices(objects.size(), 256);
    const auto sum_differences = [&](BitQuantizer::Shape shape) {
      const BitQuantizer quantizer(metric_, shape);
      double sum = 0;
      for (size_t i = 1; i < sample.size(); ++i) {
        sum += CountDifferences(AsBytes(quantizer.Fold(objects[sample[i - 1]])),
                                AsBytes(quantizer.Fold(objects[sample[i]])));
      }
      return sum;
    };
    const double min_differences = kMinRetainedFraction * sum_differences(unfolded);
    for (BitQuantizer::Shape shape = {unfolded.bytes, 4};
         kMinCompressionRatio * shape.words <= unfolded.words; shape.words *= 2) {
      if (sum_differences(shape) > min_differences)
        return std::make_shared<BitQuantizer>(metric_, shape);
    }
    return std::make_shared<BitQuantizer>(metric_, unfolded);
  }

  StatusOr<std::shared_ptr<const Quantizer>> LoadQuantizer(std::string_view bytes) const override {
    ByteReader reader(bytes);
    const auto shape = reader.Get<BitQuantizer::Shape>();
    RETURN_IF_ERROR(reader.Finish("quantizer", shape.words > 0));
    return std::make_shared<BitQuantizer>(metric_, shape);
  }

 private:
  static BitQuantizer::Shape MakeUnfoldedShape(size_t bytes) {
    return {static_cast<uint32_t>(bytes),
            static_cast<uint32_t>(DivideRoundingUp(bytes, sizeof(uint64_t)))};
  }

  BitMetric metric_;
};

template <BitMetric kMetric>
StatusOr<std::shared_ptr<const Space>> CreateSpace(const SpaceSettings& /*settings*/) {
  return std::make_shared<BitSpace>(kMetric);
}

}  // namespace

extern const MetricType kHammingMetric = {.name = "hamming",
                                          .kind = ObjectKind::kBits,
                                          .options = {},
                                          .make = CreateSpace<BitMetric::kHamming>};
extern const MetricType kJaccardMetric = {.name = "jaccard",
                                          .kind = ObjectKind::kBits,
                                          .options = {},
                                          .missing_distance = 1,
                                          .similarity_offset = 1,
                                          .make = CreateSpace<BitMetric::kJaccard>};

}  // namespace nearwell
