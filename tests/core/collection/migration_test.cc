// Opens a data directory of format 1 on a disk that fails at each point of the migration.
#include <cstdlib>

#include "core/collection/catalog.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

class MigrationTest : public testing::TestWithParam<FaultyDisk::Fault> {
 protected:
  using Contents = std::map<std::string, std::vector<std::array<std::string, 3>>>;

  MigrationTest() {
    const std::string command =
        fmt::format("tar -xf '{}/tests/compat/releases/0.1.0/data.tar.xz' -C '{}'",
                    NEARWELL_SOURCE_DIRECTORY, directory_.path().string());
    EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(cert-env33-c,bugprone-command-processor)
  }

  // Returns a fresh copy of the released directory.
  std::filesystem::path CopyRelease() {
    const std::filesystem::path copy = directory_.path() / "copy";
    remove_all(copy);
    std::filesystem::copy(directory_.path() / "data", copy,
                          std::filesystem::copy_options::recursive);
    return copy;
  }

  StatusOr<Contents> OpenAndRead(const std::filesystem::path& path, const FaultyDisk& disk) {
    ASSIGN_OR_RETURN(
        const auto catalog,
        Catalog::Open({.directory = path, .storage_env = disk.storage_env()}, workers_));
    Contents contents;
    for (const CollectionSummary& summary : catalog->List()) {
      ASSIGN_OR_RETURN(const auto collection, catalog->Find(summary.config->name));
      auto& items = contents[summary.config->Serialize(summary.dimensions)];
      RETURN_IF_ERROR(collection->Export([&](const Record& record) {
        const auto& [id, object, attributes] = record.item;
        items.push_back({std::string(id), std::string(object), std::string(attributes)});
        return OkStatus();
      }));
      EXPECT_EQ(summary.item_count, items.size());
    }
    return contents;
  }

  TempDirectory directory_;
  Workers workers_{2};
};

// tests/compat compares the result of an undisturbed migration with the release's own.
TEST_P(MigrationTest, LosesNothingAtAnyFault) {
  const Contents expected = ValueOrThrow(OpenAndRead(CopyRelease(), FaultyDisk()));
  ASSERT_GT(expected.size(), 5);
  int fault_count = 0;
  // The commit that changes the format comes early, and the later operations repeat for each
  // segment.
  for (int after = 0;; after += 1 + after / 12, ++fault_count) {
    SCOPED_TRACE(after);
    const std::filesystem::path path = CopyRelease();
    FaultyDisk disk(after);
    disk.Arm(GetParam(), after);
    OpenAndRead(path, disk).IgnoreError();
    if (!disk.fault_injected()) break;
    if (GetParam() == FaultyDisk::Fault::kPowerLoss) disk.DropUnsynced();
    disk.ClearFault();
    ASSERT_TRUE(ValueOrThrow(OpenAndRead(path, disk)) == expected);
  }
  EXPECT_GT(fault_count, 20);
}

INSTANTIATE_TEST_SUITE_P(Faults, MigrationTest,
                         testing::Values(FaultyDisk::Fault::kDiskFull,
                                         FaultyDisk::Fault::kPowerLoss));

}  // namespace
}  // namespace nearwell
