// Tests how collections share a catalog: lazy opening, closing, and independent builds.
#include "core/collection/catalog.h"

#include "storage/page_store.h"
#include "tests/support/checked_collection.h"

namespace nearwell {
namespace {

using testing::Each;
using testing::Field;
using testing::SizeIs;

class CatalogTest : public testing::Test {
 protected:
  void Reopen() {
    catalog_.reset();
    catalog_ = ValueOrThrow(Catalog::Open(settings_, workers_));
  }

  std::shared_ptr<Collection> Create(std::string name) {
    return ValueOrThrow(catalog_->Create({std::move(name), "l2", "auto", {}}));
  }

  // Stores the ids in [begin, end), each with a vector of 1 KiB.
  static void UpsertRange(Collection& collection, size_t begin, size_t end) {
    Items items;
    for (size_t id = begin; id < end; ++id)
      items.emplace_back(std::to_string(id),
                         EncodeFloats(std::vector(256, static_cast<float>(id))));
    std::vector<ItemView> views;
    for (const auto& [id, object] : items) views.push_back({id, object, {}});
    ValueOrThrow(collection.Apply({.upserts = views}));
  }

  // Creates `count` collections, each with three sealed items and two in its tail.
  void CreateSmallCollections(int count) {
    for (int i = 0; i < count; ++i) {
      const auto collection = Create(std::to_string(i));
      UpsertRange(*collection, 0, 3);
      ValueOrThrow(collection->BuildSegments(BuildGoal::kSeal));
      UpsertRange(*collection, 3, 5);
    }
  }

  TempDirectory directory_;
  Workers workers_{2};
  Catalog::Settings settings_{.directory = directory_.path(),
                              .sealing = CheckedCollection::kNeverSeal,
                              .resident_collection_count = 2};
  std::unique_ptr<Catalog> catalog_ = ValueOrThrow(Catalog::Open(settings_, workers_));
};

TEST_F(CatalogTest, OpensCollectionsOnDemandAfterRestart) {
  CreateSmallCollections(6);
  Reopen();
  EXPECT_EQ(catalog_->CountOpenCollections(), 2);
  EXPECT_THAT(catalog_->List(),
              testing::AllOf(SizeIs(6), Each(Field(&CollectionSummary::item_count, 5)),
                             Each(Field(&CollectionSummary::unindexed_item_count, 2))));
  EXPECT_EQ(catalog_->CountOpenCollections(), 2);
  EXPECT_THAT(catalog_->Drop("4", /*only_if_empty=*/true),
              FailsWith(StatusCode::kFailedPrecondition, "is 5"));
  ValueOrThrow(catalog_->Drop("5"));
  EXPECT_THAT(catalog_->List("3"), SizeIs(2));
  EXPECT_TRUE(WaitUntil(
      [&] { return ValueOrThrow(catalog_->resources().store->pages().ListFiles()).size() == 5; }));
}

TEST_F(CatalogTest, ClosesIdleCollectionsAndReleasesTheirMemory) {
  settings_.resident_collection_count = 0;
  settings_.idle_timeout = std::chrono::milliseconds(1);
  Reopen();
  CreateSmallCollections(4);
  EXPECT_TRUE(WaitUntil([&] { return catalog_->resources().cache.reserved_bytes() == 0; }));
  EXPECT_THAT(catalog_->List(), Each(Field(&CollectionSummary::item_count, 5)));
  const auto collection = ValueOrThrow(catalog_->Find("1"));
  UpsertRange(*collection, 4, 7);
  EXPECT_EQ(collection->snapshot()->CountItems(), 7);
}

// Otherwise a second instance would erase the snapshot's pages when it merges them.
TEST_F(CatalogTest, KeepsCollectionOpenWhileAnOldSnapshotIsHeld) {
  settings_.resident_collection_count = 0;
  settings_.idle_timeout = std::chrono::milliseconds(1);
  Reopen();
  CreateSmallCollections(2);
  const auto snapshot = ValueOrThrow(catalog_->Find("0"))->snapshot();
  UpsertRange(*ValueOrThrow(catalog_->Find("0")), 5, 6);
  ValueOrThrow(catalog_->Find("1"));
  const auto count_tails = [&] { return catalog_->resources().tails.ListLargest().size(); };
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  ASSERT_EQ(count_tails(), 1);

  ValueOrThrow(ValueOrThrow(catalog_->Find("0"))->BuildSegments(BuildGoal::kOptimize));
  catalog_->resources().store->pages().EraseMarkedFiles();
  IoCounters io;
  EXPECT_THAT(ValueOrThrow(snapshot->ReadObject({0, 0}, io)).bytes(), SizeIs(1024));
}

TEST_F(CatalogTest, SealsSmallCollectionDuringAnotherCollectionsOptimize) {
  settings_.memory_bytes = size_t{64} << 20;
  Reopen();
  const auto large = Create("large");
  UpsertRange(*large, 0, 8000);
  int small_collection_count = 0;
  TaskContext context;
  context.on_stage = [&](std::string_view /*stage*/) {
    const auto small = Create(std::to_string(small_collection_count++));
    UpsertRange(*small, 0, 3);
    ValueOrThrow(small->BuildSegments(BuildGoal::kSeal));
    EXPECT_TRUE(small->snapshot()->segments.front().segment->sealed());
  };
  ValueOrThrow(large->BuildSegments(BuildGoal::kOptimize, context));
  EXPECT_GE(small_collection_count, 4);
}

TEST_F(CatalogTest, BoundsTailMemoryBySealingTheLargestTails) {
  settings_.memory_bytes = size_t{16} << 20;
  Reopen();
  const auto tiny = Create("tiny");
  UpsertRange(*tiny, 0, 1);
  const size_t limit_bytes = catalog_->memory().tail_stall_bytes() * 3 / 2;
  for (int i = 0; i < 60; ++i) {
    UpsertRange(*Create(std::to_string(i)), 0, 200);
    ASSERT_LT(catalog_->resources().tails.total_bytes(), limit_bytes);
  }
  EXPECT_FALSE(tiny->snapshot()->segments.front().segment->sealed());
}

TEST_F(CatalogTest, PurgesDeferredDropAfterRestart) {
  CreateSmallCollections(30);
  ValueOrThrow(catalog_->Drop("7"));
  const auto count_stored_ids = [&] {
    return ValueOrThrow(catalog_->resources().store->ListCollectionIds()).size();
  };
  ASSERT_EQ(count_stored_ids(), 30);
  Reopen();
  EXPECT_THAT(catalog_->Find("7"), FailsWith(StatusCode::kNotFound, "no collection"));
  EXPECT_TRUE(WaitUntil([&] { return count_stored_ids() == 29; }));
}

}  // namespace
}  // namespace nearwell
