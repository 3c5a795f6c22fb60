// The page cache, and the memory budget that it shares with other allocations.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/memory_pool.h"
#include "base/mutex.h"
#include "storage/huge_pages.h"
#include "storage/page.h"

namespace nearwell {

// A cache-line-aligned buffer for one extent.
class ExtentBuffer {
 public:
  ExtentBuffer() = default;
  // Allocates `bytes` bytes. Unless `kind` is kItem, zero padding follows them so that a SIMD load
  // can read past the end.
  ExtentBuffer(size_t bytes, PageKind kind);

  // Returns the size of the allocation in bytes, as reported by the allocator.
  size_t footprint() const;

  std::string_view allocation() const { return {data(), footprint()}; }

  char* data() const { return data_.get(); }

 private:
  struct Deleter {
    void operator()(char* data) const;
  };
  std::unique_ptr<char, Deleter> data_;
};

// The buffer and cache state of one extent. Readers pin it without locking.
struct Frame {
  static constexpr uint32_t kLoaded = uint32_t{1} << 31;

  // The kLoaded bit plus the pin count. `buffer` changes only while the kLoaded bit is clear.
  std::atomic<uint32_t> state = 0;
  std::atomic<uint8_t> clock_count = 0;  // CLOCK counter. The frame is evictable at 0.
  std::atomic<uint8_t> last_reader_id = 0;
  uint16_t eviction_generation = 0;  // The generation of its last eviction from probation.
  ExtentBuffer buffer;

  static uint8_t GetMaxClockCount(PageKind kind) {
    return std::array<uint8_t, kPageKinds>{4, 4, 2, 1}[std::to_underlying(kind)];
  }

  void RecordUse(PageKind kind, uint8_t reader_id) {
    if (reader_id == 0 || last_reader_id.load(std::memory_order_relaxed) == reader_id) return;
    last_reader_id.store(reader_id, std::memory_order_relaxed);
    clock_count.store(GetMaxClockCount(kind), std::memory_order_relaxed);
  }
};

// A view of bytes that stay pinned in memory for its lifetime. It must not outlive their PageFile.
class PinnedSlice {
 public:
  PinnedSlice() = default;
  // Takes ownership of one pin of `frame`.
  PinnedSlice(Frame* frame, std::string_view bytes) : frame_(frame), bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }
  void SetBytes(std::string_view bytes) { bytes_ = bytes; }

 private:
  struct Unpinner {
    void operator()(Frame* frame) const { frame->state.fetch_sub(1, std::memory_order_release); }
  };
  std::unique_ptr<Frame, Unpinner> frame_;
  std::string_view bytes_;
};

// Caches extents in the unreserved part of the memory budget. Thread-safe.
//
// Once the cache is full, a new extent enters a small probation queue. It is promoted to the main
// queue only if another query reads it there, or requests it soon after its eviction, which makes
// the cache scan-resistant. Sketches have their own probation queue and a higher CLOCK count.
class PageCache final : public MemoryPool {
 public:
  explicit PageCache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // A reservation subtracts from the capacity of the cache, so it never fails or blocks.
  MemoryReservation Reserve(size_t bytes);
  Status Acquire(size_t held_bytes, size_t added_bytes) override;
  void Release(size_t bytes) override;

  // Moves `buffer` into `frame`, which the caller has pinned, unless another thread has already
  // loaded the frame.
  void Install(Frame& frame, ExtentBuffer buffer, PageKind kind, uint8_t reader_id);

  // Removes `frames` from the queues. It must be called before they are destroyed.
  void RemoveFrames(std::span<const Frame> frames);

  size_t cached_bytes() const;
  size_t reserved_bytes() const;

 private:
  struct Entry {
    Frame* frame;
    size_t bytes;
  };

  // A FIFO queue, with the oldest entry at the front.
  struct Queue {
    std::deque<Entry> entries;
    size_t bytes = 0;
    uint64_t evicted_bytes = 0;

    void Push(Entry entry);
    Entry Pop();
  };

  // Returns the regions of memory that have become worth a huge page.
  HugePageTracker::Regions Enqueue(Frame& frame, ExtentBuffer buffer, PageKind kind,
                                   uint8_t reader_id);
  size_t GetCapacity() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  size_t SumQueueBytes() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return main_queue_.bytes + sketch_probation_.bytes + other_probation_.bytes;
  }
  // Returns a nonzero counter that advances by kGenerations for every `budget_bytes_` evicted from
  // `probation`.
  uint16_t GetGeneration(const Queue& probation) const;
  void EvictToFit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Evicts from `queue` while the cache exceeds its capacity and the queue holds more than
  // `min_bytes`.
  void EvictFromQueue(Queue& queue, size_t min_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t budget_bytes_;
  mutable Mutex mutex_;
  Queue main_queue_ ABSL_GUARDED_BY(mutex_);
  Queue sketch_probation_ ABSL_GUARDED_BY(mutex_);
  Queue other_probation_ ABSL_GUARDED_BY(mutex_);
  HugePageTracker huge_pages_ ABSL_GUARDED_BY(mutex_);
  size_t reserved_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearwell
