#include "core/filter/slot_set.h"

#include <functional>

namespace nearwell {

SlotSet SlotSet::FromList(uint32_t slot_count, std::vector<uint32_t> slots) {
  const bool is_sorted = std::ranges::adjacent_find(slots, std::greater_equal()) == slots.end();
  SlotSet set(slot_count, std::move(slots), std::nullopt);
  std::vector<uint32_t>& list = *set.list_;
  if (is_sorted) return set;
  if (PrefersList(slot_count, list.size())) {
    std::ranges::sort(list);
    list.erase(std::ranges::unique(list).begin(), list.end());
  } else {
    set.ConvertToBitmap();
  }
  return set;
}

void SlotSet::Intersect(const SlotSet& other) {
  if (other.is_full()) return;
  if (list_) {
    std::erase_if(*list_, [&](uint32_t slot) { return !other.Contains(slot); });
  } else if (bitmap_ && other.bitmap_) {
    bitmap_->Combine(*other.bitmap_, std::bit_and());
  } else {
    const SlotSet previous = std::exchange(*this, other);
    Intersect(previous);
  }
}

void SlotSet::Unite(SlotSet other) {
  if (is_full() || other.size() == 0) return;
  if (other.is_full() || size() == 0) {
    *this = std::move(other);
  } else if (list_ && other.list_ && PrefersList(slot_count_, size() + other.size())) {
    std::vector<uint32_t> merged;
    std::ranges::set_union(*list_, *other.list_, std::back_inserter(merged));
    list_ = std::move(merged);
  } else if (other.list_) {
    ConvertToBitmap().InsertAll(*other.list_);
  } else {
    ConvertToBitmap().Combine(*other.bitmap_, std::bit_or());
  }
}

void SlotSet::Subtract(const SlotSet& other) {
  if (other.size() == 0) return;
  if (other.is_full()) {
    *this = FromList(slot_count_, {});
  } else if (other.bitmap_) {
    Subtract(*other.bitmap_);
  } else if (list_) {
    std::erase_if(*list_, [&](uint32_t slot) { return other.Contains(slot); });
  } else {
    Bitmap& bitmap = ConvertToBitmap();
    for (const uint32_t slot : *other.list_) bitmap.Erase(slot);
  }
}

void SlotSet::Subtract(const Bitmap& other) {
  if (list_) {
    std::erase_if(*list_, [&](uint32_t slot) { return other.Contains(slot); });
  } else {
    ConvertToBitmap().Combine(other, [](uint64_t word, uint64_t mask) { return word & ~mask; });
  }
}

std::vector<uint32_t> SlotSet::ToList() && {
  if (list_) return *std::move(list_);
  std::vector<uint32_t> slots;
  slots.reserve(size());
  ConvertToBitmap().AppendMembers(slots);
  return slots;
}

Bitmap SlotSet::ToBitmap() && { return std::move(ConvertToBitmap()); }

Bitmap& SlotSet::ConvertToBitmap() {
  if (bitmap_) return *bitmap_;
  Bitmap& bitmap = bitmap_.emplace(slot_count_);
  list_ ? bitmap.InsertAll(*list_) : bitmap.Invert();
  list_.reset();
  return bitmap;
}

}  // namespace nearwell
