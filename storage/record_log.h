#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "storage/record.h"

namespace nearwell {

// The next atomic commit to the records of one collection. Store::Batch makes it in RocksDB, and
// LogEntryBuilder as an entry of a shared log.
class RecordLog {
 public:
  virtual ~RecordLog() = default;

  // Returns the sequence of the committed version of each of `ids`, or nullopt if there is none.
  virtual StatusOr<std::vector<std::optional<Sequence>>> FindSequences(
      std::span<const std::string_view> ids) const = 0;
  // Returns RESOURCE_EXHAUSTED unless `bytes` more can be stored.
  virtual Status CheckFreeSpace(uint64_t bytes) const = 0;
  // Returns the size of the changes so far.
  virtual size_t bytes() const = 0;

  // Stores `record`, and makes it the current version of its id.
  virtual void PutRecord(const Record& record) = 0;
  // Replaces the attributes of a stored record, without rewriting it.
  virtual void PutAttributes(const AttributeUpdate& update) = 0;
  // Deletes the record at `sequence`. Either PutRecord() or EraseId() of its id follows.
  virtual void EraseRecord(Sequence sequence) = 0;
  virtual void EraseId(std::string_view id) = 0;
};

}  // namespace nearwell
