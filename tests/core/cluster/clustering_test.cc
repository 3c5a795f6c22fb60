#include <numbers>

#include "core/cluster/bulk_search.h"
#include "core/cluster/join.h"
#include "core/runtime/sampling.h"
#include "tests/support/clustering_helpers.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using testing::ElementsAre;

CollectionConfig MakeConfig(const std::string& metric, const std::string& index = "auto") {
  return {"test", metric, index, {}};
}

std::vector<std::string> MakePoints1d(const std::vector<float>& coordinates) {
  std::vector<std::string> objects;
  for (const float coordinate : coordinates) objects.push_back(EncodeFloats({coordinate}));
  return objects;
}

TEST(LinkageTest, FindsComponentsAtEveryHeight) {
  constexpr Node kNodes = 60;
  Random random = CreateSeededRandom();
  Linkage linkage(kNodes);
  // Floyd-Warshall computes the minimum height at which each pair of nodes is connected.
  std::vector heights(kNodes, std::vector(kNodes, kInfinity));
  for (int edge = 0; edge < 150; ++edge) {
    const auto [a, b] = std::pair<Node, Node>(random() % kNodes, random() % kNodes);
    const auto height = static_cast<double>(random() % 20);
    linkage.AddEdge(a, b, height);
    heights[a][b] = heights[b][a] = std::min(heights[a][b], height);
  }
  for (Node via = 0; via < kNodes; ++via) {
    for (std::vector<double>& row : heights) {
      for (Node b = 0; b < kNodes; ++b)
        row[b] = std::min(row[b], std::max(row[via], heights[via][b]));
    }
  }
  for (int height = 0; height < 20; ++height) {
    for (Node a = 0; a < kNodes; ++a) {
      for (Node b = 0; b < a; ++b) {
        ASSERT_EQ(linkage.FindRoot(a, height) == linkage.FindRoot(b, height),
                  heights[a][b] <= height);
      }
    }
  }
}

TEST(ClusteringTest, ExcludesTiedNeighborsThatExceedK) {
  CheckedCollection collection(MakeConfig("l2"));
  collection.Put(AssignIds(MakePoints1d({0, 1, 2})));
  EXPECT_EQ(ClusterAll(collection, {.k = 1}).groups(), (Groups{{"0"}, {"1"}, {"2"}}));
  EXPECT_EQ(ClusterAll(collection, {.k = 2}).groups(), (Groups{{"0", "1", "2"}}));
}

TEST(ClusteringTest, CountsDuplicatesAsOneNeighbor) {
  CheckedCollection points(MakeConfig("l2"));
  points.Put(AssignIds(MakePoints1d({0.0F, -0.0F, 0.0F, 1, 5})));
  EXPECT_EQ(ClusterAll(points, {.k = 1}).groups(), (Groups{{"0", "1", "2", "3"}, {"4"}}));

  CheckedCollection directions(MakeConfig("cosine"));
  directions.Put(AssignIds({EncodeFloats({1, 3}), EncodeFloats({3, 9}), EncodeFloats({7, 21}),
                            EncodeFloats({1, 2}), EncodeFloats({1, 0})}));
  EXPECT_EQ(ClusterAll(directions, {.k = 1}).groups(), (Groups{{"0", "1", "2", "3"}, {"4"}}));

  CheckedCollection words({"test", "edit", "auto", {{{"fold_case", "true"}}, {}, {}}});
  words.Put(AssignIds({"cat", "CAT", "Cat", "cats", "elephant"}));
  EXPECT_EQ(ClusterAll(words, {.k = 1}).groups(), (Groups{{"0", "1", "2", "3"}, {"4"}}));
}

TEST(ClusteringTest, HandlesEmptyAndSingleItemCollections) {
  CheckedCollection collection(MakeConfig("l2"));
  for (const Groups& expected : {Groups{}, Groups{{"0"}}}) {
    for (const ClusterSettings& settings :
         std::vector<ClusterSettings>{{}, {.k = 5}, {.radius = 1}, {.choose_radius = true}}) {
      EXPECT_EQ(ClusterAll(collection, settings).groups(), expected);
      EXPECT_EQ(ClusterAround(collection, EncodeFloats({0}), settings).size(), expected.size());
    }
    collection.Put(AssignIds(MakePoints1d({0})));
  }
}

