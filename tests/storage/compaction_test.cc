#include <rocksdb/listener.h>

#include <map>
#include <utility>

#include "core/runtime/sampling.h"
#include "storage/rocksdb/read_snapshot.h"
#include "storage/rocksdb/workarounds/purge_filter.h"
#include "storage/rocksdb/workarounds/range_compaction.h"
#include "storage/rocksdb/workarounds/rewrite.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

constexpr uint64_t kFileBytes = 32 << 10;
constexpr uint64_t kValueBytes = 2000;
constexpr Sequence kRecordsPerCollection = 1000;  // About 60 files.

// Counts the bytes written by compactions that run on the test's own thread.
struct WriteCounter final : rocksdb::EventListener {
  void OnTableFileCreated(const rocksdb::TableFileCreationInfo& file) override {
    if (std::this_thread::get_id() != thread) return;
    total_bytes += file.file_size;
    max_step_bytes = std::max(max_step_bytes, bytes_by_job[file.job_id] += file.file_size);
  }

  std::thread::id thread = std::this_thread::get_id();
  std::map<int, uint64_t> bytes_by_job;
  uint64_t total_bytes = 0;
  uint64_t max_step_bytes = 0;
};

// Uses small files and levels, so that compacting a few megabytes takes many steps.
class CompactionTest : public testing::Test {
 protected:
  void Open(bool auto_compaction) {
    DatabaseOptions database_options =
        DatabaseOptions::ForRecords(directory_.path(), size_t{64} << 20, {});
    InstallRewriteHooks(database_options);
    database_options.options.listeners.push_back(write_counter_);
    auto& options =
        database_options.column_families[std::to_underlying(ColumnFamily::kRecords)].options;
    options.compaction_filter = &filter_;
    options.disable_auto_compactions = !auto_compaction;
    options.level_compaction_dynamic_level_bytes = false;
    options.target_file_size_base = kFileBytes;
    options.max_bytes_for_level_base = 4 * kFileBytes;
    options.max_bytes_for_level_multiplier = 3;
    options.level0_file_num_compaction_trigger = 2;
    database_ = ValueOrThrow(Database::Open(database_options));
  }

  // Puts `keys`, or deletes them if `erase` is set, and flushes.
  void Write(const std::vector<std::string>& keys, bool erase) {
    ValueOrThrow(database_->Write([&](const DatabaseHandle& handle) {
      rocksdb::ColumnFamilyHandle* const column_family =
          handle.GetColumnFamily(ColumnFamily::kRecords);
      rocksdb::WriteBatch batch;
      for (const std::string& key : keys) {
        const std::string value = std::to_string(++version_).append(kValueBytes, 'x');
        EXPECT_TRUE(
            (erase ? batch.Delete(column_family, key) : batch.Put(column_family, key, value)).ok());
        expected_.erase(key);
        if (!erase) expected_[key] = value;
      }
      EXPECT_TRUE(handle.db().Write({}, &batch).ok());
      return handle.db().Flush({}, handle.column_families());
    }));
  }

  // Returns every `stride`-th key of collections 1 to 3.
  static std::vector<std::string> MakeKeys(Sequence stride) {
    std::vector<std::string> keys;
    for (Sequence i = 0; i < 3 * kRecordsPerCollection; i += stride)
      keys.push_back(EncodeKey(1 + i / kRecordsPerCollection, i % kRecordsPerCollection));
    return keys;
  }

  void PutInLevel(int level, const std::vector<std::string>& keys) {
    Write(keys, /*erase=*/false);
    ValueOrThrow(database_->Write([&](const DatabaseHandle& handle) {
      rocksdb::ColumnFamilyMetaData metadata;
      handle.db().GetColumnFamilyMetaData(handle.GetColumnFamily(ColumnFamily::kRecords),
                                          &metadata);
      const Rewrite rewrite{
          ColumnFamily::kRecords, {metadata.levels[0].files.at(0).name}, level, {}};
      std::vector<std::string> outputs;
      return RewriteFiles(*database_, handle, rewrite, outputs);
    }));
    *write_counter_ = {};
  }

