// Compares joins and clustering with brute force, for every metric and index.

#include "core/cluster/join.h"
#include "core/runtime/sampling.h"
#include "tests/support/cases.h"
#include "tests/support/clustering_helpers.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using Pairs = std::vector<std::tuple<std::string, double, std::string>>;

// Creates two sealed segments and a tail, with duplicates across them and deleted items in each.
void PopulateCollection(CheckedCollection& collection, const TestDataset& dataset, Random& random) {
  std::vector<std::string> objects = dataset.GenerateObjects(330, random);
  for (int i = 0; i < 40; ++i) objects[random() % objects.size()] = objects[random() % 4];
  const Items items = AssignIds(objects);
  collection.Put({items.begin(), items.begin() + 240});
  collection.Seal();
  collection.Put({items.begin() + 240, items.begin() + 290});
  collection.Seal();
  collection.Put({items.begin() + 290, items.end()});
  collection.Delete({"1", "17", "100", "250", "300"});
}

Group FindGroup(const Groups& groups, const std::string& id) {
  return *std::ranges::find_if(groups, [&](const Group& group) { return group.contains(id); });
}

void ExpectLevels(const ClusteringResult& actual, const BruteForceGraph& reference) {
  const auto& [graph, min_size, dimension] = actual.parameters;
  const std::vector<Level>& levels = actual.hierarchy.levels;
  for (const Level& level : {levels.front(), levels[levels.size() / 2], levels.back()}) {
    Level expected;
    for (const Group& group : reference.FindComponents(
             graph.mutual() ? Graph{static_cast<uint32_t>(level.height), graph.radius}
                            : Graph{.radius = level.height})) {
      const auto size = static_cast<uint32_t>(group.size());
      (size < min_size ? expected.outliers : expected.clusters) += size < min_size ? size : 1;
      expected.largest = std::max(expected.largest, size);
    }
    EXPECT_EQ(std::tuple(level.clusters, level.outliers, level.largest),
              std::tuple(expected.clusters, expected.outliers, expected.largest));
  }
}

void ExpectJoins(CheckedCollection& collection, const std::map<std::string, std::string>& items,
                 double radius) {
  const ItemOrdinalMap ordinals(collection.GetFilteredSnapshot());
  const Snapshot& snapshot = ordinals.snapshot();
  std::map<std::string, HitList> hits_by_id;
  for (const auto& [id, object] : items) {
    if (snapshot.space().IsBlank(object)) continue;
    hits_by_id[id] = collection.BruteForce(object, {});
    std::erase_if(hits_by_id[id],
                  [&](const auto& hit) { return snapshot.space().IsBlank(items.at(hit.second)); });
  }
  for (const SearchParams& params :
       {SearchParams{.radius = radius}, SearchParams{.k = 3}, SearchParams{5, radius}}) {
    for (const bool is_self_join : {true, false}) {
      const bool unordered_pairs = is_self_join && params.k == kUnlimited;
      Pairs expected;
      for (const auto& [a, hits] : hits_by_id) {
        for (uint32_t hit_count = 0; const auto& [distance, b] : hits) {
          if (distance > params.radius || (is_self_join && a == b) || (unordered_pairs && b < a))
            continue;
          if (hit_count++ < params.k) expected.emplace_back(a, distance, b);
        }
      }
      Pairs actual;
      const auto visit = [&](ItemRef item, const Hit& hit) {
        auto& [a, distance, b] = actual.emplace_back(ReadItemId(snapshot, item), hit.distance,
                                                     ReadItemId(snapshot, hit.item));
        if (unordered_pairs && b < a) std::swap(a, b);
        return OkStatus();
      };
      ValueOrThrow(is_self_join
                       ? SelfJoin(ordinals, params, CreateTaskContext(collection), visit)
                       : Join(ordinals, ordinals, params, CreateTaskContext(collection), visit));
      std::ranges::sort(actual);
      EXPECT_TRUE(actual == expected) << "k " << params.k << ", alone " << is_self_join;
    }
  }
}

void ExpectJoinsAndClusters(CheckedCollection& collection, std::map<std::string, std::string> items,
                            const std::string& external_query) {
  const std::shared_ptr<const Space> space = collection.GetFilteredSnapshot()->spaces[0];
  const BruteForceGraph reference(*space, items);
  const double radius = reference.ChooseRadius(3);
  ExpectJoins(collection, items, radius);

  const std::vector<std::pair<std::string, std::string>> stored(std::from_range, items);
  items["outsider"] = external_query;
  const BruteForceGraph reference_with_query(*space, items);
  for (const ClusterSettings& settings : std::vector<ClusterSettings>{
           {.k = 1}, {.k = 4}, {.radius = 0}, {.radius = radius}, {.k = 6, .radius = radius}, {}}) {
    const ClusteringResult actual = ClusterAll(collection, settings);
    const Graph graph = actual.parameters.graph;
    SCOPED_TRACE(fmt::format("k {}, radius {}", graph.k, graph.radius));
    const Groups groups = reference.FindComponents(graph);
    ASSERT_EQ(actual.groups(), groups);
    ExpectLevels(actual, reference);
    for (size_t i = 0; i < stored.size(); i += 61) {
      const auto& [id, object] = stored[i];
      EXPECT_EQ(ClusterAround(collection, object, settings),
                space->IsBlank(object) ? Group() : FindGroup(groups, id));
    }
    Group expected_group = FindGroup(reference_with_query.FindComponents(graph), "outsider");
    expected_group.erase("outsider");
    EXPECT_EQ(ClusterAround(collection, external_query, settings), expected_group);
  }
}

class ClusterOracleTest : public testing::TestWithParam<std::string> {};

TEST_P(ClusterOracleTest, MatchesBruteForce) {
  const TestDataset& dataset = FindTestDataset(GetParam());
  for (uint64_t seed = 0; const std::string& index : ListCompatibleIndexes(dataset.config.metric)) {
    SCOPED_TRACE(index);
    Random random = CreateSeededRandom(++seed);
    CollectionConfig config = dataset.config;
    config.index = index;
    CheckedCollection collection(config);
    PopulateCollection(collection, dataset, random);
    std::map<std::string, std::string> items = collection.items();
    // The indexes rotate through no filter, an unselective filter, and a filter selective enough
    // that its matches are copied.
    if (const double threshold = std::array{15'000, 100'000, 70'000}[seed % 3];
        threshold < 100'000) {
      const auto predicate = [threshold](const std::string& id) {
        return GetNumericAttribute(id) < threshold;
      };
      collection.SetFilter(fmt::format("n < {}", threshold), predicate);
      std::erase_if(items, [&](const auto& item) { return !predicate(item.first); });
    }
    ExpectJoinsAndClusters(collection, items, dataset.generate_object(random));
  }
}

INSTANTIATE_TEST_SUITE_P(All, ClusterOracleTest,
                         testing::Values("l2_plane", "l2_embedding", "l2_lattice", "l2_outliers",
                                         "cosine_lattice", "correlated", "l1_lattice", "edit_words",
                                         "tfidf", "morph", "morph_weighted", "hamming_dense",
                                         "jaccard_short"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace nearwell
