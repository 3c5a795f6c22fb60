// One shard's part of a log entry. docs/distributed.md gives the format, which is stable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "storage/record.h"

namespace nearwell {

// Returns the shard that holds the item `id`. Stored data depends on this function.
uint32_t GetShardIndex(std::string_view id, uint32_t shard_count);

// The changes to one shard. No id or item occurs twice, so their order does not matter. The views
// refer to the parsed bytes, in which objects are not aligned.
struct LogSection {
  struct Update {
    Sequence sequence;
    std::string_view attributes;
  };

  std::vector<Record> records;  // Each replaces any item with its id.
  std::vector<std::string_view> erased_ids;
  std::vector<Update> updates;

  static StatusOr<LogSection> Parse(std::string_view bytes);

  // These append one change to the encoded `section`.
  static void AppendRecord(const Record& record, std::string& section);
  static void AppendErasure(std::string_view id, std::string& section);
  static void AppendUpdate(const Update& update, std::string& section);
};

}  // namespace nearwell
