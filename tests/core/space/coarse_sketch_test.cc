// Tests the bound of the coarse sketches alone, which the fine sketches would otherwise hide.
#include "core/runtime/sampling.h"
#include "core/space/simd_level.h"
#include "core/space/vector/euclidean_quantizer.h"
#include "core/space/vector/sketch.h"
#include "tests/support/test_dataset.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

// Returns `objects` with each vector multiplied by `scale`, and then shifted by `offset`.
std::vector<std::string> Drift(std::vector<std::string> objects, float scale, float offset) {
  for (std::string& object : objects) {
    std::vector<float> vector(std::from_range, AsSpan<float>(object));
    for (float& value : vector) value = std::clamp(value * scale + offset, -3e38F, 3e38F);
    object = EncodeFloats(vector);
  }
  return objects;
}

class CoarseSketchTest : public testing::TestWithParam<const char*> {
 protected:
  ~CoarseSketchTest() override { SetSimdLevel(GetSupportedSimdLevels().front()).IgnoreError(); }

  // Filters one block of `objects` at each item's exact distance from `query`, in a batch of
  // `batch_size`. Expects that item to be kept, and returns the number of items kept in all.
  size_t ExpectEachItemKeptAtItsDistance(const PcaTransform& transform,
                                         const std::vector<std::string>& objects,
                                         const std::string& query, size_t batch_size) {
    Points points;
    transform.TransformVectors(std::vector<std::string_view>(std::from_range, objects), points);
    const std::string encoded = CoarseSketches::Encode(points, transform.width(), transform.bits);
    const AlignedVector<char> aligned(encoded.begin(), encoded.end());
    const auto sketches = CoarseSketches::View({aligned.data(), aligned.size()}, objects.size(),
                                               transform.width(), transform.bits);
    transform.TransformVectors(std::array{std::string_view(query)}, points);

    std::array<CodeFilterBuffers, CodeFilterState::kMaxBatchSize> buffers;
    std::vector<CodeFilterState> states;
    for (size_t i = 0; i < batch_size; ++i)
      states.push_back(buffers[i].CreateState(transform.width(), objects.size()));
    size_t kept_count = 0;
    for (size_t item = 0; item < objects.size(); ++item) {
      const double distance = space_->ToMetric(space_->Distance(query, objects[item]));
      for (CodeFilterState& state : states) {
        state.point = points.leading[0];
        state.threshold = static_cast<float>(distance * transform.scale + sketches.error +
                                             points.errors[0].leading);
      }
      FilterCodes(sketches.codes, states);
      const std::span kept(states.back().positions, states.back().candidate_count);
      EXPECT_TRUE(std::ranges::contains(kept, item)) << item;
      kept_count += kept.size();
    }
    return kept_count;
  }

  const TestDataset& dataset_ = FindTestDataset(GetParam());
  Random random_ = CreateSeededRandom();
  std::shared_ptr<const Space> space_ =
      ValueOrThrow(Schema::Create(dataset_.config)).fields[0].space;
};

TEST_P(CoarseSketchTest, NeverPrunesAnItemWithinTheThreshold) {
  constexpr size_t kItemCount = 93;
  const std::vector<std::string> sample = dataset_.GenerateObjects(1100, random_);
  const auto quantizer =
      ValueOrThrow(space_->Train(std::vector<std::string_view>(std::from_range, sample), {}, {}));
  const PcaTransform& transform = static_cast<const EuclideanQuantizer&>(*quantizer).transform();
  ASSERT_LT(transform.bits, 8);
  for (const std::string& level : GetSupportedSimdLevels()) {
    SCOPED_TRACE(level);
    ValueOrThrow(SetSimdLevel(level));
    size_t min_kept_count = SIZE_MAX;
    size_t batch_size = 0;
    for (const auto& [scale, offset] :
         {std::pair(1.0F, 0.0F), {1e-3F, 5}, {1e-30F, 0}, {300, -1e4F}, {1e25F, 0}}) {
      SCOPED_TRACE(scale);
      const auto objects = Drift(dataset_.GenerateObjects(kItemCount, random_), scale, offset);
      for (const std::string& query : {objects[3], sample[0]}) {
        batch_size = 1 + batch_size % CodeFilterState::kMaxBatchSize;
        min_kept_count = std::min(
            min_kept_count, ExpectEachItemKeptAtItsDistance(transform, objects, query, batch_size));
      }
    }
    EXPECT_LT(min_kept_count, kItemCount * kItemCount) << "nothing was pruned";
  }
}

INSTANTIATE_TEST_SUITE_P(All, CoarseSketchTest,
                         testing::Values("l2_corners_4_bits", "l2_corners_2_bits",
                                         "l2_tight_4_bits", "l2_outliers_2_bits",
                                         "l2_heavy_tails_4_bits", "cosine_embedding_4_bits"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace nearwell
