#include <map>

#include "core/runtime/sampling.h"
#include "storage/column.h"
#include "storage/page_store.h"
#include "storage/rocksdb/database_handle.h"
#include "storage/store.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

constexpr size_t kStoreMemoryBytes = size_t{8} << 20;

class StorageTest : public testing::Test {
 protected:
  StatusOr<std::unique_ptr<Store>> Open() {
    return Store::Open(directory_.path(), kStoreMemoryBytes);
  }

  TempDirectory directory_;
  std::unique_ptr<Store> store_ = ValueOrThrow(Open());
};

TEST_F(StorageTest, RejectsDirectoryInUse) {
  EXPECT_THAT(Open(), FailsWith(StatusCode::kFailedPrecondition, "in use by another server"));
}

TEST_F(StorageTest, RejectsNewerFormat) {
  store_.reset();
  {
    const DatabaseOptions options =
        DatabaseOptions::ForRecords(directory_.path(), kStoreMemoryBytes, {});
    const auto records = ValueOrThrow(DatabaseHandle::Open(options));
    rocksdb::ColumnFamilyHandle* column_family = nullptr;
    ValueOrThrow(
        options.ConvertStatus(records->db().CreateColumnFamily({}, "new", &column_family)));
    ValueOrThrow(options.ConvertStatus(records->db().DestroyColumnFamilyHandle(column_family)));
    ValueOrThrow(options.ConvertStatus(records->db().Put({}, "format", "999")));
  }
  EXPECT_THAT(Open(), FailsWith(StatusCode::kFailedPrecondition, "format is \"999\""));
}

TEST_F(StorageTest, OrdersMemtableKeysBytewiseWithLatestVersionFirst) {
  store_.reset();
  const DatabaseOptions options =
      DatabaseOptions::ForRecords(directory_.path(), kStoreMemoryBytes, {});
  const auto records = ValueOrThrow(DatabaseHandle::Open(options));
  rocksdb::ColumnFamilyHandle* const ids = records->GetColumnFamily(ColumnFamily::kIds);
  std::mt19937_64 random = CreateSeededRandom();
  std::map<std::string, std::string> expected;
  for (int version = 0; version < 5000; ++version) {
    // Many keys repeat or extend another, and those over 119 bytes have a longer size prefix.
    std::string key = EncodeKey(1).append(random() % 2 * 105 + random() % 12, '\x01');
    for (size_t count = random() % 4; count > 0; --count) key += "\x00\x01\xFF"[random() % 3];
    expected[key] = std::to_string(version);
    ValueOrThrow(options.ConvertStatus(records->db().Put({}, ids, key, expected[key])));
  }
  const std::unique_ptr<rocksdb::Iterator> iterator(records->db().NewIterator({}, ids));
  iterator->SeekToFirst();
  for (const auto& [key, value] : expected) {
    ASSERT_TRUE(iterator->Valid());
    ASSERT_EQ(iterator->key().ToString(), key);
    ASSERT_EQ(iterator->value().ToString(), value);
    ASSERT_EQ(ValueOrThrow(records->Get(ColumnFamily::kIds, key)), value);
    iterator->Next();
  }
  EXPECT_FALSE(iterator->Valid());
}

TEST_F(StorageTest, ReadsColumnsThroughSmallCache) {
  std::mt19937_64 random = CreateSeededRandom();
  for (const auto& [min_size, size_range] :
       {std::pair(0, 1), {12, 1}, {8192, 1}, {9000, 1}, {0, 40}, {0, 20'000}}) {
    std::vector<std::string> rows(1000);
    for (std::string& row : rows) {
      row.assign(min_size + random() % size_range, static_cast<char>(random()));
    }
    constexpr size_t kCacheBytes = 100'000;
    PageCache cache(kCacheBytes);
    PageWriter pages(cache, store_->pages());
    ByteWriter writer;
    pages.Append("something before");
    Column::Write(std::vector<std::string_view>(std::from_range, rows), pages, writer);
    const auto file = ValueOrThrow(pages.Finish());
    const std::string directory = writer.Finish();
    ByteReader reader(directory);
    const Column column = ValueOrThrow(Column::Open(reader, 1000, *file, PageKind::kItem));

    IoCounters io;
    const PinnedSlice pinned = ValueOrThrow(column.Get(0, io));
    for (const uint32_t row : SampleIndices(1000, 1000)) {
      ASSERT_EQ(ValueOrThrow(column.Get(row, io)).bytes(), rows[row]);
      ASSERT_LE(cache.cached_bytes(), kCacheBytes);
    }
    EXPECT_EQ(pinned.bytes(), rows[0]);
  }
  EXPECT_THAT(ValueOrThrow(store_->pages().ListFiles()), testing::IsEmpty());
}

TEST_F(StorageTest, CountsPagesSeeksAndMisses) {
  PageCache cache(kStoreMemoryBytes);
  PageWriter pages(cache, store_->pages());
  const std::array extents = {pages.Append(std::string(20'000, 'a')), pages.Append("b"),
                              pages.Append("c")};
  const auto file = ValueOrThrow(pages.Finish());
  IoCounters io;
  for (const size_t extent_index : {0, 1, 1, 0, 2})
    ValueOrThrow(file->Pin(extents[extent_index], PageKind::kSketch, io));
  EXPECT_EQ(io.Total().pages, 3 + 1 + 3 + 1);
  EXPECT_EQ(io.Total().seeks, 3);
  EXPECT_EQ(io.Total().disk_pages, 5);
}

}  // namespace
}  // namespace nearwell
