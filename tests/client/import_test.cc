#include <map>
#include <random>

#include "client/cli/progress.h"
#include "client/cli/seen_ids.h"
#include "tests/support/testing.h"

namespace nearwell::cli {
namespace {

TEST(SeenIdsTest, FindsTheFirstRowOfEachRepeatedId) {
  std::mt19937 random(1);
  constexpr std::array kPrefixes = {"a", "a", "a", "a", "a", "a0", "b", ""};
  SeenIds seen_ids;
  std::map<std::string, RowStream::Location> first_locations;
  uint64_t count = 0;
  RowStream::Location location = {0, 0};
  for (int row = 0; row < 20'000; ++row) {
    count += random() % 9 == 0 ? 2 : 1;
    location = {location.file_index + (random() % 99 == 0 ? 1 : 0),
                location.row_number + (random() % 9 == 0 ? 2 : 1)};
    const std::string id =
        fmt::format("{}{}", kPrefixes[row == 0 ? 0 : random() % kPrefixes.size()],
                    random() % 5 == 0 ? random() % (count + 9) : count);
    const auto [entry, is_new] = first_locations.try_emplace(id, location);
    ASSERT_EQ(seen_ids.Add(id, location), is_new ? std::nullopt : std::optional(entry->second))
        << id;
  }
}

TEST(ProgressTest, ReportsRateAndRemainingTime) {
  EXPECT_EQ(DescribeProgress("Importing", 1000, "row", 0.25, 2),
            "Importing: 1000 rows, 25%, 500/s, 6 s left");
  EXPECT_EQ(DescribeProgress("Importing", 1000, "row", std::nullopt, 2),
            "Importing: 1000 rows, 500/s");
}

}  // namespace
}  // namespace nearwell::cli
