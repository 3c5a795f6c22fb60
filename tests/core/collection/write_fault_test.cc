// Tests writes and segment builds on a nearly full or failing disk.
#include <future>
#include <latch>

#include "core/collection/catalog.h"
#include "storage/page_store.h"
#include "tests/support/checked_collection.h"
#include "tests/support/faulty_disk.h"

namespace nearwell {
namespace {

constexpr size_t kMiB = 1 << 20;
constexpr size_t kDimension = 1024;

class WriteFaultTest : public testing::Test {
 protected:
  // Stores the ids in [begin, end), each with a vector of 4 KiB.
  Status UpsertRange(size_t begin, size_t end) {
    Items items;
    for (size_t id = begin; id < end; ++id) {
      items.emplace_back(std::to_string(id),
                         EncodeFloats(std::vector(kDimension, static_cast<float>(id))));
    }
    std::vector<ItemView> views;
    for (const auto& [id, object] : items) views.push_back({id, object, {}});
    return collection_->Apply({.upserts = views}).status();
  }

  StatusOr<uint64_t> DeleteRange(size_t begin, size_t end) {
    std::vector<std::string> ids;
    for (size_t id = begin; id < end; ++id) ids.push_back(std::to_string(id));
    const std::vector<std::string_view> views(std::from_range, ids);
    ASSIGN_OR_RETURN(const WriteResult result, collection_->Apply({.target_ids = views}));
    return result.target_count;
  }

  // Runs `writes` in order as one commit group, by holding an earlier group until they are queued.
  std::vector<Status> CommitAsGroup(const std::vector<std::function<Status()>>& writes) {
    std::latch leader_staged(1);
    std::latch writes_queued(1);
    disk_.SetFreeSpaceHook([] {
      if (thread_hook) std::exchange(thread_hook, {})();
    });
    auto leader = std::async(std::launch::async, [&] {
      thread_hook = [&] {
        leader_staged.count_down();
        writes_queued.wait();
      };
      return UpsertRange(9999, 10'000);
    });
    leader_staged.wait();
    std::vector<std::future<Status>> futures;
    for (const auto& write : writes) {
      futures.push_back(std::async(std::launch::async, write));
      EXPECT_EQ(futures.back().wait_for(std::chrono::milliseconds(200)),
                std::future_status::timeout);
    }
    writes_queued.count_down();
    ValueOrThrow(leader.get());
    std::vector<Status> statuses;
    for (std::future<Status>& future : futures) statuses.push_back(future.get());
    return statuses;
  }

  // Runs once, when its thread next asks for the free space.
  static inline thread_local std::function<void()> thread_hook;

  TempDirectory directory_;
  FaultyDisk disk_;
  Workers workers_{2};
  std::unique_ptr<Catalog> catalog_ = ValueOrThrow(Catalog::Open(
      {.directory = directory_.path(), .storage_env = disk_.storage_env()}, workers_));
  std::shared_ptr<Collection> collection_ =
      ValueOrThrow(catalog_->Create({"test", "l2", "scan", {}}));
};

TEST_F(WriteFaultTest, ReclaimsDeletedSegmentWithNoFreeSpace) {
  ValueOrThrow(UpsertRange(0, 4000));
  ValueOrThrow(collection_->BuildSegments(BuildGoal::kSeal));
  ASSERT_GT(directory_.bytes(), 30 * kMiB);
  disk_.SetFreeBytes(kMiB);
  EXPECT_EQ(ValueOrThrow(DeleteRange(0, 4000)), 4000);
  EXPECT_TRUE(WaitUntil([&] { return directory_.bytes() < kMiB; })) << directory_.bytes();
}

TEST_F(WriteFaultTest, ReclaimsDeletedRecordsWhenTheRebuildDoesNotFit) {
  ValueOrThrow(UpsertRange(0, 4000));
  ValueOrThrow(collection_->BuildSegments(BuildGoal::kSeal));
  const size_t bytes_before = directory_.bytes();
  disk_.SetFreeBytes(6 * kMiB);
  EXPECT_EQ(ValueOrThrow(DeleteRange(0, 3000)), 3000);
  EXPECT_TRUE(WaitUntil([&] { return directory_.bytes() < bytes_before - 11 * kMiB; }));
  EXPECT_EQ(collection_->snapshot()->CountItems(), 1000);
}

TEST_F(WriteFaultTest, ReclaimsDeletedUnindexedItems) {
  ValueOrThrow(UpsertRange(0, 2000));
  ASSERT_GT(directory_.bytes(), 7 * kMiB);
  EXPECT_EQ(ValueOrThrow(DeleteRange(0, 2000)), 2000);
  EXPECT_TRUE(WaitUntil([&] { return directory_.bytes() < kMiB; })) << directory_.bytes();
}

TEST_F(WriteFaultTest, CommitsDeleteThatSharesAGroupWithARefusedUpsert) {
  ValueOrThrow(UpsertRange(0, 2));
  disk_.SetFreeBytes(12 * kMiB);
  EXPECT_THAT(
      CommitAsGroup(
          {[&] { return UpsertRange(2, 2000); }, [&] { return DeleteRange(0, 1).status(); }}),
      testing::ElementsAre(FailsWith(StatusCode::kResourceExhausted, "disk is full"), OkStatus()));
  EXPECT_THAT(collection_->Resolve("0"), FailsWith(StatusCode::kNotFound, "no item"));
  EXPECT_EQ(collection_->snapshot()->CountItems(), 2);
}

TEST_F(WriteFaultTest, FailsEveryWriteOfAGroupThatThrows) {
  ValueOrThrow(UpsertRange(0, 1));
  // Either thread may lead the group.
  const auto upsert_and_throw = [&] {
    thread_hook = [] { throw std::bad_alloc(); };
    return UpsertRange(1, 2);
  };
  EXPECT_THAT(CommitAsGroup({upsert_and_throw, upsert_and_throw}),
              testing::Each(FailsWith(StatusCode::kInternal, "bad_alloc")));
  EXPECT_EQ(collection_->snapshot()->CountItems(), 2);
  ValueOrThrow(UpsertRange(1, 2));
  EXPECT_EQ(collection_->snapshot()->CountItems(), 3);
}

TEST_F(WriteFaultTest, ErasesSegmentWhoseManifestCommitFailed) {
  const Store& store = *catalog_->resources().store;
  ValueOrThrow(UpsertRange(0, 10));
  // The manifest commit makes the last sync before the segment is published.
  int failed_builds = 0;
  for (int sync_index = 0; !collection_->snapshot()->segments.front().segment->sealed();
       ++sync_index) {
    disk_.Arm(FaultyDisk::Fault::kFailedSync, sync_index, /*count=*/1);
    failed_builds += collection_->BuildSegments(BuildGoal::kSeal).ok() ? 0 : 1;
    disk_.ClearFault();
    ASSERT_TRUE(WaitUntil([&] { return store.CheckWritable().ok(); }));
  }
  ASSERT_GE(failed_builds, 2);
  store.pages().EraseMarkedFiles();
  EXPECT_THAT(ValueOrThrow(store.pages().ListFiles()),
              testing::ElementsAre(collection_->snapshot()->segments.front().segment->file->id()));
}

}  // namespace
}  // namespace nearwell
