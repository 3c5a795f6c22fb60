// Tests the calls that update, delete, count and rename by filter or under a condition.
#include <future>

#include "base/rpc/json_writer.h"
#include "core/runtime/sampling.h"
#include "tests/support/server_fixture.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ItemOperationsTest : public ServerTest {
 protected:
  ItemOperationsTest() {
    Create(R"({"collection":"c","metric":"L2"})");
    ValueOrThrow(Upsert(R"({"collection":"c","items":[
      {"id":"a","vector":[0],"attributes":{"version":1,"source":7,"o":{"k":1,"l":2}}},
      {"id":"b","vector":[1],"attributes":{"version":2,"source":7}},
      {"id":"c","vector":[2],"attributes":{"version":1,"source":8}}]})"));
  }

  // Each takes the fields of its request, apart from the collection.
  template <typename Request>
  static Request ParseRequest(const std::string& fields) {
    return ParseProto<Request>(R"({"collection":"c",)" + fields + "}");
  }
  auto Update(const std::string& fields) {
    return client_.Update(ParseRequest<v1::UpdateRequest>(fields));
  }
  auto Delete(const std::string& fields) {
    return client_.Delete(ParseRequest<v1::DeleteRequest>(fields));
  }
  auto Write(const std::string& fields) {
    return client_.Write(ParseRequest<v1::UpsertRequest>(fields));
  }
  auto Count(const std::string& fields) {
    return client_.Count(ParseRequest<v1::CountRequest>(fields));
  }
  auto List(const std::string& fields) {
    return client_.List(ParseRequest<v1::ListRequest>(fields));
  }

  std::string GetAttributes(const std::string& id) {
    std::string json = "missing";
    ValueOrThrow(client_.Get("c", {id}, [&](const v1::Item& item) {
      json = ToJson(item.attributes());
      return OkStatus();
    }));
    return json;
  }
};

TEST_F(ItemOperationsTest, UpdatesOnlyTheNamedAttributes) {
  EXPECT_EQ(
      ValueOrThrow(Update(R"("ids":["a","a","x"],"set":{"state":"old"},"unset":["o.k","source"])"))
          .updated(),
      1);
  EXPECT_EQ(GetAttributes("a"), R"({"o":{"l":2},"state":"old","version":1})");
  // The stored bytes are those of an upsert with the same attributes.
  EXPECT_EQ(ValueOrThrow(Write(R"("keep_existing":true,"items":[{"id":"a","vector":[0],
      "attributes":{"version":1,"state":"old","o":{"l":2}}}])"))
                .stored(),
            0);
  ValueOrThrow(Update(R"("filter":"source = 7","unset":["version","source"])"));
  RestartServer();
  EXPECT_EQ(GetAttributes("b"), "{}");
  EXPECT_EQ(ValueOrThrow(Count(R"("filter":"version IS NULL")")).count(), 1);
}

