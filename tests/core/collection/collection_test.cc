#include <fstream>
#include <future>

#include "core/runtime/sampling.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

class CollectionTest : public testing::Test {
 protected:
  Items GenerateItems(size_t count, size_t first_id = 0) {
    return AssignIds(dataset_.GenerateObjects(count, random_), first_id);
  }
  void ExpectExact(CheckedCollection& collection) {
    collection.ExpectExact(dataset_.GenerateObjects(3, random_));
  }

  static std::vector<FileId> GetSealedFileIds(CheckedCollection& collection) {
    std::vector<FileId> files;
    const auto snapshot = collection.collection().snapshot();
    for (const SegmentView& view : snapshot->segments) {
      if (view.segment->sealed()) files.push_back(view.segment->file->id());
    }
    return files;
  }

  // Returns the first file of the pages database whose name contains `name_part`.
  std::filesystem::path FindPagesFile(std::string_view name_part) {
    for (const auto& entry :
         std::filesystem::directory_iterator(collection_.directory().path() / "pages")) {
      if (entry.path().filename().string().contains(name_part)) return entry;
    }
    throw std::runtime_error("no such file");
  }

  static void FlipByte(const std::filesystem::path& path, size_t from_end) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const auto offset = static_cast<std::streamoff>(file_size(path) - from_end);
    const auto flipped = static_cast<char>(~file.seekg(offset).get());
    file.seekp(offset).put(flipped);
  }

  const TestDataset& dataset_ = FindTestDataset("l2_embedding");
  Random random_ = CreateSeededRandom();
  CheckedCollection collection_{dataset_.config};
};

TEST_F(CollectionTest, KeepsOnlyLatestVersionOfId) {
  const Items versions = GenerateItems(3);
  const std::string& last = versions[2].second;
  collection_.Put({{"1", versions[0].second}});
  collection_.Seal();
  collection_.Delete({"1"});
  collection_.Put({{"1", versions[1].second}, {"1", last}});
  const auto expect_only_last = [&] {
    EXPECT_THAT(collection_.Search(last, {}), ElementsAre(Pair(0, "1")));
  };
  expect_only_last();
  collection_.Reopen();
  expect_only_last();
  collection_.Optimize();
  expect_only_last();
  collection_.Reopen();
  expect_only_last();
}

TEST_F(CollectionTest, DoesNotReuseDeletedSequenceAfterRestart) {
  collection_.Put(GenerateItems(1));
  collection_.Delete({"0"});
  collection_.Reopen();
  collection_.Put(GenerateItems(1, 1));
  collection_.Seal();
  collection_.Reopen();
  collection_.ExpectSameItems();
}

TEST_F(CollectionTest, ReopensSegmentsWithoutRebuilding) {
  collection_.Put(GenerateItems(3000));
  collection_.Seal();
  const std::vector<FileId> files = GetSealedFileIds(collection_);
  collection_.Reopen();
  EXPECT_THAT(files, SizeIs(1));
  EXPECT_EQ(GetSealedFileIds(collection_), files);
}

