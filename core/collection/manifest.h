#pragma once

#include <string>
#include <vector>

#include "core/collection/field_format.h"
#include "core/collection/schema.h"

namespace nearwell {

// Lists the sealed segments of a collection. A build takes effect when the manifest is replaced.
struct Manifest {
  struct Entry {
    SequenceRange range;
    FileId file;
    // These locate the segment directory, which is the file's last extent.
    uint32_t directory_page;
    uint32_t directory_bytes;
    std::vector<uint64_t> quantizer_indices;  // For each field, an index into `quantizers`.
    std::vector<std::string> calibrations{};  // For each field, its Calibration or nothing.

    PageExtent GetDirectory(uint32_t page_bytes) const {
      return PageExtent::FromBytes(directory_page, directory_bytes, page_bytes);
    }
  };

  uint32_t layout = 0;
  Sequence sealed_end = 0;  // Records at or above this sequence number form the tail.
  std::vector<Entry> segments;
  std::vector<std::string> quantizers;

  static Manifest Create(std::span<const SegmentView> segments, Sequence sealed_end);

  std::string Serialize() const;
  static StatusOr<Manifest> Parse(std::string_view bytes);

  // Returns DATA_LOSS unless this release can open the segments of `field_count` fields.
  Status CheckLayout(size_t field_count) const;
  // Opens `entry` from `store`, after CheckLayout(). `loaded_quantizers` is parallel to
  // `quantizers`, and null where one has not been loaded yet.
  StatusOr<std::shared_ptr<const Segment>> OpenEntry(const Entry& entry, const Schema& schema,
                                                     SegmentStore& store, PageCache& cache,
                                                     Quantizers& loaded_quantizers) const;
};

}  // namespace nearwell
