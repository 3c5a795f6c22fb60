// Compares filters, counts, listings and grouped searches with a model, under random writes,
// updates, merges and restarts.
#include <google/protobuf/util/message_differencer.h>

#include <set>

#include "tests/support/attribute_model.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

using Ids = std::vector<std::string>;

class AttributeOracleTest : public ServerTest, public testing::WithParamInterface<int> {
 protected:
  struct ModelItem {
    int x;  // The only coordinate, so that distances are exact and often tied.
    model::Attributes attributes;
  };

  AttributeOracleTest() { Create(R"({"collection":"c","metric":"L2"})"); }

  template <typename Request>
  static Request CreateRequest(const std::string& filter) {
    Request request;
    request.set_collection("c");
    request.set_filter(filter);
    return request;
  }

  std::string GenerateId() { return std::to_string(random_() % 4000); }
  std::string PickName() {
    return model::GetAttributeNames()[random_() % model::GetAttributeNames().size()];
  }

  Ids FindMatches(const model::Filter& filter) const {
    Ids ids;
    for (const auto& [id, item] : items_) {
      if (filter.matches(id, item.attributes)) ids.push_back(id);
    }
    return ids;
  }

  // Returns a filter that leaves most items, so that every type keeps some value.
  model::Filter GenerateSelectiveFilter() {
    while (true) {
      model::Filter filter = model::GenerateFilter(random_);
      if (FindMatches(filter).size() < items_.size() / 30) return filter;
    }
  }

  void Put(size_t count, bool with_delete_filter) {
    v1::UpsertRequest request;
    request.set_collection("c");
    Ids deleted_ids;
    if (with_delete_filter) {
      const model::Filter filter = GenerateSelectiveFilter();
      request.set_delete_filter(filter.text);
      for (const std::string& id : deleted_ids = FindMatches(filter)) items_.erase(id);
    }
    for (size_t i = 0; i < count; ++i) {
      const std::string id = GenerateId();
      const ModelItem& item =
          items_[id] = {static_cast<int>(random_() % 200), model::GenerateAttributes(random_)};
      *request.add_items() = ParseProto<v1::Item>(fmt::format(
          R"({{"id":"{}","vector":[{}],"attributes":{}}})", id, item.x, ToJson(item.attributes)));
    }
    EXPECT_EQ(ValueOrThrow(client_.Write(request)).deleted(), deleted_ids.size());
  }

  void Update() {
    const model::Filter filter = GenerateSelectiveFilter();
    const bool by_filter = random_() % 2 == 0;
    auto request = CreateRequest<v1::UpdateRequest>(by_filter ? filter.text : "");
    std::set<std::string> ids(std::from_range, by_filter ? FindMatches(filter) : Ids());
    for (uint64_t count = by_filter ? 0 : 1 + random_() % 150; count > 0; --count)
      request.add_ids(*ids.insert(GenerateId()).first);
    const std::string name = PickName();
    const std::string removed_name = PickName();
    const model::Attribute value = model::GenerateAttribute(name, random_);
    *request.mutable_set() = ParseProto<google::protobuf::Struct>(model::ToJson({{name, value}}));
    if (removed_name != name) request.add_unset(removed_name);
    std::erase_if(ids, [&](const std::string& id) { return !items_.contains(id); });
    for (const std::string& id : ids) {
      items_[id].attributes.erase(removed_name);
      items_[id].attributes[name] = value;
    }
    EXPECT_EQ(ValueOrThrow(client_.Update(request)).updated(), ids.size());
  }

  void RunRandomOperation() {
    const uint64_t choice = random_() % 12;
    if (choice < 6) return Update();
    if (choice < 8) return Put(1 + random_() % (choice == 6 ? 5 : 300), random_() % 2 == 0);
    if (choice == 8) return RestartServer();
    if (choice == 9) return Seal(/*new_items_only=*/random_() % 4 != 0);
    const model::Filter filter = GenerateSelectiveFilter();
    const Ids ids = FindMatches(filter);
    EXPECT_EQ(ValueOrThrow(client_.Delete(CreateRequest<v1::DeleteRequest>(filter.text))).deleted(),
              ids.size());
    for (const std::string& id : ids) items_.erase(id);
  }

  void Seal(bool new_items_only) {
    v1::OptimizeRequest request;
    request.set_collection("c");
    request.set_new_items_only(new_items_only);
    ValueOrThrow(client_.Optimize(request, [](const std::string& /*stage*/) {}));
  }

  std::set<model::Scalar::Key> GetKeys(const std::string& id, const std::string& name) const {
    std::set<model::Scalar::Key> keys;
    if (const model::Attributes& attributes = items_.at(id).attributes; attributes.contains(name)) {
      for (const model::Scalar& value : attributes.at(name).values) keys.insert(value.GetKey());
    }
    return keys;
  }

  // Sorts `ids`, which are ascending, by a random attribute. Returns that ordering's text.
  std::string SortByRandomAttribute(Ids& ids) {
    const std::string name = PickName();
    const bool is_descending = random_() % 2 == 0;
    std::map<std::string, std::set<model::Scalar::Key>> keys;
    for (const std::string& id : ids) keys[id] = GetKeys(id, name);
    std::ranges::stable_sort(ids, [&](const std::string& a, const std::string& b) {
      if (keys[a].empty() || keys[b].empty()) return !keys[a].empty();
      return is_descending ? *keys[a].rbegin() > *keys[b].rbegin()
                           : *keys[a].begin() < *keys[b].begin();
    });
    return (is_descending ? "-" : "") + model::GetPath(name);
  }

