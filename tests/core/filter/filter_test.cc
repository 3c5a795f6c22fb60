#include "core/filter/filter.h"

#include "core/filter/predicate.h"
#include "core/runtime/sampling.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

class FilterTest : public ServerTest {
 protected:
  FilterTest() {
    Create(R"({"collection":"p","metric":"L2"})");
    ValueOrThrow(Upsert(R"({"collection":"p","items":[
      {"id":"a","vector":[0],"attributes":{"n":1,"s":"en","ok":true,"tags":["x",2],"o":{"k":5},"a b":"q\"","año":0}},
      {"id":"b","vector":[0],"attributes":{"n":-2.5,"s":"es","ok":false,"tags":[],"o":5}},
      {"id":"c","vector":[0],"attributes":{"n":"1","s":"","ok":null,"tags":"x"}},
      {"id":"d","vector":[0]}]})"));
  }

  // Returns the concatenated ids of the items that match `filter`.
  StatusOr<std::string> GetMatchingIds(const std::string& filter) {
    auto request = ParseProto<v1::SearchRequest>(R"({"collection":"p","vector":[0]})");
    request.set_filter(filter);
    ASSIGN_OR_RETURN(const v1::SearchResponse answer, client_.Search(request));
    return fmt::format("{}", fmt::join(GetHitIds(answer), ""));
  }
};

TEST_F(FilterTest, EvaluatesEveryOperator) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "abcd"},
      {"n = 1", "a"},
      {"n=\"1\"", "c"},
      {"n != 1", "b"},
      {"NOT n = 1", "bcd"},
      {"n < -2", "b"},
      {"n <= 1e0", "ab"},
      {"n > 1", ""},
      {"n >= -2.5", "ab"},
      {"s > 'en'", "b"},
      {"s = \"\"", "c"},
      {"ok = true", "a"},
      {"ok != TRUE", "b"},
      {"tags : \"x\"", "a"},
      {"tags:2", "a"},
      {"tags = \"x\"", "ac"},
      {"tags != 'y'", "bc"},
      {"n == 1", "a"},
      {"n IN (1, -2.5, '1')", "abc"},
      {"n in ()", ""},
      {"s NOT IN ('en', 'fr')", "bc"},
      {"ok IS NULL", "cd"},
      {"tags is not null", "abc"},
      {"s STARTS WITH 'e'", "ab"},
      {"s CONTAINS 's'", "b"},
      {"id != 'a'", "bcd"},
      {"'id' = 'a'", ""},
      {"o.k = 5", "a"},
      {"o = 5", "b"},
      {R"("a b" = "q\"")", "a"},
      {"año = -0", "a"},
      {"missing != 1", ""},
      {"n = 1 or s = \"es\" OR s = ''", "abc"},
      {"(n = 1 OR n < 0) AND NOT (ok = true)", "b"},
      {"NOT NOT n = 1 AND s = 'en'", "a"},
      {"n < 9007199254740992", "ab"}};
  for (const auto& [filter, ids] : cases)
    EXPECT_EQ(ValueOrThrow(GetMatchingIds(filter)), ids) << filter;
}

