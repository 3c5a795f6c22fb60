// Compares every metric, index, query type and SIMD level with brute force, under random
// operations.
#include "core/runtime/sampling.h"
#include "core/space/simd_level.h"
#include "tests/support/cases.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

struct Combination {
  const TestDataset* dataset;
  std::string index;
};

std::vector<Combination> ListCombinations() {
  std::vector<Combination> combinations;
  for (const TestDataset& dataset : GetTestDatasets()) {
    const std::vector<std::string> indexes = ListCompatibleIndexes(dataset.config.metric);
    for (const std::string& index : indexes) combinations.push_back({&dataset, index});
    // The exact searches of a graph are those of `auto`.
    if (!std::ranges::contains(indexes, "graph"))
      combinations.push_back({&dataset, std::string(kAutoIndex)});
  }
  return combinations;
}

class OracleTest : public testing::TestWithParam<Combination> {
 protected:
  OracleTest() : collection_(MakeConfig()) {}
  ~OracleTest() override { SetSimdLevel(GetSupportedSimdLevels().front()).IgnoreError(); }

  static CollectionConfig MakeConfig() {
    CollectionConfig config = GetParam().dataset->config;
    config.index = GetParam().index;
    return config;
  }

  std::string GenerateId() { return std::to_string(random_() % 6000); }

  void Put(size_t count) {
    Items items;
    for (std::string& object : GetParam().dataset->GenerateObjects(count, random_)) {
      items.emplace_back(GenerateId(), std::move(object));
    }
    collection_.Put(items);
  }

  void Delete(size_t count) {
    std::vector<std::string> ids(count);
    for (std::string& id : ids) id = GenerateId();
    collection_.Delete(ids);
  }

  void RunRandomOperation() {
    switch (random_() % 8) {
      case 0:
        return Put(1 + random_() % 1200);
      case 1:
        return Delete(1 + random_() % 1500);
      case 2:
        return collection_.Reopen();
      case 3:
      case 4:
        return collection_.Seal();
      default:
        Put(1 + random_() % 40);
        return Delete(random_() % 10);
    }
  }

  void ExpectExact() {
    std::vector<std::string> queries = GetParam().dataset->GenerateObjects(4, random_);
    for (int i = 0; i < 3; ++i) {
      queries.push_back(collection_.items().lower_bound("1" + GenerateId())->second);
    }
    collection_.ExpectExact(queries);
  }

  Random random_ =
      CreateSeededRandom(std::hash<std::string>()(GetParam().dataset->name + GetParam().index));
  CheckedCollection collection_;
};

// Segments built at one SIMD level are searched at the next, as when a data directory moves between
// machines.
TEST_P(OracleTest, MatchesBruteForce) {
  Put(4000);
  ExpectExact();
  collection_.Seal();
  for (const std::string& level : GetSupportedSimdLevels()) {
    SCOPED_TRACE(level);
    collection_.Close();
    ValueOrThrow(SetSimdLevel(level));
    collection_.Reopen();
    for (int step = 0; step < 6; ++step) {
      RunRandomOperation();
      if (step % 3 == 0) ExpectExact();
      if (HasFailure()) return;
    }
    collection_.ExpectSameItems();
  }
  ValueOrThrow(SetSimdLevel(GetSupportedSimdLevels().front()));
  Put(100);
  collection_.ExpectQuotaGuarantees(GetParam().dataset->GenerateObjects(3, random_));
  for (const double threshold : {50'000, 4000, 300}) {
    collection_.SetFilter(fmt::format("n < {}", threshold), [=](const std::string& id) {
      return GetNumericAttribute(id) < threshold;
    });
    ExpectExact();
    Delete(300);
    collection_.ExpectQuotaGuarantees(GetParam().dataset->GenerateObjects(2, random_));
  }
  collection_.SetFilter("", {});
  collection_.Optimize();
  ExpectExact();
}

INSTANTIATE_TEST_SUITE_P(All, OracleTest, testing::ValuesIn(ListCombinations()),
                         [](const auto& test) {
                           return test.param.dataset->name + "_" + test.param.index;
                         });

}  // namespace
}  // namespace nearwell
