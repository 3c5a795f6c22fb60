#include <future>

#include "core/runtime/sampling.h"
#include "storage/store.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

constexpr size_t kMemoryBytes = size_t{1} << 20;
constexpr size_t kObjectBytes = 4000;

class ReclaimTest : public testing::Test {
 protected:
  std::unique_ptr<Store> Open() {
    return ValueOrThrow(Store::Open(directory_.path(), kMemoryBytes, disk_.storage_env()));
  }

  void Put(CollectionId collection, SequenceRange range) {
    Store::Batch batch(*store_, collection);
    for (Sequence sequence = range.begin; sequence < range.end; ++sequence) {
      batch.PutRecord({sequence, {std::to_string(sequence), std::string(kObjectBytes, 'x'), ""}});
    }
    ValueOrThrow(store_->Commit(batch));
  }

  void Erase(CollectionId collection, SequenceRange range) {
    Store::Batch batch(*store_, collection);
    for (Sequence sequence = range.begin; sequence < range.end; ++sequence) {
      batch.EraseRecord(sequence);
    }
    ValueOrThrow(store_->Commit(batch));
  }

  void PutManifest(CollectionId collection) {
    Store::Batch batch(*store_, collection);
    batch.PutManifest("anything");
    ValueOrThrow(store_->Commit(batch));
  }

  Status Reclaim(CollectionId collection, SequenceRange range) {
    store_->RequestReclaim(collection, range);
    return store_->ReclaimIfDue();
  }

  Status Purge(CollectionId collection, std::optional<uint64_t> stored_bytes = std::nullopt) {
    store_->RequestPurge(collection, stored_bytes);
    return store_->ReclaimIfDue();
  }

  size_t CountRecords(CollectionId collection) {
    size_t count = 0;
    ValueOrThrow(store_->ScanRecords(collection, {}, [&](const Record& /*record*/) {
      ++count;
      return OkStatus();
    }));
    return count;
  }

  TempDirectory directory_;
  FaultyDisk disk_;
  std::unique_ptr<Store> store_ = Open();
};

TEST_F(ReclaimTest, FreesSpaceOfErasedAndPurgedRecords) {
  constexpr Sequence kNeighborRecordCount = 200;
  constexpr size_t kBytesPerCollection = kNeighborRecordCount * kObjectBytes;
  for (const CollectionId collection : {1, 2, 3}) Put(collection, {0, kNeighborRecordCount});
  const auto wait_until_size_at_most = [&](double collection_count) {
    return WaitUntil([&] {
      return static_cast<double>(directory_.bytes()) <
             (collection_count + 0.2) * kBytesPerCollection;
    });
  };

  ValueOrThrow(Purge(2));
  EXPECT_TRUE(wait_until_size_at_most(2));
  Erase(1, {0, kNeighborRecordCount / 2});
  ValueOrThrow(Reclaim(1, {}));
  EXPECT_TRUE(wait_until_size_at_most(1.5));
  EXPECT_EQ(CountRecords(1), kNeighborRecordCount / 2);
  EXPECT_EQ(CountRecords(2), 0);
  EXPECT_EQ(CountRecords(3), kNeighborRecordCount);
}

TEST_F(ReclaimTest, DefersSmallPurgesUntilTheyCoverAQuarterOfTheirFiles) {
  for (CollectionId collection = 1; collection <= 60; ++collection) Put(collection, {0, 1});
  ValueOrThrow(store_->Flush());
  for (CollectionId collection = 1; collection <= 20; collection += 2)
    ValueOrThrow(Purge(collection, kObjectBytes));
  EXPECT_EQ(CountRecords(1), 1);

  for (CollectionId collection = 21; collection <= 48; collection += 2)
    ValueOrThrow(Purge(collection, kObjectBytes));
  for (CollectionId collection = 1; collection <= 30; ++collection)
    EXPECT_EQ(CountRecords(collection), 1 - collection % 2) << collection;
}

