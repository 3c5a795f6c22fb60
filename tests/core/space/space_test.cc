// Tests the contract of every Space on every test dataset.
#include "core/index/sketched_set.h"
#include "core/runtime/sampling.h"
#include "core/space/simd_level.h"
#include "tests/support/test_dataset.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

class SpaceTest : public testing::TestWithParam<TestDataset> {
 protected:
  ~SpaceTest() override { SetSimdLevel(GetSupportedSimdLevels().front()).IgnoreError(); }

  double ComputeMetricDistance(const std::string& a, const std::string& b) const {
    return space_->ToMetric(space_->Distance(a, b));
  }

  // Returns the scorer's distance bounds from `query` to every object, with pruning disabled.
  std::vector<Interval> ComputeBounds(const Quantizer& quantizer, std::string_view query) const {
    const std::vector<std::string_view> views(std::from_range, objects_);
    std::vector<Interval> bounds(views.size(), {kInfinity, -1});
    ValueOrThrow(
        ValueOrThrow(SketchedSet::Encode(quantizer, views, MakeIndexRange(views.size()), {}))
            ->ComputeDistanceBounds({&query, 1}, {}, bounds));
    return bounds;
  }

  Random random_ = CreateSeededRandom();
  std::shared_ptr<const Space> space_ =
      ValueOrThrow(Schema::Create(GetParam().config)).fields[0].space;
  std::vector<std::string> objects_ = GetParam().GenerateObjects(1500, random_);
};

TEST_P(SpaceTest, DistanceMatchesReferenceAndIsIdenticalAtEverySimdLevel) {
  std::vector<double> distances;
  for (size_t i = 1; i < objects_.size(); ++i) {
    distances.push_back(space_->Distance(objects_[i - 1], objects_[i]));
    const double expected = GetParam().distance(objects_[i - 1], objects_[i]);
    // The reference formula 1 - cosine suffers catastrophic cancellation.
    const std::string& metric = GetParam().config.metric;
    const bool is_complement =
        std::ranges::contains(std::array{"cosine", "tfidf", "morph", "jaro_winkler"}, metric);
    // The reference gives a pole a radius of about a picometre.
    const double absolute_tolerance = is_complement ? 1e-15 : metric == "haversine" ? 1e-11 : 0;
    ASSERT_NEAR(distances.back(), expected, 1e-12 * std::abs(expected) + absolute_tolerance);
  }
  for (const std::string& level : GetSupportedSimdLevels()) {
    ValueOrThrow(SetSimdLevel(level));
    for (size_t i = 1; i < objects_.size(); ++i) {
      ASSERT_EQ(space_->Distance(objects_[i - 1], objects_[i]), distances[i - 1]) << level;
    }
  }
}

TEST_P(SpaceTest, SatisfiesMetricAxioms) {
  const SpaceTraits traits =
      ValueOrThrow(Schema::Create(GetParam().config)).fields[0].metric->traits;
  for (size_t i = 2; i < objects_.size(); ++i) {
    const std::string& a = objects_[i - 2];
    const std::string& b = objects_[i - 1];
    const std::string& c = objects_[i];
    ASSERT_TRUE(traits.can_be_negative ? space_->Distance(a, a) <= 0 : space_->Distance(a, a) == 0);
    ASSERT_EQ(space_->Distance(a, b), space_->Distance(b, a));
    if (!traits.is_metric) continue;
    ASSERT_LE(ComputeMetricDistance(a, c),
              (ComputeMetricDistance(a, b) + ComputeMetricDistance(b, c)) * (1 + 1e-12));
  }
}

TEST_P(SpaceTest, SketchBoundsContainExactDistance) {
  const std::vector<std::string> training_sample = GetParam().GenerateObjects(1100, random_);
  const auto trained = ValueOrThrow(
      space_->Train(std::vector<std::string_view>(std::from_range, training_sample), {}, {}));
  const auto stale =
      ValueOrThrow(space_->Train(std::array<std::string_view, 1>{training_sample.front()}, {}, {}));
  const auto blank =
      space_->CreateUntrainedQuantizer(ValueOrThrow(space_->Check(training_sample.front())));
  for (const std::string& level : GetSupportedSimdLevels()) {
    ValueOrThrow(SetSimdLevel(level));
    for (const auto& quantizer :
         {ValueOrThrow(space_->LoadQuantizer(trained->Serialize())), stale, blank}) {
      for (const std::string& query : {objects_[7], GetParam().generate_object(random_)}) {
        const double unit = space_->GetDistanceUnit(query, quantizer->reference_norm());
        for (size_t i = 0; const Interval& bounds : ComputeBounds(*quantizer, query)) {
          const double distance = space_->ToMetric(space_->Distance(query, objects_[i++]) / unit);
          ASSERT_LE(bounds.lower, distance) << level;
          ASSERT_GE(bounds.upper * (1 + 1e-9), distance) << level;
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, SpaceTest,
                         testing::ValuesIn(GetTestDatasets() |
                                           std::views::filter([](const TestDataset& dataset) {
                                             return dataset.distance != nullptr;
                                           }) |
                                           std::ranges::to<std::vector>()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace nearwell
