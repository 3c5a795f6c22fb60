#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

namespace nearwell {

// A priority queue of slots, whose operations take constant time and compare nothing.
//
// A priority is rounded down to 8 bits of mantissa, and the result is the index of a bucket. Within
// a bucket, the last slot pushed is the first popped.
class BucketQueue {
 public:
  struct Entry {
    float priority;
    uint32_t slot;
  };

  void Clear() {
    std::fill(&occupied_[std::min(first_word_, end_word_)], &occupied_[end_word_], 0);
    first_word_ = kWordCount;
    end_word_ = 0;
    links_.clear();
  }

  // The sign of `priority` is ignored.
  void Push(float priority, uint32_t slot) {
    const uint32_t bucket = (std::bit_cast<uint32_t>(priority) >> kDroppedBits) % kBucketCount;
    const uint32_t word = bucket / 64;
    const uint64_t bit = uint64_t{1} << bucket % 64;
    links_.push_back({slot, (occupied_[word] & bit) != 0 ? heads_[bucket] : kNoLink});
    heads_[bucket] = static_cast<uint32_t>(links_.size() - 1);
    occupied_[word] |= bit;
    first_word_ = std::min(first_word_, word);
    end_word_ = std::max(end_word_, word + 1);
  }

  // Returns whether there is an entry. Pop() requires that this has just returned true.
  bool SeekBest() {
    while (first_word_ < end_word_ && occupied_[first_word_] == 0) ++first_word_;
    return first_word_ < end_word_;
  }

  Entry Pop() {
    uint64_t& word = occupied_[first_word_];
    const uint32_t bucket = 64 * first_word_ + std::countr_zero(word);
    const Link link = links_[heads_[bucket]];
    heads_[bucket] = link.next;
    word &= word - (link.next == kNoLink ? 1 : 0);
    return {std::bit_cast<float>(bucket << kDroppedBits), link.slot};
  }

 private:
  static constexpr int kDroppedBits = 15;
  static constexpr uint32_t kBucketCount = 1U << (31 - kDroppedBits);
  static constexpr uint32_t kWordCount = kBucketCount / 64;
  static constexpr uint32_t kNoLink = UINT32_MAX;

  struct Link {
    uint32_t slot;
    uint32_t next;
  };

  // A bit for each bucket that has a slot. All set bits are in [first_word_, end_word_).
  std::array<uint64_t, kWordCount + 1> occupied_{};
  uint32_t first_word_ = kWordCount;
  uint32_t end_word_ = 0;
  std::vector<uint32_t> heads_ = std::vector<uint32_t>(kBucketCount);  // Indices into `links_`.
  std::vector<Link> links_;
};

}  // namespace nearwell
