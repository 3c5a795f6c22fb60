// Tests the page cache, and the reads that reach RocksDB and the disk.

#include <rocksdb/iostats_context.h>

#include <fstream>

#include "core/runtime/sampling.h"
#include "storage/read_rows.h"
#include "storage/store.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

// The reads that RocksDB performs on the calling thread while `work` runs.
struct ReadStats {
  uint64_t bytes;
  uint64_t system_calls;

  static ReadStats Measure(absl::FunctionRef<void()> work) {
    const auto count_read_calls = [] {
      std::ifstream file("/proc/thread-self/io");
      std::string name;
      uint64_t count = 0;
      while (file >> name >> count && name != "syscr:") continue;
      return count;
    };
    rocksdb::get_iostats_context()->Reset();
    const uint64_t before = count_read_calls();
    work();
    // Subtracts the system call that reads the counter itself.
    return {rocksdb::get_iostats_context()->bytes_read, count_read_calls() - before - 1};
  }
};

class PageTest : public testing::Test {
 protected:
  static constexpr size_t kCachePages = 200;

  // Creates a column with `rows` rows of one page each.
  Column NewColumn(uint32_t rows, PageKind kind) {
    PageWriter pages(cache_, store_->pages());
    ByteWriter writer;
    Column::WriteFixed(std::string(size_t{rows} * kDefaultPageBytes, 'x'), rows, pages, writer);
    const std::string directory = writer.Finish();
    ByteReader reader(directory);
    return ValueOrThrow(
        Column::Open(reader, rows, *files_.emplace_back(ValueOrThrow(pages.Finish())), kind));
  }

  // Reads `rows` of `column` as one query. Returns the number of pages read from disk.
  static uint32_t Read(const Column& column, const std::vector<uint32_t>& rows) {
    IoCounters io = IoCounters::ForQuery();
    ValueOrThrow(ReadRows<2>(
        rows.size(), io, [&](size_t i) { return RowRef{&column, rows[i]}; },
        [](size_t, std::string_view bytes) { EXPECT_EQ(bytes.back(), 'x'); }));
    return io.Total().disk_pages;
  }

  TempDirectory directory_;
  std::unique_ptr<Store> store_ = ValueOrThrow(Store::Open(directory_.path(), size_t{8} << 20));
  PageCache cache_{kCachePages * kDefaultPageBytes};
  std::vector<std::unique_ptr<PageFile>> files_;
};

TEST_F(PageTest, CoalescesConsecutivePagesIntoOneRead) {
  const Column column = NewColumn(100, PageKind::kItem);
  const ReadStats contiguous =
      ReadStats::Measure([&] { EXPECT_EQ(Read(column, MakeIndexRange(40)), 40); });
  EXPECT_EQ(std::pair(contiguous.bytes / kDefaultPageBytes, contiguous.system_calls),
            std::pair(40UL, 1UL));
  const ReadStats mixed =
      ReadStats::Measure([&] { EXPECT_EQ(Read(column, {90, 3, 52, 50, 70, 51, 90}), 5); });
  EXPECT_EQ(std::pair(mixed.bytes / kDefaultPageBytes, mixed.system_calls), std::pair(5UL, 3UL));
}

TEST_F(PageTest, ScanDoesNotEvictHotPages) {
  const Column scanned = NewColumn(10 * kCachePages, PageKind::kSketch);
  const Column hot = NewColumn(50, PageKind::kItem);
  Read(scanned, MakeIndexRange(10 * kCachePages));
  for (int i = 0; i < 3; ++i) Read(hot, MakeIndexRange(50));
  for (int i = 0; i < 3; ++i)
    EXPECT_GT(Read(scanned, MakeIndexRange(10 * kCachePages)), 9 * kCachePages);
  EXPECT_EQ(Read(hot, MakeIndexRange(50)), 0);
}

TEST_F(PageTest, EvictsOriginalsBeforeEquallyUsedSketches) {
  const Column sketches = NewColumn(kCachePages * 7 / 10, PageKind::kSketch);
  const Column originals = NewColumn(kCachePages * 7 / 10, PageKind::kItem);
  uint32_t sketch_misses = 0;
  uint32_t original_misses = 0;
  for (uint64_t round = 0; round < 1000; ++round) {
    sketch_misses += Read(sketches, SampleIndices(sketches.pages(), 10, round));
    original_misses += Read(originals, SampleIndices(originals.pages(), 10, round));
  }
  EXPECT_LT(4 * sketch_misses, original_misses);
}

class ColdSearchTest
    : public testing::TestWithParam<std::tuple<std::string, std::string, Options>> {};

TEST_P(ColdSearchTest, CountsThePagesThatRocksDbReads) {
  const auto& [name, index, options] = GetParam();
  const TestDataset& dataset = FindTestDataset(name);
  CheckedCollection collection({"test", dataset.config.metric, index, {options, {}, {}}});
  Random random = CreateSeededRandom();
  collection.Put(AssignIds(dataset.GenerateObjects(5000, random)));
  collection.Seal();
  collection.Reopen();

  const std::string query = dataset.generate_object(random);
  std::array<Answer, 1> answer;
  const auto search = [&] {
    ValueOrThrow(SearchExecutor().Search(*collection.GetFilteredSnapshot(),
                                         std::array<std::string_view, 1>{query}, {.k = 10},
                                         answer));
  };
  const ReadStats cold = ReadStats::Measure(search);
  const PageCounts counts = answer[0].stats.io.Total();
  EXPECT_GT(counts.disk_pages, 0);
  // An SST file adds a few bytes to each page, RocksDB aligns a contiguous read to file system
  // blocks, and the last page of an extent is partial.
  const uint64_t page_bytes = collection.collection().schema().page_bytes;
  EXPECT_LE(cold.bytes, counts.disk_pages * (page_bytes + 48) + cold.system_calls * 2 * 4096);
  EXPECT_GE(cold.bytes, counts.disk_pages * page_bytes / 3);
  // An extent of several pages takes a second call. Those are the blocks, and the tf-idf norms.
  const uint64_t long_extent_count = index == "inverted" ? 1 : answer[0].stats.blocks;
  EXPECT_LE(cold.system_calls, counts.seeks + long_extent_count);
  EXPECT_EQ(ReadStats::Measure(search).bytes, 0);
  EXPECT_EQ(answer[0].stats.io.Total().pages, counts.pages);
}

INSTANTIATE_TEST_SUITE_P(All, ColdSearchTest,
                         testing::ValuesIn(std::vector<ColdSearchTest::ParamType>{
                             {"l2_embedding", "voronoi", {{"cells", "20"}, {"sketch_width", "64"}}},
                             {"l2_embedding", "voronoi", {{"cells", "20"}, {"sketches", "false"}}},
                             {"l2_embedding", "gnat", {{"page_size", "1024"}}},
                             {"edit_words", "signature", {{"page_size", "3000"}}},
                             {"tfidf", "inverted", {}},
                         }));

}  // namespace
}  // namespace nearwell