TEST(ClusteringTest, IsIndependentOfOrderIdsAndIndex) {
  Random random = CreateSeededRandom();
  std::vector<std::string> objects = FindTestDataset("edit_words").GenerateObjects(4000, random);
  objects.append_range(std::array{"", " ", "  ", "\t"});
  const auto cluster_objects = [&](const std::string& index) {
    std::ranges::shuffle(objects, random);
    CheckedCollection collection(MakeConfig("edit", index));
    collection.Put(AssignIds(objects));
    collection.Seal();
    std::vector<std::multiset<std::string>> clusters;
    for (const Group& group : ClusterAll(collection, {}).ordered_groups) {
      auto& members = clusters.emplace_back();
      for (const std::string& id : group) members.insert(objects[std::stoul(id)]);
    }
    return clusters;
  };
  const auto first = cluster_objects("signature");
  EXPECT_GT(first.size(), 100);
  EXPECT_TRUE(first == cluster_objects("gnat"));
}

TEST(ClusteringTest, UsesStatisticsThatIncludeEveryWrite) {
  Random random = CreateSeededRandom();
  const Items items = AssignIds(FindTestDataset("tfidf").GenerateObjects(500, random));
  CheckedCollection single_batch(MakeConfig("tfidf"));
  single_batch.Put(items);
  CheckedCollection two_batches(MakeConfig("tfidf"));
  two_batches.Put({items.begin(), items.end() - 50});
  two_batches.Seal();
  two_batches.Put({items.end() - 50, items.end()});
  EXPECT_EQ(ClusterAll(two_batches, {.k = 3}).groups(),
            ClusterAll(single_batch, {.k = 3}).groups());
}

