#include "base/dates.h"

#include <gtest/gtest.h>

namespace nearwell {
namespace {

TEST(DatesTest, ParsesIsoForms) {
  for (const char* text :
       {"2024-03-01", "2024-03-01T00:00", "2024-03-01 00:00:00.000", "2024-03-01t00:00:00z",
        "2024-03-01T09:00:00+09:00", "2024-02-29T18:30-0530", "2024-03-01T01:00:00+01"}) {
    EXPECT_EQ(ParseIsoInstant(text).value_or({}).seconds, 1'709'251'200) << text;
  }
  EXPECT_EQ(ParseIsoInstant("1969-12-31T23:59:59.25").value_or({}).seconds, -1);
  EXPECT_EQ(ParseIsoInstant("1970-01-01T00:00:00.1234567891").value_or({}).nanoseconds,
            123'456'789);
  for (const char* text :
       {"", "2024", "2023-02-29", "2024-3-01T00:00", "2024-03-01T", "2024-03-01 x",
        "2024-03-01T24:00", "2024-03-01T10", "2024-03-01T10:00:00.", "2024-03-011"}) {
    EXPECT_FALSE(ParseIsoInstant(text)) << text;
  }
}

TEST(DatesTest, ConvertsOtherSpellings) {
  for (const char* text :
       {"5/3/2023", "05.03.2023", "2023/3/5", "5 March 2023", "Mar 5, 2023", "05-MAR-2023"})
    EXPECT_EQ(ConvertToIso(text, DateOrder::kDayFirst), "2023-03-05") << text;
  EXPECT_EQ(ConvertToIso("3/5/2023 12:05 AM", DateOrder::kMonthFirst), "2023-03-05T00:05");
  EXPECT_EQ(ConvertToIso("3/5/2023 2:05:09 pm", DateOrder::kMonthFirst), "2023-03-05T14:05:09");
  EXPECT_EQ(ConvertToIso("2023-03-05 14:05:09 UTC", DateOrder::kMonthFirst),
            "2023-03-05T14:05:09Z");
  EXPECT_EQ(ConvertToIso("5/3/99", DateOrder::kDayFirst, /*allows_short_year=*/true), "1999-03-05");
  for (const char* text :
       {"5/3/99", "13/13/2023", "5/3-2023", "5 3 2023", "1.2.3", "5/3/2023 noon", "May"})
    EXPECT_FALSE(ConvertToIso(text, DateOrder::kDayFirst)) << text;
}

}  // namespace
}  // namespace nearwell
