#pragma once

#include "tests/support/checked_collection.h"

namespace nearwell {

// Returns the names of the index types that support `metric`.
inline std::vector<std::string> ListCompatibleIndexes(const std::string& metric) {
  std::vector<std::string> names;
  for (const IndexType* index : GetIndexTypes()) {
    if (Schema::Create({"test", metric, std::string(index->name), {}}).ok()) {
      names.emplace_back(index->name);
    }
  }
  return names;
}

// Fixture for edge cases that have broken other systems. The parameter is an index name.
class CasesTest : public testing::TestWithParam<std::string> {
 protected:
  // Inserts `items`, then runs `check` on the tail and again after sealing.
  static void CheckTailAndSealed(const std::string& metric, const Items& items,
                                 absl::FunctionRef<void(CheckedCollection&)> check,
                                 const Options& options = {}) {
    CheckedCollection collection({"test", metric, GetParam(), {options, {}, {}}});
    collection.Put(items);
    check(collection);
    collection.Seal();
    check(collection);
  }
};

#define INSTANTIATE_CASES(suite, metric)                                                 \
  INSTANTIATE_TEST_SUITE_P(All, suite, testing::ValuesIn(ListCompatibleIndexes(metric)), \
                           [](const auto& test) { return test.param; })

}  // namespace nearwell
