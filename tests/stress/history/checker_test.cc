#include "tests/stress/history/checker.h"

#include <gmock/gmock.h>

#include "tests/stress/history/request_generator.h"
#include "tests/stress/history/sequential_model.h"

namespace nearwell::history {
namespace {

using testing::HasSubstr;

constexpr Version kFirst = {1, 1};
constexpr Version kSecond = {2, 2};

Request MakeUpsert(Tag tag, std::vector<int> keys) {
  return {.kind = RequestKind::kUpsert, .tag = tag, .keys = std::move(keys), .marker = tag};
}

Request MakeGet(std::vector<int> keys) {
  return {.kind = RequestKind::kGet, .keys = std::move(keys)};
}

State MakeState(const std::vector<Entry>& entries) {
  State state;
  for (const Entry& entry : entries) state[entry.key] = entry.version;
  return state;
}

class HistoryCheckerTest : public testing::Test {
 protected:
  void Record(int invocation_time, int completion_time, Request request, Result result = {},
              Outcome outcome = Outcome::kSucceeded) {
    operations_.push_back({std::move(request), outcome, std::move(result),
                           std::chrono::microseconds(invocation_time),
                           std::chrono::microseconds(completion_time)});
  }

  // Returns the violation, or an empty string.
  std::string CheckRound(const State& state, const Markers& markers) {
    const Status status = checker_.CheckRound(std::exchange(operations_, {}), {state, markers});
    EXPECT_TRUE(status.ok() || absl::IsDataLoss(status)) << status;
    return std::string(GetStatusMessage(status));
  }

  // Records two upserts and then a search whose correct result `change` may alter.
  std::string CheckSearch(RequestKind kind,
                          const std::function<void(std::vector<Entry>&)>& change) {
    checker_ = {};
    State state;
    for (const Request& upsert : {MakeUpsert(1, {0, 1, 2, 3, 4, 5, 6, 7}), MakeUpsert(2, {8, 9})}) {
      const auto time = static_cast<int>(2 * upsert.tag);
      Record(time, time + 1, upsert, ApplyRequest(upsert, state));
    }
    const Request search = {.kind = kind, .tag = 3, .max_hits = 10};
    Result result = ApplyRequest(search, state);
    EXPECT_GE(result.entries.size(), 3);
    change(result.entries);
    Record(6, 7, search, result);
    return CheckRound(state, {{1, 1}, {2, 2}});
  }

