#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/status.h"
#include "core/space/bitmap.h"

namespace nearwell {

// A set of a segment's slots: all of them, a sorted list or a bitmap. Operations on a small list
// take time in proportion to it, and not to the segment.
class SlotSet {
 public:
  static SlotSet CreateFull(uint32_t slot_count) {
    return {slot_count, std::nullopt, std::nullopt};
  }
  // `slots` may be unsorted and repeated.
  static SlotSet FromList(uint32_t slot_count, std::vector<uint32_t> slots);
  static SlotSet FromBitmap(uint32_t slot_count, Bitmap bitmap) {
    return {slot_count, std::nullopt, std::move(bitmap)};
  }

  // Returns whether a list of `size` slots is faster to build and combine than a bitmap.
  static bool PrefersList(uint32_t slot_count, size_t size) { return size <= slot_count / 256; }

  uint32_t slot_count() const { return slot_count_; }
  uint32_t size() const {
    if (list_) return static_cast<uint32_t>(list_->size());
    return bitmap_ ? bitmap_->count() : slot_count_;
  }
  bool Contains(uint32_t slot) const {
    if (list_) return std::ranges::binary_search(*list_, slot);
    return !bitmap_ || bitmap_->Contains(slot);
  }

  // Calls `visit`, which returns a Status, with each slot in ascending order.
  template <typename Visitor>
  Status ForEach(Visitor visit) const {
    if (list_) {
      for (const uint32_t slot : *list_) RETURN_IF_ERROR(visit(slot));
      return OkStatus();
    }
    const auto find_next = [&](uint32_t slot) { return bitmap_ ? bitmap_->FindNext(slot) : slot; };
    for (uint32_t slot = find_next(0); slot < slot_count_; slot = find_next(slot + 1))
      RETURN_IF_ERROR(visit(slot));
    return OkStatus();
  }

  void Intersect(const SlotSet& other);
  void Unite(SlotSet other);
  void Subtract(const SlotSet& other);
  void Subtract(const Bitmap& other);

  std::vector<uint32_t> ToList() &&;
  Bitmap ToBitmap() &&;

 private:
  SlotSet(uint32_t slot_count, std::optional<std::vector<uint32_t>> list,
          std::optional<Bitmap> bitmap)
      : slot_count_(slot_count), list_(std::move(list)), bitmap_(std::move(bitmap)) {}

  bool is_full() const { return !list_ && !bitmap_; }
  Bitmap& ConvertToBitmap();

  uint32_t slot_count_;
  // At most one of these is set.
  std::optional<std::vector<uint32_t>> list_;
  std::optional<Bitmap> bitmap_;
};

}  // namespace nearwell