TEST_F(CollectionTest, ReclaimsSpaceAfterDeletingMostItems) {
  collection_.Put(GenerateItems(20'000));
  collection_.Seal();
  const size_t bytes_before = collection_.directory().bytes();
  std::vector<std::string> ids;
  for (int i = 0; i < 20'000; ++i) {
    if (i % 10 != 0) ids.push_back(std::to_string(i));
  }
  collection_.Delete(ids);
  ExpectExact(collection_);
  EXPECT_TRUE(WaitUntil([&] { return collection_.directory().bytes() < bytes_before / 6; }))
      << collection_.directory().bytes() << " of " << bytes_before;
  ExpectExact(collection_);
}

TEST_F(CollectionTest, PreservesWritesDuringMerge) {
  collection_.Put(GenerateItems(3000));
  size_t stage_count = 0;
  TaskContext context;
  context.on_stage = [&](std::string_view /*stage*/) {
    collection_.Delete({std::to_string(++stage_count)});
    collection_.Put(GenerateItems(1, 100 + stage_count));
  };
  ValueOrThrow(collection_.collection().BuildSegments(BuildGoal::kOptimize, context));
  ASSERT_GE(stage_count, 4);
  for (int round = 0; round < 2; ++round) {
    const std::string query = dataset_.generate_object(random_);
    EXPECT_EQ(collection_.Search(query, {}), collection_.BruteForce(query, {}));
    collection_.Reopen();
  }
}

TEST_F(CollectionTest, CancelledBuildHasNoEffect) {
  collection_.Put(GenerateItems(3000));
  std::atomic<bool> writing = false;
  TaskContext context;
  context.on_stage = [&](std::string_view stage) { writing = stage == "writing"; };
  context.cancelled = [&] { return writing.load(); };
  EXPECT_THAT(collection_.collection().BuildSegments(BuildGoal::kSeal, context),
              FailsWith(StatusCode::kCancelled, ""));
  EXPECT_THAT(GetSealedFileIds(collection_), IsEmpty());
  EXPECT_TRUE(is_empty(collection_.directory().path() / "pages" / "drafts"));
  ExpectExact(collection_);
}

TEST_F(CollectionTest, DropRemovesAllData) {
  collection_.Put(GenerateItems(5000));
  collection_.Seal();
  collection_.Put(GenerateItems(10, 5000));
  ValueOrThrow(collection_.catalog().Drop("test"));
  EXPECT_THAT(collection_.collection().Apply({}), FailsWith(StatusCode::kNotFound, "dropped"));
  EXPECT_EQ(ValueOrThrow(collection_.catalog().Create(dataset_.config))->snapshot()->CountItems(),
            0);
  collection_.Reopen();
  EXPECT_EQ(collection_.collection().snapshot()->CountItems(), 0);
  EXPECT_LT(collection_.directory().bytes(), 500'000);
}

TEST_F(CollectionTest, SealsTailInBackground) {
  CheckedCollection collection(dataset_.config, size_t{256} << 20,
                               {.idle_timeout = std::chrono::milliseconds(1)});
  collection.Put(GenerateItems(3000));
  EXPECT_TRUE(WaitUntil([&] { return GetSealedFileIds(collection).size() == 1; }));
  ExpectExact(collection);
}

TEST_F(CollectionTest, BoundsSegmentCount) {
  for (size_t i = 0; i < 40; ++i) {
    collection_.Put(GenerateItems(50, 50 * i));
    collection_.Seal();
  }
  EXPECT_LE(GetSealedFileIds(collection_).size(), 5);
  for (size_t i = 0; i < 200; ++i) collection_.Put(GenerateItems(1, 5000 + i));
  EXPECT_LE(collection_.collection().snapshot()->segments.size(), 13);
  ExpectExact(collection_);
}

TEST_F(CollectionTest, StaysExactWhenLargerThanMemory) {
  CheckedCollection collection(dataset_.config, size_t{4} << 20);
  for (size_t i = 0; i < 40; ++i) collection.Put(GenerateItems(500, 500 * i));
  EXPECT_GT(GetSealedFileIds(collection).size(), 5);
  ExpectExact(collection);
  for (int round = 0; round < 2; ++round) collection.Search(dataset_.generate_object(random_), {});
  EXPECT_GT(collection.stats().io.Total().disk_pages, 1000);
}

TEST_F(CollectionTest, DetectsAndRebuildsCorruptPages) {
  collection_.Put(GenerateItems(5000));
  collection_.Seal();
  const std::vector<FileId> files = GetSealedFileIds(collection_);
  collection_.Close();
  FlipByte(FindPagesFile(".sst"), file_size(FindPagesFile(".sst")) / 2);
  collection_.Reopen();
  EXPECT_THAT([&] { collection_.Search(dataset_.generate_object(random_), {}); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("DATA_LOSS")));
  EXPECT_TRUE(WaitUntil([&] { return GetSealedFileIds(collection_) != files; }));
  EXPECT_THAT(collection_.Search(dataset_.generate_object(random_), {}), SizeIs(5000));
}

TEST_F(CollectionTest, RebuildsSegmentThatFailsToOpen) {
  collection_.Put(GenerateItems(5000));
  collection_.Seal();
  collection_.Delete({"7"});
  const std::vector<std::function<void()>> corruptions = {
      [&] { FlipByte(FindPagesFile(".sst"), 3); }, [&] { FlipByte(FindPagesFile(".sst"), 1300); },
      [&] { remove(FindPagesFile(".sst")); }, [&] { FlipByte(FindPagesFile("MANIFEST"), 20); },
      [&] { remove_all(collection_.directory().path() / "pages"); }};
  for (const auto& corruption : corruptions) {
    const std::vector<FileId> files = GetSealedFileIds(collection_);
    collection_.Close();
    corruption();
    collection_.Reopen();
    EXPECT_THAT(GetSealedFileIds(collection_), testing::AllOf(SizeIs(1), testing::Ne(files)));
    collection_.ExpectSameItems();
    ExpectExact(collection_);
  }
}

TEST_F(CollectionTest, AnswersOnlyPrefixOfBatchWithLargeResults) {
  collection_.Put(GenerateItems(20'000));
  collection_.Seal();
  const std::string query = dataset_.generate_object(random_);
  std::vector<Answer> answers(200);
  const size_t answered_count =
      ValueOrThrow(SearchExecutor().Search(*collection_.collection().snapshot(),
                                           std::vector<std::string_view>(200, query), {}, answers));
  EXPECT_THAT(answered_count, testing::AllOf(testing::Gt(0), testing::Lt(60)));
  EXPECT_THAT(answers[answered_count - 1].hits, SizeIs(20'000));
}

TEST_F(CollectionTest, ReadersNeverSeePartialBatch) {
  constexpr size_t kBatchSize = 5;
  const std::string object = dataset_.generate_object(random_);
  Collection& collection = collection_.collection();
  std::vector<std::future<void>> writers;
  writers.reserve(4);
  std::atomic<size_t> search_count = 0;
  for (int writer = 0; writer < 4; ++writer) {
    writers.push_back(std::async(std::launch::async, [&, writer] {
      for (int round = 0; round < 40; ++round) {
        const Items items =
            AssignIds(std::vector(kBatchSize, object), 1000 * writer + kBatchSize * (round % 20));
        std::vector<ItemView> views;
        for (const auto& [id, copy] : items) views.push_back({id, copy, {}});
        ValueOrThrow(collection.Apply({.upserts = views}));
        EXPECT_EQ(ValueOrThrow(collection.Resolve(items.back().first)).object, object);
        // Waits until a complete search has run between two batches of this writer.
        const size_t next_search = search_count + 2;
        while (search_count < next_search) std::this_thread::yield();
        if (round % 16 == writer) ValueOrThrow(collection.BuildSegments(BuildGoal::kSeal));
      }
    }));
  }
  std::set<size_t> hit_counts;
  for (std::future<void>& writer : writers) {
    while (writer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      hit_counts.insert(collection_.Search(object, {.radius = 0}).size());
      ++search_count;
    }
    writer.get();
  }
  EXPECT_GE(hit_counts.size(), 5);
  for (const size_t hit_count : hit_counts) EXPECT_EQ(hit_count % kBatchSize, 0);
  collection_.Reopen();
  EXPECT_THAT(collection_.Search(object, {.radius = 0}), SizeIs(kBatchSize * 4 * 20));
}

}  // namespace
}  // namespace nearwell