TEST_F(ItemOperationsTest, RefusesBadRequestsWithoutChange) {
  EXPECT_THAT(Update(R"("set":{"n":1})"), IsInvalid("ids and filter are both empty"));
  EXPECT_THAT(Update(R"("ids":["a"])"), IsInvalid("set and unset are both empty"));
  EXPECT_THAT(Update(R"("ids":["a"],"filter":"source = 7","set":{"n":1})"),
              IsInvalid("both ids and filter"));
  EXPECT_THAT(Update(R"("ids":["a"],"set":{"n":1},"unset":["n"])"),
              IsInvalid("both set and unset"));
  EXPECT_THAT(Update(R"("ids":["a"],"unset":["id"])"), IsInvalid("in quotes"));
  EXPECT_THAT(
      Update(fmt::format(R"("filter":"source > 0","set":{{"n":"{}"}})", std::string(65'470, 'x'))),
      IsInvalid("item \"a\" would have"));
  EXPECT_THAT(Delete(R"("filter":"Source = 7")"), IsInvalid("filter, column 1: "));
  EXPECT_THAT(Write(R"("delete_filter":"source = '7'")"), IsInvalid("delete_filter, column 10: "));
  EXPECT_THAT(Write(R"("delete_filter":"source = 7","items":[{"id":"d","vector":[1,2]}])"),
              IsInvalid("dimension"));
  EXPECT_THAT(Write(R"("unless_within":-1)"), IsInvalid("unless_within is -1"));
  EXPECT_THAT(Count(R"("vector":[0])"), IsInvalid("no radius"));
  EXPECT_THAT(Count(R"("radius":1)"), IsInvalid("no query"));
  EXPECT_THAT(List(R"("order_by":"Version")"), IsInvalid("write version"));
  EXPECT_THAT(List(R"("page_token":"abc")"), IsInvalid("page_token"));
  EXPECT_THAT(Search(R"({"collection":"c","vector":[0],"group_size":2})"), IsInvalid("group_by"));
  EXPECT_THAT(Search(R"({"collection":"c","vector":[0],"tie_break":"version","quota":9})"),
              IsInvalid("quota"));
  EXPECT_EQ(ValueOrThrow(Delete(R"("filter":"")")).deleted(), 0);
  EXPECT_EQ(ValueOrThrow(Count(R"("filter":"n IS NULL")")).count(), 3);
}

TEST_F(ItemOperationsTest, RefusesUnknownProtobufFieldsInAttributes) {
  auto request = ParseRequest<v1::UpdateRequest>(R"("ids":["a"],"set":{"x":1})");
  ASSERT_TRUE(request.mutable_set()->mutable_fields()->at("x").MergeFromString("\x13\x14"));
  EXPECT_THAT(client_.Update(request).status().ToString(), HasSubstr("unknown Protobuf field"));
}

TEST_F(ItemOperationsTest, CommitsEveryWriteOfASplitGroup) {
  auto upsert = ParseRequest<v1::UpsertRequest>(R"("items":[])");
  for (int i = 0; i < 200; ++i) {
    v1::Item& item = *upsert.add_items();
    item.set_id(std::to_string(i));
    item.add_vector(0);
    (*item.mutable_attributes()->mutable_fields())["text"].set_string_value(
        std::string(30'000, 'x'));
  }
  ValueOrThrow(client_.Write(upsert));
  std::vector<std::future<StatusOr<v1::UpdateResponse>>> updates;
  std::vector<std::string> tests;
  for (int i = 0; i < 6; ++i) {
    tests.push_back(fmt::format("n{} = 1", i));
    updates.push_back(std::async(std::launch::async, [this, i] {
      return Update(fmt::format(R"("filter":"text IS NOT NULL","set":{{"n{}":1}})", i));
    }));
  }
  for (auto& update : updates) EXPECT_EQ(ValueOrThrow(update.get()).updated(), 200);
  EXPECT_EQ(ValueOrThrow(Count(fmt::format(R"("filter":"{}")", fmt::join(tests, " AND ")))).count(),
            200);
}

TEST_F(ItemOperationsTest, FailedConditionChangesNothing) {
  const auto fails_on_b = FailsWith(StatusCode::kFailedPrecondition, "item \"b\"");
  const Status status =
      Update(R"("filter":"source = 7","set":{"version":5},"condition":"version = 1")").status();
  EXPECT_THAT(status, fails_on_b);
  EXPECT_EQ(GetErrorDetails(status).reason, reason::kConditionFailed);
  EXPECT_EQ(GetErrorDetails(status).id, "b");
  EXPECT_THAT(Delete(R"("ids":["a","b"],"condition":"version = 1")"), fails_on_b);
  EXPECT_THAT(
      Write(
          R"("items":[{"id":"d","vector":[3]},{"id":"b","vector":[3]}],"condition":"version = 1")"),
      fails_on_b);
  EXPECT_THAT(Write(R"("delete_filter":"source = 7","condition":"version = 1")"), fails_on_b);
  EXPECT_EQ(ValueOrThrow(Count(R"("filter":"version < 3")")).count(), 3);
  EXPECT_EQ(
      ValueOrThrow(
          Write(
              R"("items":[{"id":"d","vector":[3]},{"id":"a","vector":[3]}],"condition":"version = 1")"))
          .stored(),
      2);
}

TEST_F(ItemOperationsTest, ConcurrentUpdatesAreNotLost) {
  constexpr int kIncrementCount = 100;
  ValueOrThrow(Update(R"("ids":["c"],"set":{"shared":0},"unset":["version","source"])"));
  const auto increment = [&](const std::string& key) {
    for (int count = 1; count <= kIncrementCount; ++count)
      ValueOrThrow(Update(fmt::format(R"("ids":["c"],"set":{{"{}":{}}})", key, count)));
    // Each value of the shared key is won by exactly one thread.
    int win_count = 0;
    for (int value = 0; value < kIncrementCount; ++value) {
      const auto reply = Update(fmt::format(
          R"("ids":["c"],"set":{{"shared":{}}},"condition":"shared = {}")", value + 1, value));
      win_count += reply.ok() ? 1 : 0;
    }
    return win_count;
  };
  auto first = std::async(std::launch::async, increment, "x");
  auto second = std::async(std::launch::async, increment, "y");
  auto third = std::async(std::launch::async, increment, "z");
  EXPECT_EQ(first.get() + second.get() + third.get(), kIncrementCount);
  EXPECT_EQ(GetAttributes("c"), R"({"shared":100,"x":100,"y":100,"z":100})");
}

TEST_F(ItemOperationsTest, ReaderNeverSeesMixOfReplacedSource) {
  std::atomic<bool> done = false;
  auto writer = std::async(std::launch::async, [&] {
    for (int version = 3; version < 150; ++version) {
      std::vector<std::string> items;
      for (int i = 0; i < 1 + version % 5; ++i) {
        items.push_back(
            fmt::format(R"({{"id":"{}","vector":[1],"attributes":{{"source":9,"version":{}}}}})",
                        i + version % 3, version));
      }
      Write(fmt::format(R"("delete_filter":"source = 9","items":[{}])", fmt::join(items, ",")))
          .IgnoreError();
    }
    done = true;
  });
  int version = 0;
  for (bool is_last = false; !is_last;) {
    is_last = done;
    const v1::SearchResponse answer =
        ValueOrThrow(Search(R"({"collection":"c","vector":[0],"filter":"source = 9"})"));
    for (const v1::Hit& hit : answer.hits()) {
      version = static_cast<int>(hit.attributes().fields().at("version").number_value());
      ASSERT_EQ(ToJson(hit.attributes()), ToJson(answer.hits(0).attributes()));
      ASSERT_EQ(answer.hits_size(), 1 + version % 5);
    }
  }
  writer.get();
  EXPECT_EQ(version, 149);
}

TEST_F(ItemOperationsTest, SelectsAttributesAndReportsUnknownNames) {
  const v1::SearchResponse answer = ValueOrThrow(Search(
      R"({"collection":"c","vector":[0],"select":["o.l","source","titel"],"filter":"NOT colour = 1"})"));
  EXPECT_EQ(ToJson(answer.hits(0).attributes()), R"({"o":{"l":2},"source":7})");
  EXPECT_THAT(answer.warnings(), ElementsAre(HasSubstr("colour"), HasSubstr("titel")));
  EXPECT_THAT(ValueOrThrow(Delete(R"("filter":"colour = 1")")).warnings(),
              ElementsAre(HasSubstr("colour")));
  EXPECT_THAT(
      ValueOrThrow(SearchBatch(
          {R"({"collection":"c","queries":[{"vector":[0]},{"id":"b"}],"group_by":"source"})"})),
      ElementsAre(ElementsAre("a", "c"), ElementsAre("b", "c")));
}

TEST_F(ItemOperationsTest, CountsGroupsAndDescribesAttributes) {
  ValueOrThrow(Update(R"("ids":["b"],"set":{"source":["x",7,"2024-03-01"]})"));
  EXPECT_THAT(
      ToJson(ValueOrThrow(Count(R"("group_by":"source","max_groups":3)"))),
      HasSubstr(
          R"([{"value":7,"count":"2"},{"value":8,"count":"1"},{"value":"2024-03-01","count":"1"}],"group_count":"4")"));
  ValueOrThrow(Delete(R"("ids":["a"])"));
  const v1::Collection collection = ValueOrThrow(
      client_.Describe(ParseRequest<v1::GetCollectionRequest>(R"("with_attributes":true)")));
  ASSERT_EQ(collection.attributes_size(), 2);
  EXPECT_EQ(
      ToJson(collection.attributes(0)),
      R"({"name":"source","items":"2","types":{"date":"1","list":"1","number":"2","string":"1"}})");
}

// More paths than a table lists are found by scanning.
TEST_F(ItemOperationsTest, FiltersOnAnyNumberOfNames) {
  std::vector<std::string> items;
  for (int i = 0; i < 3000; ++i)
    items.push_back(fmt::format(R"({{"id":"{0}","vector":[1],"attributes":{{"k{0}":{0}}}}})", i));
  ValueOrThrow(Write(fmt::format(R"("items":[{}])", fmt::join(items, ","))));
  EXPECT_EQ(ValueOrThrow(Count(R"("filter":"k0 = 0 OR k1500 > 3 OR k2999 IS NOT NULL OR k7 = 8")"))
                .count(),
            3);
}

// Ids repeat, so that upserts also replace the items that they would otherwise match.
TEST_F(ItemOperationsTest, SkipsNearDuplicatesAsSequentialUpsertsWould) {
  Create(R"({"collection":"words","metric":"EDIT"})");
  Random random = CreateSeededRandom();
  std::map<std::string, std::string> stored;
  for (const int batch_size : {700, 1, 40, 900}) {
    auto request = ParseProto<v1::UpsertRequest>(R"({"collection":"words","unless_within":1})");
    std::vector<std::tuple<uint32_t, std::string, double>> expected;
    for (int index = 0; index < batch_size; ++index) {
      v1::Item& item = *request.add_items();
      item.set_id(std::to_string(random() % 600));
      item.set_text("");
      for (uint64_t length = random() % 8; length > 0; --length)
        *item.mutable_text() += static_cast<char>('a' + random() % 4);
      std::pair<size_t, std::string> nearest = {2, ""};
      for (const auto& [id, text] : stored) {
        if (id != item.id() && !text.empty() && !item.text().empty())
          nearest = std::min(nearest, {ReferenceLevenshtein(text, item.text()), id});
      }
      if (nearest.first < 2) {
        expected.emplace_back(index, nearest.second, nearest.first);
      } else {
        stored[item.id()] = item.text();
      }
    }
    const v1::UpsertResponse reply = ValueOrThrow(client_.Write(request));
    decltype(expected) actual;
    for (const v1::SkippedItem& skipped : reply.skipped())
      actual.emplace_back(skipped.index(), skipped.match(), skipped.distance());
    ASSERT_EQ(actual, expected);
    EXPECT_EQ(ValueOrThrow(client_.Describe("words")).items(), stored.size());
  }
}

TEST_F(ItemOperationsTest, ConcurrentNearDuplicatesStoreOne) {
  std::vector<std::future<uint32_t>> writers;
  for (int writer = 0; writer < 8; ++writer) {
    writers.push_back(std::async(std::launch::async, [&, writer] {
      uint32_t stored_count = 0;
      for (int x = 10; x < 40; ++x) {
        stored_count +=
            ValueOrThrow(
                Write(fmt::format(
                    R"("unless_within":0.1,"items":[{{"id":"{0}-{1}","vector":[{1}.0{0}]}}])",
                    writer, x)))
                .stored();
      }
      return stored_count;
    }));
  }
  uint32_t stored_count = 0;
  for (std::future<uint32_t>& writer : writers) stored_count += writer.get();
  EXPECT_EQ(stored_count, 30);
}

TEST_F(ItemOperationsTest, RenamesAtomicallyWhileSearchesContinue) {
  EXPECT_THAT(client_.Rename("missing", "d"), FailsWith(StatusCode::kNotFound, "missing"));
  EXPECT_THAT(client_.Rename("c", "a b"), IsInvalid("new_name is \"a b\""));
  ValueOrThrow(client_.Rename("c", "c", /*replace=*/true));
  std::atomic<bool> done = false;
  const auto search_until_done = [&](const std::string& request) {
    Status status;
    while (!done) status.Update(Search(request).status());
    return status;
  };
  auto by_id = std::async(std::launch::async, search_until_done, R"({"collection":"c","id":"a"})");
  auto by_vector =
      std::async(std::launch::async, search_until_done, R"({"collection":"c","vector":[1]})");
  for (int version = 0; version < 40; ++version) {
    Create(R"({"collection":"next","metric":"L2"})");
    EXPECT_TRUE(
        Upsert(
            fmt::format(
                R"({{"collection":"next","items":[{{"id":"a","vector":[1],"attributes":{{"n":{}}}}}]}})",
                version))
            .ok());
    EXPECT_THAT(client_.Rename("next", "c"), FailsWith(StatusCode::kAlreadyExists, "\"c\""));
    EXPECT_EQ(client_.Rename("next", "c", /*replace=*/true), OkStatus());
  }
  done = true;
  EXPECT_EQ(by_id.get(), OkStatus());
  EXPECT_EQ(by_vector.get(), OkStatus());
  RestartServer();
  EXPECT_THAT(ValueOrThrow(client_.List()),
              ElementsAre(testing::Property(&v1::Collection::collection, "c")));
  EXPECT_EQ(GetAttributes("a"), R"({"n":39})");
}

TEST_F(ItemOperationsTest, RefusesOversizedNameLists) {
  const auto format_names = [](size_t count) {
    return fmt::format("[{}]", fmt::join(std::vector<std::string>(count, R"("source")"), ","));
  };
  ValueOrThrow(List(R"("select":)" + format_names(10'922)));
  EXPECT_THAT(List(R"("select":)" + format_names(10'923)),
              IsInvalid("the names in select have 65538 bytes"));
  EXPECT_THAT(Update(R"("ids":["a"],"unset":)" + format_names(10'923)),
              IsInvalid("the names in unset have 65538 bytes"));
  const auto join = [&](size_t count) {
    return client_.Join(ParseRequest<v1::JoinRequest>(R"("k":1,"same":)" + format_names(count)),
                        [](const v1::JoinResponse& /*reply*/) { return OkStatus(); });
  };
  ValueOrThrow(join(16));
  EXPECT_THAT(join(17), IsInvalid("same has 17 attributes; the limit is 16"));
}

TEST_F(ItemOperationsTest, RefusesAnUpdateThatExceedsTheMemoryBudget) {
  v1::UpsertRequest upsert = ParseRequest<v1::UpsertRequest>(R"("items":[])");
  for (int i = 0; i < 400; ++i)
    *upsert.add_items() = ParseProto<v1::Item>(
        fmt::format(R"({{"id":"{0}","vector":[0],"attributes":{{"n":{0}}}}})", i));
  ValueOrThrow(client_.Write(upsert));
  server_.reset();
  server_ = ValueOrThrow(
      Server::Start({.catalog = {.directory = directory_.path(), .memory_bytes = size_t{64} << 20},
                     .listen = "127.0.0.1:0"}));
  client_ = Client(server_->address());

  const std::string set = fmt::format(R"("set":{{"text":"{}"}})", std::string(60'000, 'x'));
  EXPECT_THAT(Update(R"("filter":"n >= 0",)" + set),
              FailsWith(StatusCode::kResourceExhausted, "half of the server's --memory"));
  EXPECT_EQ(GetAttributes("0"), R"({"n":0})");
  EXPECT_EQ(ValueOrThrow(Update(R"("filter":"n < 100",)" + set)).updated(), 100);
}

}  // namespace
}  // namespace nearwell
