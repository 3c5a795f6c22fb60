#pragma once

#include <span>
#include <vector>

#include "core/space/space.h"
#include "storage/column.h"

namespace nearwell {

// The pages that a Scorer reads: objects by slot, with their sketches.
struct StoredObjects {
  std::vector<BlockEntry> blocks;
  Column details;
  Column originals;

  // Writes the pages, and the directory that Open() reads. It encodes the blocks, unless their
  // `details` are given.
  static Status Write(Objects objects, std::span<const uint32_t> block_sizes,
                      const Quantizer& quantizer, Objects details, PageWriter& pages,
                      ByteWriter& directory, const TaskContext& task);
  static StatusOr<StoredObjects> Open(ByteReader& directory, uint32_t size, const PageFile& file);

  Block MakeBlock(const BlockEntry& entry, std::string_view sketches, uint32_t segment,
                  const Bitmap* excluded) const {
    return {sketches, segment, entry.first_slot, entry.count, &details, &originals, excluded};
  }
};

}  // namespace nearwell