TEST(ClusteringTest, AvoidsQuadraticCostOnDuplicates) {
  CheckedCollection collection(MakeConfig("l2"));
  std::vector<float> coordinates(100'000, 1);
  coordinates.push_back(2);
  collection.Put(AssignIds(MakePoints1d(coordinates)));
  collection.Seal();
  for (const ClusterSettings& settings : std::vector<ClusterSettings>{{.k = 10}, {.radius = 1}}) {
    EXPECT_EQ(ClusterAll(collection, settings).hierarchy.levels.back().largest, coordinates.size());
    EXPECT_EQ(ClusterAround(collection, EncodeFloats({2}), settings).size(), coordinates.size());
  }
  size_t pair_count = 0;
  ValueOrThrow(SelfJoin(ItemOrdinalMap(collection.GetFilteredSnapshot()), {.k = 2},
                        CreateTaskContext(collection), [&](ItemRef, Hit) {
                          ++pair_count;
                          return OkStatus();
                        }));
  EXPECT_EQ(pair_count, 2 * coordinates.size());
}

TEST(ClusteringTest, MarksDisjointDocumentsAsOutliers) {
  CheckedCollection collection(MakeConfig("tfidf"));
  std::vector<std::string> documents;
  for (int i = 0; i < 20'000; ++i) documents.push_back(fmt::format("word{}", i));
  collection.Put(AssignIds({documents.begin(), documents.begin() + 3}));
  EXPECT_EQ(ClusterAll(collection, {.k = 10}).hierarchy.levels.back().outliers, 3);
  collection.Put(AssignIds(documents));
  collection.Seal();
  EXPECT_EQ(ClusterAll(collection, {.k = 10}).hierarchy.levels.back().outliers, documents.size());
}

TEST(ClusteringTest, ReportsSplitLevelOfDominantCluster) {
  CheckedCollection collection(MakeConfig("l2"));
  // Two groups are 4 apart, and one outlier joins at a still larger radius.
  collection.Put(AssignIds(MakePoints1d(
      {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 21, 22, 23, 24, 26, 35})));
  const Hierarchy hierarchy = ClusterAll(collection, {.radius = 10}).hierarchy;
  EXPECT_EQ(hierarchy.levels.back().largest, 24);
  const Level split = hierarchy.split.value_or(Level{});
  EXPECT_EQ(std::tuple(split.height, split.clusters, split.largest), std::tuple(2.0, 2U, 18U));
  std::vector<double> radii;
  for (const Level& level : hierarchy.levels) radii.push_back(level.height);
  EXPECT_THAT(radii, ElementsAre(0, 1, 2, 4, 9, 10));
  EXPECT_FALSE(ClusterAll(collection, {.radius = 0.5}).hierarchy.split);
}

TEST(ClusteringTest, ChoosesParametersThatFindRingsInNoise) {
  constexpr size_t kPoints = 6000;
  Random random = CreateSeededRandom();
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::normal_distribution<float> noise(0, 0.03F);
  std::vector<std::string> objects;
  for (size_t i = 0; i < kPoints; ++i) {
    const float angle = std::numbers::pi_v<float> * uniform(random);
    const float radius = (i % 2 == 0 ? 1 : 0.5F) + noise(random);
    objects.push_back(EncodeFloats({radius * std::cos(angle), radius * std::sin(angle)}));
  }
  for (size_t i = 0; i < kPoints / 100; ++i)
    objects.push_back(EncodeFloats({uniform(random), uniform(random)}));
  CheckedCollection collection(MakeConfig("l2"));
  collection.Put(AssignIds(objects));
  collection.Seal();
  for (const bool choose_radius : {false, true}) {
    const ClusteringResult found = ClusterAll(collection, {.choose_radius = choose_radius});
    EXPECT_NEAR(found.parameters.dimension.value_or(0), 2, 0.2);
    EXPECT_EQ(found.hierarchy.levels.back().clusters, 2);
    for (const Group& group : std::span(found.ordered_groups).first(2)) {
      std::array<size_t, 2> by_ring{};
      for (const std::string& id : group)
        by_ring[std::stoul(id) % 2] += std::stoul(id) < kPoints ? 1 : 0;
      EXPECT_EQ(std::ranges::min(by_ring), 0);
      EXPECT_GT(std::ranges::max(by_ring), kPoints * 48 / 100);
    }
  }
}

TEST(ClusteringTest, RejectsRequestOverMemoryLimit) {
  CheckedCollection collection(MakeConfig("l2"), size_t{32} << 20);
  std::vector<float> line(5000);
  std::ranges::iota(line, 0);
  collection.Put(AssignIds(MakePoints1d(line)));
  const ItemOrdinalMap ordinals(collection.GetFilteredSnapshot());
  MemoryReservation memory(collection.collection().resources().task_memory);
  const auto is_out_of_memory = FailsWith(StatusCode::kResourceExhausted, "--memory");
  EXPECT_THAT(Clustering::Create(ordinals, {.k = 1000}, memory, CreateTaskContext(collection)),
              is_out_of_memory);

  EXPECT_THAT(Clustering::CreateForObject(EncodeFloats({0}), std::nullopt, ordinals, {.k = 1000},
                                          memory, CreateTaskContext(collection)),
              is_out_of_memory);
}

TEST(BulkSearchTest, DeliversCompleteResultsInOrderUntilCancelled) {
  CheckedCollection collection(MakeConfig("l2"));
  Random random = CreateSeededRandom();
  collection.Put(AssignIds(FindTestDataset("l2_plane").GenerateObjects(2500, random)));
  const ItemOrdinalMap ordinals(collection.GetFilteredSnapshot());
  std::atomic<size_t> visited = 0;
  TaskContext context = CreateTaskContext(collection);
  context.cancelled = [&] { return visited >= 1500; };
  EXPECT_THAT(
      BulkSearch(context).SearchItems(ordinals, ordinals.ListLiveNodes(), ordinals.snapshot(), {},
                                      [&](size_t query, std::span<const Hit> hits) {
                                        EXPECT_EQ(query, visited++);
                                        EXPECT_EQ(hits.size(), 2500);
                                        EXPECT_EQ(ordinals.ToNode(hits.front().item), query);
                                        return OkStatus();
                                      }),
      FailsWith(StatusCode::kCancelled, ""));
  EXPECT_LT(visited, 2500);
}

}  // namespace
}  // namespace nearwell