TEST_F(ReclaimTest, RunsDeferredPurgeOnceSpaceIsShort) {
  for (CollectionId collection = 1; collection <= 60; ++collection) Put(collection, {0, 1});
  ValueOrThrow(Purge(1, kObjectBytes));
  ASSERT_EQ(CountRecords(1), 1);
  ASSERT_FALSE(store_->CheckFreeSpace(uint64_t{1} << 60).ok());
  ValueOrThrow(store_->ReclaimIfDue());
  EXPECT_EQ(CountRecords(1), 0);
}

TEST_F(ReclaimTest, PreservesRecordsAtEveryFaultPoint) {
  using enum FaultyDisk::Fault;
  for (const FaultyDisk::Fault fault : {kFailedSync, kFailedWrite, kDiskFull, kFailedRead}) {
    for (const bool restart : {true, false}) {
      for (int after = 0;; ++after) {
        SCOPED_TRACE(after);
        store_.reset();
        remove_all(directory_.path());
        store_ = Open();
        Put(1, {0, 10});
        ValueOrThrow(store_->Flush());
        Erase(1, {0, 4});
        ValueOrThrow(store_->Flush());
        disk_.Arm(fault, after, 1);
        Reclaim(1, {}).IgnoreError();
        if (!disk_.fault_injected()) {
          ASSERT_GT(after, 0) << "fault " << static_cast<int>(fault) << " was never injected";
          break;
        }

        if (restart) {
          store_.reset();
          store_ = Open();
        }
        ASSERT_TRUE(WaitUntil([&] { return store_->CheckWritable().ok(); }));
        Put(1, {10, 11});
        ASSERT_EQ(Reclaim(1, {}), OkStatus());
        ASSERT_EQ(CountRecords(1), 7);
      }
      disk_.ClearFault();
    }
  }
}

// Reopening the store would abort a running backup on every retry of the purge.
TEST_F(ReclaimTest, DoesNotReopenStoreOnFullDisk) {
  Put(1, {0, 10});
  ValueOrThrow(store_->Flush());
  disk_.Arm(FaultyDisk::Fault::kDiskFull, /*after=*/1, /*count=*/1);
  EXPECT_THAT(Reclaim(1, {}), FailsWith(StatusCode::kResourceExhausted, "disk is full"));
  EXPECT_EQ(store_->CheckWritable(), OkStatus());
}

TEST_F(ReclaimTest, DoesNotReopenStoreOnReadErrorInPurge) {
  Put(1, {0, 10});
  ValueOrThrow(store_->Flush());
  disk_.Arm(FaultyDisk::Fault::kFailedRead);
  EXPECT_FALSE(Purge(1).ok());
  EXPECT_EQ(store_->CheckWritable(), OkStatus());

  disk_.ClearFault();
  ValueOrThrow(Purge(1));
  EXPECT_EQ(CountRecords(1), 0);
}

// RocksDB 7.8 aborts if CompactRange starts a flush while a flush of more column families is
// pending.
TEST_F(ReclaimTest, RunsConcurrentlyWithFlushesOfVaryingColumnFamilies) {
  std::atomic<bool> stop = false;
  std::vector<std::future<void>> background_tasks;
  const auto run_in_loop = [&](auto work) {
    background_tasks.push_back(std::async(std::launch::async, [&stop, work]() mutable {
      while (!stop) work();
    }));
  };
  constexpr Sequence kRecords = 20;
  Put(1, {0, kRecords});
  run_in_loop([&, next = Sequence{0}]() mutable {
    Put(1, {next, next + 1});
    next = (next + 1) % kRecords;
  });
  run_in_loop([&, random = CreateSeededRandom()]() mutable {
    random() % 2 == 0 ? PutManifest(2) : Erase(2, {0, 1});
    ValueOrThrow(store_->Flush());
  });

  for (int round = 0; round < 100; ++round) EXPECT_EQ(Reclaim(1, {}), OkStatus());
  stop = true;
  for (std::future<void>& task : background_tasks) task.get();
  EXPECT_EQ(CountRecords(1), kRecords);
}

}  // namespace
}  // namespace nearwell