  void CheckList(const std::string& filter, Ids expected) {
    auto request = CreateRequest<v1::ListRequest>(filter);
    if (const uint64_t choice = random_() % 4; choice == 0) {
      request.set_order_by("-id");
      std::ranges::reverse(expected);
    } else if (choice > 1) {
      request.set_order_by(SortByRandomAttribute(expected));
    }
    request.add_select("id");
    request.set_page_size(expected.size() / 8 + 1 + random_() % 5);
    Ids actual;
    do {
      const v1::ListResponse page = ValueOrThrow(client_.List(request));
      for (const v1::Item& item : page.items()) actual.push_back(item.id());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty() && actual.size() <= expected.size());
    EXPECT_EQ(actual, expected) << request.order_by();
  }

  void CheckCount(const std::string& filter, Ids ids) {
    auto request = CreateRequest<v1::CountRequest>(filter);
    if (random_() % 2 == 0) {
      request.add_vector(static_cast<float>(random_() % 200));
      request.set_radius(static_cast<double>(random_() % 40));
      std::erase_if(
          ids, [&](const std::string& id) { return GetDistance(id, request) > request.radius(); });
    }
    const std::string name = PickName();
    request.set_group_by(model::GetPath(name));
    std::map<std::optional<model::Scalar::Key>, uint64_t> counts;
    for (const std::string& id : ids) {
      for (const model::Scalar::Key& key : GetKeys(id, name)) ++counts[key];
      if (GetKeys(id, name).empty()) ++counts[std::nullopt];
    }
    std::vector<uint64_t> expected(std::from_range, std::views::values(counts));
    std::ranges::sort(expected, std::greater());
    const v1::CountResponse reply = ValueOrThrow(client_.Count(request));
    EXPECT_EQ(reply.count(), ids.size());
    EXPECT_EQ(std::vector(std::from_range,
                          std::views::transform(reply.groups(), &v1::CountResponse::Group::count)),
              expected)
        << name;
  }

  template <typename Request>
  double GetDistance(const std::string& id, const Request& request) const {
    return std::abs(items_.at(id).x - double{request.vector(0)});
  }

  void CheckSearch(const std::string& filter, Ids ids) {
    auto request = CreateRequest<v1::SearchRequest>(filter);
    request.add_vector(static_cast<float>(random_() % 200));
    if (random_() % 3 == 0) request.set_radius(static_cast<double>(random_() % 9));
    if (!request.has_radius() || random_() % 2 == 0) request.set_k(1 + random_() % 40);
    if (random_() % 2 == 0) request.set_tie_break(SortByRandomAttribute(ids));
    const std::string group_name = random_() % 2 == 0 ? PickName() : "";
    request.set_group_by(model::GetPath(group_name));
    if (!group_name.empty()) request.set_group_size(1 + random_() % 2);
    std::ranges::stable_sort(ids, {},
                             [&](const std::string& id) { return GetDistance(id, request); });
    Ids expected;
    std::map<model::Scalar::Key, uint32_t> sizes;
    for (const std::string& id : ids) {
      if (request.has_radius() && GetDistance(id, request) > request.radius()) break;
      if (request.has_k() && expected.size() == request.k()) break;
      const std::set<model::Scalar::Key> keys = GetKeys(id, group_name);
      if (std::ranges::any_of(keys,
                              [&](const auto& key) { return sizes[key] == request.group_size(); }))
        continue;
      for (const model::Scalar::Key& key : keys) ++sizes[key];
      expected.push_back(id);
    }
    EXPECT_EQ(GetHitIds(ValueOrThrow(client_.Search(request))), expected)
        << request.ShortDebugString();
  }

  // An export without a filter reads the records, and one with a filter reads the segments.
  void CheckExport(const std::string& filter) {
    size_t count = 0;
    ValueOrThrow(client_.Export(
        CreateRequest<v1::ExportRequest>(filter), [&](const v1::ItemsResponse& reply) {
          for (const v1::Item& item : reply.items()) {
            ++count;
            EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
                item.attributes(),
                ParseProto<google::protobuf::Struct>(ToJson(items_.at(item.id()).attributes))))
                << item.id();
          }
          return OkStatus();
        }));
    EXPECT_EQ(count, items_.size());
  }

  Random random_ = CreateSeededRandom(GetParam());
  std::map<std::string, ModelItem> items_;
};

TEST_P(AttributeOracleTest, MatchesModel) {
  Put(2000, /*with_delete_filter=*/false);
  Seal(/*new_items_only=*/true);
  for (int step = 0; step < 40 && !HasFailure(); ++step) {
    RunRandomOperation();
    for (int round = 0; round < 5; ++round) {
      const model::Filter filter = model::GenerateFilter(random_);
      SCOPED_TRACE(fmt::format("step {}: {:.300}", step, filter.text));
      const Ids matches = FindMatches(filter);
      CheckList(filter.text, matches);
      CheckCount(filter.text, matches);
      CheckSearch(filter.text, matches);
    }
  }
  CheckExport("");
  CheckExport("id IS NOT NULL");
}

INSTANTIATE_TEST_SUITE_P(Seeds, AttributeOracleTest, testing::Range(0, 3));

}  // namespace
}  // namespace nearwell
