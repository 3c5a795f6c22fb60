#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "base/mutex.h"
#include "core/search/calibration.h"
#include "core/search/index.h"
#include "core/search/stored_objects.h"

namespace nearwell {

// The objects that a segment's items have in one field, and their index.
//
// An index arranges its objects in field slots, and everything else refers to item slots. Items are
// numbered in the order of the first field, so its two kinds of slots are equal.
struct FieldSegment {
  static constexpr uint32_t kNoSlot = UINT32_MAX;

  uint32_t size = 0;  // The number of items that have the field.
  std::shared_ptr<const Quantizer> quantizer;
  std::unique_ptr<const Index> index;
  StoredObjects objects;       // Indexed by field slot.
  uint64_t statistics_id = 0;  // That of the quantizer which built the field.
  // In a sealed segment, the StatisticsUpdate that adds all of the objects.
  PageExtent statistics;
  // These map between the two kinds of slots. They are empty if those are equal.
  std::vector<uint32_t> item_slots;
  std::vector<uint32_t> field_slots;

  bool is_permuted() const { return !item_slots.empty(); }
  uint32_t ToItemSlot(uint32_t field_slot) const {
    return is_permuted() ? item_slots[field_slot] : field_slot;
  }
  // Returns kNoSlot if the item lacks the field.
  uint32_t ToFieldSlot(uint32_t item_slot) const {
    if (is_permuted()) return field_slots[item_slot];
    return item_slot < size ? item_slot : kNoSlot;
  }
  bool Contains(uint32_t item_slot) const { return ToFieldSlot(item_slot) != kNoSlot; }

  // Returns an empty object if the item lacks the field.
  StatusOr<PinnedSlice> ReadObject(uint32_t item_slot, IoCounters& io) const {
    const uint32_t slot = ToFieldSlot(item_slot);
    return slot == kNoSlot ? PinnedSlice() : objects.originals.Get(slot, io);
  }

  // A cache of Snapshot::FindBlankSlots().
  mutable std::atomic<std::shared_ptr<const std::vector<uint32_t>>> blank_slots;
  // CalibrateSegments() sets this, while it holds the mutex.
  mutable std::atomic<std::shared_ptr<const Calibration>> calibration;
  mutable Mutex calibration_mutex;
};

}  // namespace nearwell
