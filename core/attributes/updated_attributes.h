#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/attributes/attribute_table.h"
#include "core/space/bitmap.h"
#include "storage/read_rows.h"

namespace nearwell {

// The attributes that have replaced those in a segment's own table since it was built. Immutable.
//
// They are held in indexed in-memory layers, which are merged as tail segments are. The current
// attributes of a slot are in one layer, and are marked as superseded in any other.
class UpdatedAttributes {
 public:
  struct Update {
    uint32_t slot;
    std::string_view attributes;
  };

  struct LayerData {
    std::vector<uint32_t> slots;  // Ascending, and indexed by row.
    std::unique_ptr<const PageFile> file;
    AttributeTable table;
    MemoryReservation reservation;  // Covers what is not in `file`.
  };

  struct Layer {
    std::shared_ptr<const LayerData> data;
    std::shared_ptr<const Bitmap> superseded_rows;

    size_t live_count() const { return data->slots.size() - superseded_rows->count(); }
  };

  // Returns `base`, which may be null, with `updates` applied. These must be in ascending order of
  // slot, with no slot repeated. `slot_count` is the size of the segment.
  static StatusOr<std::shared_ptr<const UpdatedAttributes>> Apply(const UpdatedAttributes* base,
                                                                  uint32_t slot_count,
                                                                  std::vector<Update> updates,
                                                                  PageCache& cache);

  explicit UpdatedAttributes(uint32_t slot_count) : slots_(slot_count) {}

  // Returns the slots that have been updated.
  const Bitmap& slots() const { return slots_; }
  std::span<const Layer> layers() const { return layers_; }
  size_t memory_bytes() const;

  // Returns the location of the attributes of `slot`, which must be in slots().
  RowRef Locate(uint32_t slot) const;

 private:
  // Returns the index of the layer that has the current attributes of `slot`, and their row.
  std::pair<size_t, uint32_t> FindRow(uint32_t slot) const;
  void MarkSuperseded(std::span<const Update> updates);

  Bitmap slots_;
  std::vector<Layer> layers_;  // Oldest first.
};

}  // namespace nearwell
