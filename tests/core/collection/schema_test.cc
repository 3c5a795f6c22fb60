#include "core/collection/schema.h"

#include "tests/support/testing.h"

namespace nearwell {
namespace {

StatusOr<Schema> MakeSchema(const std::string& metric, const SpaceSettings& settings,
                            const std::string& index = "auto") {
  return Schema::Create({"test", metric, index, settings});
}

StatusOr<Schema> MakeMahalanobisSchema(const std::vector<double>& matrix,
                                       const Options& options = {}) {
  return MakeSchema("mahalanobis", {options, {}, matrix});
}

TEST(SchemaTest, ReportsUnknownNames) {
  EXPECT_THAT(MakeSchema("l3", {}), IsInvalid("expected one of l2, cosine"));
  EXPECT_THAT(MakeSchema("", {}), IsInvalid("metric is missing"));
  EXPECT_THAT(MakeSchema("l2", {}, "hnsw"), IsInvalid("index is \"hnsw\""));
  EXPECT_THAT(MakeSchema("l2", {{{"cels", "4"}}, {}, {}}, "voronoi"),
              IsInvalid("unknown option \"cels\""));
  EXPECT_THAT(MakeSchema("l2", {{}, {1, 2}, {}}), IsInvalid("does not accept weights"));
  EXPECT_THAT(Schema::Create({"a/b", "l2", "auto", {}}), IsInvalid("collection is \"a/b\""));
}

TEST(SchemaTest, ValidatesOptionValues) {
  for (const char* value : {"0", "4097", "1.5", "many", "nan", ""}) {
    EXPECT_THAT(MakeSchema("l2", {{{"cells", value}}, {}, {}}, "voronoi"),
                IsInvalid("an integer from 1 to 4096"))
        << value;
  }
}

TEST(SchemaTest, RejectsSingularCovarianceAndSuggestsRidge) {
  // The first matrix is the covariance of (1, 2), (2, 4) and (3, 6). The second is positive
  // definite only by rounding error.
  EXPECT_THAT(MakeMahalanobisSchema({1, 2, 2, 4}), IsInvalid("ridge"));
  EXPECT_THAT(MakeMahalanobisSchema({2.0 / 3, 4.0 / 3, 4.0 / 3, 8.0 / 3 + 1e-15}),
              IsInvalid("singular"));
  EXPECT_THAT(MakeMahalanobisSchema({1, 0, 0, 0}), IsInvalid("singular"));
  EXPECT_TRUE(MakeMahalanobisSchema({1, 2, 2, 4}, {{"ridge", "0.01"}}).ok());
}

TEST(SchemaTest, AcceptsVariablesInVeryDifferentUnits) {
  const Schema schema = ValueOrThrow(MakeMahalanobisSchema({1e-12, 0, 0, 1e12}));
  EXPECT_NEAR(schema.fields[0].space->Distance(EncodeFloats({0, 0}), EncodeFloats({3e-6F, 4e6F})),
              5, 1e-6);
}

TEST(SchemaTest, RejectsMalformedMatrices) {
  EXPECT_THAT(MakeMahalanobisSchema({1, 0, 1}), IsInvalid("square"));
  EXPECT_THAT(MakeMahalanobisSchema({1, 0.5, 0, 1}), IsInvalid("not symmetric"));
  EXPECT_THAT(MakeMahalanobisSchema({1, NAN, NAN, 1}), IsInvalid("covariance[0][1] is nan"));
  EXPECT_THAT(MakeSchema("mahalanobis", {{}, {1, -1}, {}}), IsInvalid("weights[1] is -1"));
  EXPECT_THAT(MakeSchema("mahalanobis", {}), IsInvalid("exactly one of weights and covariance"));
}

}  // namespace
}  // namespace nearwell
