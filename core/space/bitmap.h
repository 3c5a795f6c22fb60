#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.h"

namespace nearwell {

// A set of a segment's slots. Both operands of an operation must have the same slot count.
class Bitmap {
 public:
  explicit Bitmap(size_t slot_count)
      : words_(DivideRoundingUp(slot_count, kWordBits)),
        slot_count_(static_cast<uint32_t>(slot_count)) {}

  bool Contains(size_t slot) const { return (words_[slot / kWordBits] & BitMask(slot)) != 0; }
  uint32_t count() const { return count_; }

  void Insert(size_t slot) { InsertAll(std::array{static_cast<uint32_t>(slot)}); }

  void InsertAll(std::span<const uint32_t> slots) {
    uint32_t count = count_;
    for (const uint32_t slot : slots) {
      count += Contains(slot) ? 0 : 1;
      words_[slot / kWordBits] |= BitMask(slot);
    }
    count_ = count;
  }

  void Erase(size_t slot) {
    count_ -= Contains(slot) ? 1 : 0;
    words_[slot / kWordBits] &= ~BitMask(slot);
  }

  void Invert() {
    for (uint64_t& word : words_) word = ~word;
    if (slot_count_ % kWordBits != 0) words_.back() &= BitMask(slot_count_) - 1;
    count_ = slot_count_ - count_;
  }

  // Replaces each word with operation(word, the word of `other`), which must map zeros to zero.
  template <typename Operation>
  void Combine(const Bitmap& other, Operation operation) {
    uint32_t count = 0;
    for (size_t i = 0; i < words_.size(); ++i)
      count += std::popcount(words_[i] = operation(words_[i], other.words_[i]));
    count_ = count;
  }

  void AppendMembers(std::vector<uint32_t>& slots) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1)
        slots.push_back(static_cast<uint32_t>(i * kWordBits + std::countr_zero(word)));
    }
  }

  // Returns the first member that is not less than `slot`, or the slot count if there is none.
  uint32_t FindNext(size_t slot) const {
    for (size_t i = slot / kWordBits; i < words_.size(); slot = ++i * kWordBits) {
      if (const uint64_t rest = words_[i] >> slot % kWordBits; rest != 0)
        return static_cast<uint32_t>(slot + std::countr_zero(rest));
    }
    return slot_count_;
  }

 private:
  static constexpr size_t kWordBits = 64;
  static uint64_t BitMask(size_t slot) { return uint64_t{1} << (slot % kWordBits); }

  std::vector<uint64_t> words_;
  uint32_t slot_count_;
  uint32_t count_ = 0;
};

}  // namespace nearwell
