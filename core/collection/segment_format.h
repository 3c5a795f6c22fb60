// Writes and opens segments. docs/storage-format.md describes their pages.
#pragma once

#include <memory>
#include <span>

#include "core/collection/field_format.h"
#include "core/search/segment.h"

namespace nearwell {

// This version changes with the layout of any segment page or quantizer. Segments of another
// version are rebuilt.
inline constexpr uint32_t kSegmentLayout = 6;

struct SegmentBuildOptions {
  std::span<const Record> records;  // These must be in sequence order.
  SequenceRange range;
  std::span<const FieldBuildOptions> fields;
  bool has_named_fields = false;
  bool indexes_attributes = true;
};

StatusOr<std::shared_ptr<const Segment>> BuildSegment(const SegmentBuildOptions& build_options,
                                                      PageWriter pages, PageCache& cache,
                                                      const TaskContext& context);

// Reads only the directory and the indexes; other pages are read when a search needs them.
StatusOr<std::shared_ptr<const Segment>> OpenSegment(std::unique_ptr<const PageFile> file,
                                                     PageExtent directory, SequenceRange range,
                                                     const Quantizers& quantizers,
                                                     PageCache& cache);

}  // namespace nearwell
