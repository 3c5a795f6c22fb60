// Tests the reads that use the page cache in place of the disk.
#include <ranges>

#include "core/runtime/sampling.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

class PageReadsTest : public testing::Test {
 protected:
  void PutItems(CheckedCollection& collection, size_t count, size_t first_id = 0) {
    collection.Put(AssignIds(dataset_.GenerateObjects(count, random_), first_id));
  }

  // Gets existing, missing and repeated ids.
  void ExpectGetMatchesModel(size_t id_count) {
    std::vector<std::string> ids;
    Items expected;
    while (ids.size() < id_count) {
      const auto item =
          collection_.items().find(ids.emplace_back(std::to_string(random_() % 4000)));
      if (item != collection_.items().end()) expected.emplace_back(*item);
    }
    Items actual;
    ValueOrThrow(collection_.collection().Get(
        std::vector<std::string_view>(std::from_range, ids), [&](const Record& record) {
          actual.emplace_back(record.item.id, record.item.object);
          return OkStatus();
        }));
    EXPECT_TRUE(actual == expected);
  }

  static void SealDuringQueries(CheckedCollection& collection) {
    TaskContext context;
    context.on_stage = [&](std::string_view /*stage*/) { collection.GetFilteredSnapshot(); };
    ValueOrThrow(collection.collection().BuildSegments(BuildGoal::kSeal, context));
  }

  size_t GetCachedBytes() { return collection_.collection().resources().cache.cached_bytes(); }

  const TestDataset& dataset_ = FindTestDataset("l2_embedding");
  Random random_ = CreateSeededRandom();
  CheckedCollection collection_{dataset_.config};
};

TEST_F(PageReadsTest, GetsManyItemsFromSegmentsAndFewFromRecords) {
  PutItems(collection_, 3000);
  collection_.Seal();
  PutItems(collection_, 1000, 2500);
  collection_.Delete(
      {std::from_range, std::views::iota(0, 4000) | std::views::stride(7) |
                            std::views::transform([](int id) { return std::to_string(id); })});
  const size_t cached_bytes = GetCachedBytes();
  ExpectGetMatchesModel(10);
  EXPECT_EQ(GetCachedBytes(), cached_bytes);
  ExpectGetMatchesModel(2000);
  EXPECT_GT(GetCachedBytes(), cached_bytes);
}

TEST_F(PageReadsTest, GetsItemsFromRecordsIfPagesAreUnreadable) {
  PutItems(collection_, 3000);
  collection_.Seal();
  for (const auto& entry :
       std::filesystem::directory_iterator(collection_.directory().path() / "pages")) {
    if (entry.path().extension() == ".sst") resize_file(entry.path(), entry.file_size() / 2);
  }
  ExpectGetMatchesModel(2000);
}

TEST_F(PageReadsTest, WarmsOnlySegmentThatWasQueriedDuringItsBuild) {
  PutItems(collection_, 3000);
  collection_.Seal();
  EXPECT_EQ(GetCachedBytes(), 0);
  PutItems(collection_, 3000, 3000);
  SealDuringQueries(collection_);
  collection_.Search(dataset_.generate_object(random_), {.k = 10});
  const IoCounters& io = collection_.stats().io;
  EXPECT_GT(io.Total().pages, io.Get(PageKind::kIndex).pages);
  // An index's own pages are loaded on demand.
  EXPECT_EQ(io.Total().disk_pages, io.Get(PageKind::kIndex).disk_pages);
}

}  // namespace
}  // namespace nearwell
