// Applies and records changes to the snapshot of one shard.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/collection/schema.h"
#include "core/shard/log_section.h"

namespace nearwell {

// Applies `section` to `shard`. The records must follow those that it has. With
// `updates_statistics`, its spaces follow the change. After a failure, `shard` must be discarded.
Status ApplySection(const LogSection& section, const Schema& schema, bool updates_statistics,
                    PageCache& cache, Snapshot& shard);

// Replaces the attributes of the items of `shard` that `updates` name.
Status ApplyUpdates(std::span<const LogSection::Update> updates, PageCache& cache, Snapshot& shard);

// What has happened to the items of sealed segments since those were built. It refers to them by
// sequence, and so remains valid if they are rebuilt in another layout.
struct Amendments {
  std::vector<Sequence> deleted_sequences;  // Ascending.
  std::string updates;                      // An encoded LogSection.

  static StatusOr<Amendments> Create(std::span<const SegmentView> segments);
  Status ApplyTo(Snapshot& shard, PageCache& cache) const;
};

// Returns every item of `segment` as it was built, as an encoded LogSection.
StatusOr<std::string> EncodeRecords(const std::shared_ptr<const Segment>& segment);

}  // namespace nearwell
