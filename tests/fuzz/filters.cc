// Mutates valid filters. For each that still parses, the attribute index must give the same items
// as a test of every row.
#include "core/filter/resolver.h"
#include "core/filter/table_matcher.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/support/attribute_model.h"
#include "tests/support/checked_collection.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

bool MatchesRow(const Predicate& predicate, const ItemView& item) {
  const auto matches = [&](const Predicate& operand) { return MatchesRow(operand, item); };
  std::string key;
  switch (predicate.kind) {
    case Predicate::Kind::kLeaf:
      return predicate.path.empty() ? predicate.Accepts(EncodePlainString(item.id))
                                    : TableMatcher::Matches(item.attributes, predicate, key);
    case Predicate::Kind::kAnd:
    case Predicate::Kind::kInterval:
      return std::ranges::all_of(predicate.operands, matches);
    case Predicate::Kind::kOr:
      return std::ranges::any_of(predicate.operands, matches);
    case Predicate::Kind::kNot:
      return !matches(predicate.operands.front());
  }
  std::unreachable();
}

class FuzzTarget {
 public:
  FuzzTarget() {
    Random random = CreateSeededRandom();
    for (int i = 0; i < 300; ++i) {
      const std::string json = model::ToJson(model::GenerateAttributes(random));
      const std::string& id = strings_.emplace_back(std::to_string(i));
      items_.push_back(
          {id, "word",
           strings_.emplace_back(ParseProto<google::protobuf::Struct>(json).SerializeAsString())});
    }
    ValueOrThrow(collection_.collection().Apply({.upserts = items_}));
    collection_.Seal();
  }

  void CheckFilter(FuzzedDataProvider& input) {
    Random random(input.ConsumeIntegral<uint32_t>());
    const std::string text = MutateBytes(input, model::GenerateFilter(random).text);
    const std::shared_ptr<const Snapshot> snapshot = collection_.collection().snapshot();
    const TaskContext context;
    Warnings warnings;
    AttributeResolver resolver(*snapshot, warnings, context);
    resolver.ResolvePath(text, "order_by").IgnoreError();
    const StatusOr<Filter> filter = Filter::Parse(text);
    if (!filter.ok()) return;
    resolver.ResolveFilter(*filter).IgnoreError();

    const Predicate predicate = Predicate::Compile(filter->root);
    const uint64_t count = CountItems(ValueOrThrow(FindMatches(*snapshot, predicate, context)));
    const auto expected_count = std::ranges::count_if(
        items_, [&](const ItemView& item) { return MatchesRow(predicate, item); });
    if (std::cmp_not_equal(count, expected_count))
      throw std::runtime_error(
          fmt::format("{:?} matches {} items; expected {}", text, count, expected_count));
  }

 private:
  std::deque<std::string> strings_;  // What `items_` refers to.
  std::vector<ItemView> items_;
  CheckedCollection collection_{FindTestDataset("edit_words").config};
};

}  // namespace
}  // namespace nearwell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static auto& target = *new nearwell::FuzzTarget;
  FuzzedDataProvider input(data, size);
  target.CheckFilter(input);
  return 0;
}
