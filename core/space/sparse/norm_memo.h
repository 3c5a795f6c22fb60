#pragma once

#include <atomic>
#include <bit>
#include <vector>

#include "core/space/sparse/term_model.h"

namespace nearwell {

// Remembers TermModel::ComputeNorm() for each document of a segment, under the statistics
// that it was last computed with. Thread-safe, and lock-free.
class NormMemo {
 public:
  static constexpr size_t kBytesPerDocument = 2 * sizeof(uint64_t);

  explicit NormMemo(size_t document_count) : entries_(document_count) {}

  // Returns 0 if the norm is not known.
  double FindNorm(uint32_t slot, uint64_t statistics_id) const {
    const Entry& entry = entries_[slot];
    const uint64_t bits = entry.bits.load(std::memory_order_relaxed);
    return (entry.tag.load(std::memory_order_relaxed) ^ bits) == statistics_id
               ? std::bit_cast<double>(bits)
               : 0;
  }

  double GetNorm(uint32_t slot, SparseVector document, const TermModel& model,
                 uint64_t statistics_id) {
    if (const double norm = FindNorm(slot, statistics_id); norm != 0) return norm;
    const double norm = model.ComputeNorm(document);
    const auto bits = std::bit_cast<uint64_t>(norm);
    entries_[slot].bits.store(bits, std::memory_order_relaxed);
    entries_[slot].tag.store(bits ^ statistics_id, std::memory_order_relaxed);
    return norm;
  }

  void Prefetch(uint32_t slot) const { __builtin_prefetch(&entries_[slot]); }

 private:
  // The tag depends on the value, so halves that different threads wrote do not match.
  struct Entry {
    std::atomic<uint64_t> bits;
    std::atomic<uint64_t> tag;
  };

  std::vector<Entry> entries_;
};

}  // namespace nearwell
