#include <absl/strings/escaping.h>

#include "core/shard/log_entry_builder.h"
#include "core/shard/log_section.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

TEST(LogEntryTest, KeepsTheStoredFormat) {
  std::string section;
  LogSection::AppendRecord({7, {"a", "xy", "z"}}, section);
  LogSection::AppendErasure("b", section);
  LogSection::AppendUpdate({3, "w"}, section);
  EXPECT_EQ(absl::BytesToHexString(section),
            "0a0c08071201611a02787922017a"
            "120162"
            "1a050803220177");
  // This is XXH3 of "a", which is e6c632b61e964e1f.
  EXPECT_EQ(GetShardIndex("a", 1024), 0x21fU);
}

TEST(LogEntryTest, HoldsOnlyTheNetEffectOfItsWrites) {
  const ShardedSnapshot base({}, {}, /*shard_count=*/1);
  LogEntryBuilder builder(base);
  builder.PutRecord({10, {"replaced", "1", ""}});
  builder.PutRecord({11, {"deleted", "2", ""}});
  builder.EraseRecord(11);
  builder.EraseId("deleted");
  builder.EraseRecord(10);
  builder.EraseId("replaced");
  builder.PutRecord({12, {"replaced", "3", "old"}});
  builder.PutAttributes({12, 1, "new"});

  const LogEntry entry = ValueOrThrow(std::move(builder).Finish());
  const LogSection section = ValueOrThrow(LogSection::Parse(entry.bytes));
  ASSERT_EQ(section.records.size(), 1);
  EXPECT_EQ(section.records.front().item, (ItemView{"replaced", "3", "new"}));
  EXPECT_THAT(section.erased_ids, testing::ElementsAre("deleted"));
  EXPECT_TRUE(section.updates.empty());
  EXPECT_EQ(entry.end_sequence, 13);
}

}  // namespace
}  // namespace nearwell
