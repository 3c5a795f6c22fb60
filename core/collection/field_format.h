// Writes and opens one field of a segment.
#pragma once

#include <memory>
#include <vector>

#include "core/index/index_type.h"
#include "core/search/field_segment.h"

namespace nearwell {

using Quantizers = std::vector<std::shared_ptr<const Quantizer>>;  // Indexed by field.

struct FieldBuildOptions {
  const Space* space;
  std::shared_ptr<const Quantizer> quantizer;  // If null, one is trained.
  const IndexType* index = nullptr;            // If null, the fastest index type is chosen.
  Options options{};
  TrainingHints hints{};
  // If set, the statistics are stored, and `quantizer` is replaced unless it fits the objects.
  bool is_sealed = false;
  // If not empty, the reusable detail of each record of the segment.
  std::vector<std::string_view> record_details{};
};

struct WrittenField {
  std::shared_ptr<const Quantizer> quantizer;
  std::vector<uint32_t> order;  // The index of the object in each field slot.
};

// Indexes `objects`, and writes their pages and the directory that OpenField() reads. Object i
// belongs to item_slots[i]. If that is empty, the items take the field's slots as their own.
// `details` is empty, or has that of each object.
StatusOr<WrittenField> WriteField(Objects objects, std::vector<std::string_view> details,
                                  std::span<const uint32_t> item_slots,
                                  const FieldBuildOptions& options, PageWriter& pages,
                                  ByteWriter& directory, const TaskContext& context);

// Completes `field`, which has its quantizer, for a segment of `item_count` items.
Status OpenField(ByteReader& directory, uint32_t item_count, const PageFile& file,
                 FieldSegment& field);

}  // namespace nearwell