TEST_F(FilterTest, ReportsErrorColumn) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a = 1 AND b = 2 OR c = 3",
       "column 17 (at \"OR c = 3\"): mixing AND with OR requires parentheses"},
      {"año === 1", "column 7 (at \"= 1\"): expected a number"},
      {"a IN [1]", "column 6 (at \"[1]\"): expected a list in parentheses"},
      {"a IN (1 2)", "expected a comma"},
      {"a = null", "IS NULL"},
      {"a IS 1", "expected NULL"},
      {"a STARTS WITH 1", "expected a quoted string"},
      {"a > 2024-03-01", "a date needs quotes"},
      {"S = 'en'", "column 1: no item has the attribute S; names are case-sensitive, so write s"},
      {"ID = 'a'", "write id"},
      {"s = 10001", "column 5: s has only strings, and 10001 is not one; write s = \"10001\""},
      {"año IN (0, '7')", "column 12: año has only numbers, and '7' is not one; write año = 7"},
      {"ok = 'false'", "write ok = false"},
      {"id = 5", "write id = \"5\""},
      {"s > '21/01/2024'", "is not an ISO 8601 date; write s > \"2024-01-21\""},
      {"a = en", "column 5"},
      {"a = nan", "column 5"},
      {"a = 1x", "column 5"},
      {"a = \"b", "unterminated string"},
      {"a = \"\\n\"", "backslash"},
      {"(a = 1", "column 7 (at the end): expected AND, OR or )"},
      {"a = 1 b = 2", "column 7"},
      {"a", "expected one of ="},
      {" ", "an attribute name"},
      {"a < true", "booleans do not support <"},
      {"a = 18446744073709551616", "beyond 64 bits"},
      {std::string(65, '(') + "a = 1" + std::string(65, ')'), "the limit is 64 levels"},
      {std::string(65'537, '('), "65537 bytes; the limit is 65536"}};
  for (const auto& [filter, message] : cases) {
    EXPECT_THAT(GetMatchingIds(filter), IsInvalid(message)) << filter.substr(0, 50);
  }
}

TEST_F(FilterTest, ComparesValuesByMeaning) {
  ValueOrThrow(Upsert(R"({"collection":"p","items":[
    {"id":"a","vector":[0],"attributes":{"t":"2024-03-01T09:00:00+09:00","n":5,"d":"05/03/2023"}},
    {"id":"b","vector":[0],"attributes":{"t":"2024-03-01T03:00:00Z","n":"999999999999999999"}},
    {"id":"c","vector":[0],"attributes":{"n":"1768000000000000001","s":[{"n":"y"},{"n":"x"}]}}]})"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"t > '2024-03-01T02:00:00Z'", "b"},
      {"t = '2024-03-01'", "a"},
      {"t <= '2024-03-01'", "a"},
      {"t >= '2024-03'", "ab"},
      {"t STARTS WITH '2024-03-01T09'", "a"},
      {"n > 0", "abc"},
      {"n > 1768000000000000000", "c"},
      {"n = '1768000000000000001'", "c"},
      {"s.n = 'x'", "c"},
      {"d = '05/03/2023'", "a"}};
  for (const auto& [filter, ids] : cases)
    EXPECT_EQ(ValueOrThrow(GetMatchingIds(filter)), ids) << filter;
  EXPECT_THAT(GetMatchingIds("t > 'yesterday'"), IsInvalid("write t > \"YYYY-MM-DD\""));
  EXPECT_THAT(GetMatchingIds("d > '2023-01-01'"), IsInvalid("has dates that are not ISO 8601"));
  // Only replaced items have strings under this name.
  EXPECT_THAT(GetMatchingIds("s = 'en'"), IsInvalid("s has only objects"));
}

// The negation of a valid filter is valid, and every parse error reports a column.
TEST(FilterFuzzTest, ParsesRandomTextOrReportsErrorColumn) {
  const std::vector<std::string> tokens = {"a = 1",
                                           "b.c : 'x'",
                                           " AND ",
                                           " OR ",
                                           "NOT ",
                                           "(",
                                           ")",
                                           "a",
                                           ".",
                                           "<=",
                                           "!",
                                           "\"",
                                           "'",
                                           "\\",
                                           "-",
                                           "1e999",
                                           "true",
                                           " ",
                                           "é",
                                           std::string(1, '\0'),
                                           " IN (",
                                           " NOT",
                                           ",",
                                           "1",
                                           " IS NULL",
                                           " STARTS WITH ",
                                           " CONTAINS ",
                                           "id",
                                           "==",
                                           "'2024-03-01T00:00+01'",
                                           "9007199254740993"};
  std::mt19937_64 random = CreateSeededRandom();
  size_t parsed_count = 0;
  for (int round = 0; round < 200'000; ++round) {
    std::string text;
    for (size_t remaining = random() % 9; remaining > 0; --remaining) {
      text += tokens[std::min(random() % tokens.size(), random() % tokens.size())];
    }
    // The buffer has no spare capacity, so that a sanitizer detects any read past the end.
    const std::vector<char> buffer(std::from_range, text);
    if (const StatusOr<Filter> filter = Filter::Parse(AsBytes(buffer)); filter.ok()) {
      ++parsed_count;
      Predicate::Compile(filter->root);
      ASSERT_TRUE(Filter::Parse("NOT (" + text + ")").ok()) << text;
    } else {
      ASSERT_THAT(filter, IsInvalid("filter, column ")) << text;
    }
  }
  EXPECT_GT(parsed_count, 1000);
}

}  // namespace
}  // namespace nearwell
