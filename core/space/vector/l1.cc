// Manhattan distance.
//
// A block quantizes its vectors to 8 bits within their bounding box. A distance is the query's
// distance to the box plus the distance from the clamped query, so only a point inside the box has
// to be encoded. A block is a Header in one cache line, the codes, and then the box's lower corner.
#include <algorithm>

#include "core/space/single_quantizer_space.h"
#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/manhattan_kernels.h"
#include "core/space/vector/vector.h"

namespace nearwell {
namespace {

constexpr size_t kGroup = kManhattanGroup;

struct Header {
  double step;
  double error;  // The maximum distance from a code to its vector.
};

class ManhattanScorer final : public Scorer {
 public:
  void Bind(std::span<const std::string_view> queries, uint32_t /*k*/) override {
    decoders_.resize(queries.size());
    queries_.clear();
    for (const auto& [decoder, query] : std::views::zip(decoders_, queries))
      queries_.push_back(decoder.Decode(query));
  }

  Status Scan(const Block& block, std::span<QueryContext* const> contexts) override {
    const auto header = LoadUnaligned<Header>(block.sketches.data());
    const uint8_t* const codes = AsSpan<uint8_t>(block.sketches.substr(kCacheLineBytes)).data();
    const size_t group_count = DivideRoundingUp(block.end, kGroup);
    candidates_.resize(group_count * kGroup + 1);
    for (QueryContext* context : contexts) {
      const Vector query = queries_[context->query];
      code_.resize(RoundUp(query.size(), kGroup));
      const ManhattanCode encoded =
          EncodeManhattan(query, AsSpan<float>(block.sketches).last(query.size()).data(),
                          header.step, code_.data());
      const double error = encoded.error + header.error;
      const double base_bound = encoded.box_distance - error;
      if (base_bound > context->candidate_set.cutoff()) continue;
      // Adding 1 covers the rounding of the division.
      const double max_sum = std::min<double>(
          (context->candidate_set.cutoff() - base_bound) / header.step + 1, UINT32_MAX);
      const size_t count = FilterManhattan(code_, codes, group_count,
                                           static_cast<uint32_t>(max_sum), candidates_.data());
      for (const auto [position, sum] : std::span(candidates_).first(count)) {
        const double lower = base_bound + header.step * sum;
        if (block.Excludes(position)) continue;
        context->candidate_set.Offer({lower, lower + 2 * error, block.Item(position)});
      }
    }
    return OkStatus();
  }

 private:
  std::vector<VectorDecoder> decoders_;
  std::vector<Vector> queries_;
  std::vector<uint8_t> code_;
  std::vector<SumCandidate> candidates_;
};

// Each block stores its own scale, so this quantizer needs no training.
class ManhattanQuantizer final : public Quantizer {
 public:
  uint32_t block_slots() const override { return 512; }

  std::string EncodeBlock(Objects objects, std::span<std::string> /*details*/) const override {
    VectorDecoder decoder;
    std::vector<float> low(std::from_range, decoder.Decode(objects.front()));
    std::vector<float> high = low;
    for (const std::string_view object : objects) {
      const Vector vector = decoder.Decode(object);
      for (size_t i = 0; i < vector.size(); ++i) {
        low[i] = std::min(low[i], vector[i]);
        high[i] = std::max(high[i], vector[i]);
      }
    }
    constexpr double kMinStep = 1e-60;
    Header header = {kMinStep, 0};
    for (size_t i = 0; i < low.size(); ++i) {
      header.step = std::max(header.step, (double{high[i]} - low[i]) / 255);
    }

    std::vector<uint8_t> code(RoundUp(low.size(), kGroup));
    std::string codes(RoundUp(objects.size(), kGroup) * code.size(), '\0');
    for (size_t item = 0; item < objects.size(); ++item) {
      const ManhattanCode encoded =
          EncodeManhattan(decoder.Decode(objects[item]), low.data(), header.step, code.data());
      header.error = std::max(header.error, encoded.box_distance + encoded.error);
      char* const group = &codes[item / kGroup * kGroup * code.size()];
      for (size_t i = 0; i < code.size(); i += kGroup) {
        std::memcpy(group + (i + item % kGroup) * kGroup, &code[i], kGroup);
      }
    }
    return PadToCacheLine(header).append(codes).append(AsBytes(low));
  }

  std::unique_ptr<Scorer> NewScorer() const override { return std::make_unique<ManhattanScorer>(); }
  std::string Serialize() const override { return {}; }
};

class ManhattanSpace final : public SingleQuantizerSpace {
 public:
  explicit ManhattanSpace(bool stores_float16)
      : SingleQuantizerSpace(std::make_shared<ManhattanQuantizer>()),
        stores_float16_(stores_float16) {}

  StatusOr<uint32_t> Check(std::string_view object) const override {
    return CheckVector(VectorDecoder().Decode(object));
  }
  double Distance(std::string_view a, std::string_view b) const override {
    return std::apply(L1, DecodeVectors(a, b));
  }

  ContentHash HashContent(std::string_view object) const override {
    return HashVector(VectorDecoder().Decode(object));
  }

  bool stores_float16() const override { return stores_float16_; }

 private:
  bool stores_float16_;
};

}  // namespace

extern const MetricType kL1Metric = {
    .name = "l1",
    .kind = ObjectKind::kVector,
    .options = {&kDtypeOption, 1},
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      return std::make_shared<ManhattanSpace>(SelectsFloat16(settings.options));
    }};

}  // namespace nearwell
