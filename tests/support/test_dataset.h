// Random data generators, each paired with a metric. Every property test runs on a dataset added
// here.
#pragma once

#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "core/collection/schema.h"

namespace nearwell {

using Random = std::mt19937_64;

struct TestDataset {
  std::string name;
  CollectionConfig config;
  std::function<std::string(Random&)> generate_object;
  // Reference implementation of the reported distance. It shares no code with the server. It is
  // null for a distance that is not defined without statistics.
  std::function<double(const std::string&, const std::string&)> distance;

  std::vector<std::string> GenerateObjects(size_t count, Random& random) const;
};

template <typename Text>
size_t ReferenceLevenshtein(const Text& a, const Text& b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const auto symbol : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = std::exchange(diagonal, row[j]) + (symbol == b[j - 1] ? 0 : 1);
      row[j] = std::min(replaced, 1 + std::min(row[j], row[j - 1]));
    }
  }
  return row.back();
}

const std::vector<TestDataset>& GetTestDatasets();
const TestDataset& FindTestDataset(std::string_view name);

}  // namespace nearwell