  void CompactCollection(CollectionId collection) {
    ValueOrThrow(CompactKeyRanges(*database_, ColumnFamily::kRecords,
                                  {{EncodeKey(collection), EncodeKey(collection + 1)}}));
  }

  void Purge(CollectionId collection) {
    filter_.Add(collection);
    CompactCollection(collection);
    filter_.Remove(collection);
    expected_.erase(expected_.lower_bound(EncodeKey(collection)),
                    expected_.lower_bound(EncodeKey(collection + 1)));
  }

  bool MatchesExpectedContents() {
    std::map<std::string, std::string> actual;
    ValueOrThrow(
        ReadSnapshot(*database_)
            .Scan(ColumnFamily::kRecords, EncodeKey(0), EncodeKey(4), [&](auto key, auto value) {
              actual.emplace(key, value);
              return OkStatus();
            }));
    return actual == expected_;
  }

  // Returns the number of values in the SST files, including obsolete versions.
  uint64_t CountStoredValues() {
    rocksdb::TablePropertiesCollection files;
    ValueOrThrow(database_->Write([&](const DatabaseHandle& handle) {
      return handle.db().GetPropertiesOfAllTables(handle.GetColumnFamily(ColumnFamily::kRecords),
                                                  &files);
    }));
    uint64_t count = 0;
    for (const auto& [path, file] : files) count += file->num_entries - file->num_deletions;
    return count;
  }

  TempDirectory directory_;
  PurgeFilter filter_;
  std::shared_ptr<WriteCounter> write_counter_ = std::make_shared<WriteCounter>();
  std::unique_ptr<Database> database_;
  std::map<std::string, std::string> expected_;
  int version_ = 0;
};

TEST_F(CompactionTest, CompactsScatteredDeletesInSmallStepsWithinOneCollection) {
  Open(/*auto_compaction=*/false);
  PutInLevel(4, MakeKeys(1));
  Write(MakeKeys(10), /*erase=*/true);

  CompactCollection(2);
  EXPECT_TRUE(MatchesExpectedContents());
  EXPECT_EQ(CountStoredValues(), 3 * kRecordsPerCollection - kRecordsPerCollection / 10);
  EXPECT_LT(write_counter_->max_step_bytes, 8 * kFileBytes);
  EXPECT_LT(write_counter_->total_bytes, 1.2 * kRecordsPerCollection * kValueBytes);
}

TEST_F(CompactionTest, PurgesEveryLevelInSmallSteps) {
  Open(/*auto_compaction=*/false);
  PutInLevel(5, MakeKeys(1));
  PutInLevel(3, MakeKeys(4));
  PutInLevel(2, MakeKeys(50));
  Write(MakeKeys(500), /*erase=*/false);

  Purge(2);
  EXPECT_TRUE(MatchesExpectedContents());
  EXPECT_LT(write_counter_->max_step_bytes, 8 * kFileBytes);
  EXPECT_LT(write_counter_->total_bytes, kRecordsPerCollection * kValueBytes / 2);
}

TEST_F(CompactionTest, KeepsLatestValuesDuringAutomaticCompactions) {
  Open(/*auto_compaction=*/true);
  auto random = CreateSeededRandom();
  for (int round = 0; round < 60; ++round) {
    std::vector<std::string> keys(1 + random() % 300);
    for (std::string& key : keys)
      key = EncodeKey(1 + random() % 3, random() % kRecordsPerCollection);
    Write(keys, /*erase=*/random() % 3 == 0);
    if (round % 4 < 3) continue;
    const CollectionId collection = 1 + random() % 3;
    random() % 4 == 0 ? Purge(collection) : CompactCollection(collection);
    ASSERT_TRUE(MatchesExpectedContents()) << round;
  }
  for (const CollectionId collection : {1, 2, 3}) CompactCollection(collection);
  EXPECT_EQ(CountStoredValues(), expected_.size());
}

}  // namespace
}  // namespace nearwell