  HistoryChecker checker_;
  std::vector<Operation> operations_;
};

TEST_F(HistoryCheckerTest, AcceptsConcurrentWritesInReverseOrder) {
  Record(0, 10, MakeUpsert(1, {0, 1}));
  Record(1, 9, MakeUpsert(2, {1, 2}));
  Record(2, 3, MakeGet({0, 1}), {.entries = {{1, kSecond}}});
  EXPECT_EQ(CheckRound(MakeState({{0, kFirst}, {1, kFirst}, {2, kSecond}}), {{1, 1}, {2, 2}}), "");
}

TEST_F(HistoryCheckerTest, RejectsSequentialWritesInReverseOrder) {
  Record(0, 1, MakeUpsert(1, {0}));
  Record(2, 3, MakeUpsert(2, {0}));
  EXPECT_THAT(CheckRound(MakeState({{0, kFirst}}), {{1, 1}, {2, 2}}),
              HasSubstr("not linearizable"));
}

TEST_F(HistoryCheckerTest, RejectsLostWriteThatWouldHaveBeenOverwritten) {
  Record(0, 1, MakeUpsert(1, {0}));
  Record(2, 3, MakeUpsert(2, {0}));
  EXPECT_THAT(CheckRound(MakeState({{0, kSecond}}), {{2, 2}}), HasSubstr("#1 upsert"));
}

TEST_F(HistoryCheckerTest, RejectsLossAfterRoundWithoutOperations) {
  Record(0, 1, MakeUpsert(1, {0}));
  EXPECT_EQ(CheckRound(MakeState({{0, kFirst}}), {{1, 1}}), "");
  EXPECT_THAT(CheckRound({}, {{1, 1}}), HasSubstr("expected: k00=#1"));
}

TEST_F(HistoryCheckerTest, RejectsStaleRead) {
  Record(0, 1, MakeUpsert(1, {0}));
  Record(2, 3, MakeUpsert(2, {0}));
  Record(4, 5, MakeGet({0}), {.entries = {{0, kFirst}}});
  EXPECT_THAT(CheckRound(MakeState({{0, kSecond}}), {{1, 1}, {2, 2}}),
              HasSubstr("get k00 -> k00=#1"));
}

TEST_F(HistoryCheckerTest, RejectsReadThatMissesWhatAnEarlierReadSaw) {
  Record(0, 10, MakeUpsert(1, {0}));
  Record(1, 2, MakeGet({0}), {.entries = {{0, kFirst}}});
  Record(3, 4, {.kind = RequestKind::kCount}, {.count = 0});
  EXPECT_THAT(CheckRound(MakeState({{0, kFirst}}), {{1, 1}}), HasSubstr("expected: count 1"));
}

TEST_F(HistoryCheckerTest, RejectsTornBatch) {
  Record(0, 10, MakeUpsert(1, {0, 1}));
  Record(1, 2, MakeGet({0, 1}), {.entries = {{0, kFirst}}});
  EXPECT_THAT(CheckRound(MakeState({{0, kFirst}, {1, kFirst}}), {{1, 1}}),
              HasSubstr("not linearizable"));
}

TEST_F(HistoryCheckerTest, RejectsNoEffectWriteThatAppears) {
  Record(0, 1, MakeUpsert(1, {0}), {}, Outcome::kNoEffect);
  EXPECT_THAT(CheckRound(MakeState({{0, kFirst}}), {{1, 1}}), HasSubstr("no effect"));
}

TEST_F(HistoryCheckerTest, AcceptsUnknownWriteThatTakesEffectInLaterRound) {
  Record(0, 1, MakeUpsert(1, {0}), {}, Outcome::kUnknown);
  EXPECT_EQ(CheckRound({}, {}), "");
  Record(2, 3, MakeUpsert(2, {0}));
  Record(4, 5, MakeGet({0}), {.entries = {{0, kSecond}}});
  EXPECT_EQ(CheckRound(MakeState({{0, kFirst}}), {{1, 1}, {2, 2}}), "");
  EXPECT_EQ(checker_.applied_unknown_count(), 1);
}

TEST_F(HistoryCheckerTest, AcceptsUnknownDeleteThatOnlyCountObserves) {
  Record(0, 1, MakeUpsert(1, {0}));
  Record(2, 3, {.kind = RequestKind::kDelete, .tag = 3, .keys = {0}, .marker = 1}, {},
         Outcome::kUnknown);
  Record(4, 5, {.kind = RequestKind::kCount}, {.count = 1});
  Record(6, 7, {.kind = RequestKind::kCount}, {.count = 0});
  Record(8, 9, MakeUpsert(2, {0}));
  EXPECT_EQ(CheckRound(MakeState({{0, kSecond}}), {{2, 2}}), "");
}

TEST_F(HistoryCheckerTest, RejectsUnknownWriteThatIsReadAndThenDisappears) {
  Record(0, 1, MakeUpsert(1, {0}), {}, Outcome::kUnknown);
  Record(2, 3, MakeGet({0}), {.entries = {{0, kFirst}}});
  EXPECT_THAT(CheckRound({}, {}), HasSubstr("not linearizable"));
}

TEST_F(HistoryCheckerTest, RejectsUnknownWriteThatTakesEffectTwice) {
  Record(0, 1, MakeUpsert(1, {0}), {}, Outcome::kUnknown);
  Record(2, 3, MakeGet({0}), {.entries = {{0, kFirst}}});
  Record(4, 5, MakeUpsert(2, {0}));
  EXPECT_THAT(CheckRound(MakeState({{0, kFirst}}), {{1, 1}, {2, 2}}),
              HasSubstr("not linearizable"));
}

TEST_F(HistoryCheckerTest, RejectsTwoWritesThatEachFalsifyTheConditionOfTheOther) {
  Record(0, 1, MakeUpsert(1, {0}));
  for (const Tag tag : {2, 3}) {
    Request upsert = MakeUpsert(tag, {0});
    upsert.condition = ColorSet().set(GetColor(1));
    Record(2, 3, upsert);
  }
  EXPECT_THAT(CheckRound(MakeState({{0, kSecond}}), {{1, 1}, {2, 2}, {3, 3}}),
              HasSubstr("expected: condition failed"));
}

TEST_F(HistoryCheckerTest, RejectsWrongSearchAnswers) {
  for (const RequestKind kind : {RequestKind::kVectorSearch, RequestKind::kTextSearch}) {
    EXPECT_EQ(CheckSearch(kind, [](auto& hits) { hits[0].distance += 1e-9; }), "");
    EXPECT_NE(CheckSearch(kind, [](auto& hits) { hits[0].distance += 1e-3; }), "");
    EXPECT_NE(CheckSearch(kind, [](auto& hits) { hits.pop_back(); }), "");
    EXPECT_NE(CheckSearch(kind, [](auto& hits) { hits[1] = hits[0]; }), "");
    EXPECT_NE(CheckSearch(kind, [](auto& hits) { std::swap(hits.front(), hits.back()); }), "");
  }
}

// About eight operations overlap at any time, and one write in 50 is of unknown outcome.
TEST_F(HistoryCheckerTest, AcceptsLongConcurrentHistory) {
  Random random(1);
  RequestGenerator generator(/*has_text=*/true, random.Split());
  State state;
  Markers markers;
  for (Tag tag = 1; tag <= 3000; ++tag) {
    const Request request = generator.Generate(tag);
    const Result result = ApplyRequest(request, state);
    const bool is_unknown = request.is_write() && random.PickBoolean(2);
    const int time = 100 + 10 * static_cast<int>(tag);
    const int invocation_time = time - random.PickInteger(0, 80);
    if (is_unknown) {
      Record(invocation_time, invocation_time, request, {}, Outcome::kUnknown);
    } else {
      Record(invocation_time, time + random.PickInteger(0, 80), request, result);
    }
    if (!request.is_write() || result.condition_failed) continue;
    markers[request.marker] = tag;
    if (request.kind == RequestKind::kDelete) markers.erase(request.marker);
    // Only a marker whose upsert has returned may be used again.
    if (const Tag old_tag = tag - 20;
        markers.contains(old_tag) && operations_[old_tag - 1].outcome == Outcome::kSucceeded) {
      generator.AddMarker(old_tag);
    }
  }
  EXPECT_EQ(CheckRound(state, markers), "");
  EXPECT_GT(checker_.applied_unknown_count(), 10);
}

}  // namespace
}  // namespace nearwell::history
