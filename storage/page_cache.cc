#include "storage/page_cache.h"

#include <malloc.h>

#include <algorithm>
#include <functional>
#include <new>

namespace nearwell {

namespace {

constexpr uint16_t kGenerations = 16;

size_t GetPaddingBytes(PageKind kind) { return kind == PageKind::kItem ? 0 : kCacheLineBytes; }

}  // namespace

ExtentBuffer::ExtentBuffer(size_t bytes, PageKind kind)
    : data_(static_cast<char*>(
          ::operator new(bytes + GetPaddingBytes(kind), std::align_val_t{kCacheLineBytes}))) {
  std::fill_n(data() + bytes, GetPaddingBytes(kind), 0);
}

size_t ExtentBuffer::footprint() const { return malloc_usable_size(data()); }

void ExtentBuffer::Deleter::operator()(char* data) const {
  ::operator delete(data, std::align_val_t{kCacheLineBytes});
}

MemoryReservation PageCache::Reserve(size_t bytes) {
  Acquire(0, bytes).IgnoreError();
  return MemoryReservation(*this, bytes);
}

Status PageCache::Acquire(size_t /*held_bytes*/, size_t added_bytes) {
  const MutexLock lock(mutex_);
  reserved_bytes_ += added_bytes;
  EvictToFit();
  return OkStatus();
}

void PageCache::Release(size_t bytes) {
  const MutexLock lock(mutex_);
  reserved_bytes_ -= bytes;
}

void PageCache::Install(Frame& frame, ExtentBuffer buffer, PageKind kind, uint8_t reader_id) {
  for (const char* const region : Enqueue(frame, std::move(buffer), kind, reader_id))
    CollapseToHugePage(region);
}

HugePageTracker::Regions PageCache::Enqueue(Frame& frame, ExtentBuffer buffer, PageKind kind,
                                            uint8_t reader_id) {
  const Entry entry = {&frame, buffer.footprint() + sizeof(Entry)};
  const bool is_sketch = kind == PageKind::kSketch || kind == PageKind::kIndex;
  const MutexLock lock(mutex_);
  Queue& probation = is_sketch ? sketch_probation_ : other_probation_;
  if ((frame.state.load() & Frame::kLoaded) != 0) return {};
  const bool recently_evicted = frame.last_reader_id.exchange(reader_id) != reader_id &&
                                reader_id != 0 && frame.eviction_generation != 0 &&
                                static_cast<uint16_t>(GetGeneration(probation) -
                                                      frame.eviction_generation) < kGenerations / 2;
  const bool fits = SumQueueBytes() + entry.bytes <= GetCapacity();
  frame.clock_count = recently_evicted || (fits && is_sketch) ? Frame::GetMaxClockCount(kind) : 0;
  const HugePageTracker::Regions dense_regions = huge_pages_.Add(buffer.allocation());
  frame.buffer = std::move(buffer);
  frame.state.fetch_or(Frame::kLoaded);
  (recently_evicted || fits ? main_queue_ : probation).Push(entry);
  EvictToFit();
  // A full cache frees as much as it allocates, which would split a huge page again.
  return fits ? dense_regions : HugePageTracker::Regions();
}

void PageCache::RemoveFrames(std::span<const Frame> frames) {
  const MutexLock lock(mutex_);
  const auto is_loaded = [](const Frame& frame) { return (frame.state & Frame::kLoaded) != 0; };
  if (std::ranges::none_of(frames, is_loaded)) return;
  for (const Frame& frame : frames) {
    if (is_loaded(frame)) huge_pages_.Remove(frame.buffer.allocation());
  }
  for (Queue* queue : {&main_queue_, &sketch_probation_, &other_probation_}) {
    std::erase_if(queue->entries, [&](const Entry& entry) {
      const std::less<const Frame*> before;
      const bool in_range =
          !before(entry.frame, frames.data()) && before(entry.frame, frames.data() + frames.size());
      if (in_range) queue->bytes -= entry.bytes;
      return in_range;
    });
  }
}

size_t PageCache::cached_bytes() const {
  const MutexLock lock(mutex_);
  return SumQueueBytes();
}

size_t PageCache::reserved_bytes() const {
  const MutexLock lock(mutex_);
  return reserved_bytes_;
}

void PageCache::Queue::Push(Entry entry) {
  entries.push_back(entry);
  bytes += entry.bytes;
}

PageCache::Entry PageCache::Queue::Pop() {
  const Entry entry = entries.front();
  entries.pop_front();
  bytes -= entry.bytes;
  return entry;
}

// At least 1/8 of the budget stays available regardless of reservations, so that searches progress.
size_t PageCache::GetCapacity() const {
  return budget_bytes_ - std::min(reserved_bytes_, budget_bytes_ / 8 * 7);
}

uint16_t PageCache::GetGeneration(const Queue& probation) const {
  return static_cast<uint16_t>(1 + probation.evicted_bytes / (1 + budget_bytes_ / kGenerations) %
                                       UINT16_MAX);
}

void PageCache::EvictToFit() {
  EvictFromQueue(other_probation_, GetCapacity() / 16);
  EvictFromQueue(sketch_probation_, GetCapacity() / 16);
  for (Queue* queue : {&main_queue_, &other_probation_, &sketch_probation_})
    EvictFromQueue(*queue, 0);
}

void PageCache::EvictFromQueue(Queue& queue, size_t min_bytes) {
  const bool is_probation = &queue != &main_queue_;
  // After this many steps, every remaining entry is pinned.
  size_t steps_left =
      queue.entries.size() * (is_probation ? 1 : Frame::GetMaxClockCount(PageKind::kSketch) + 1);
  for (; SumQueueBytes() > GetCapacity() && queue.bytes > min_bytes && steps_left > 0;
       --steps_left) {
    const Entry entry = queue.Pop();
    Frame& frame = *entry.frame;
    uint32_t unpinned = Frame::kLoaded;
    if (const uint8_t clock_count = frame.clock_count.load(std::memory_order_relaxed);
        clock_count > 0) {
      if (!is_probation) frame.clock_count.store(clock_count - 1, std::memory_order_relaxed);
      main_queue_.Push(entry);
    } else if (frame.state.compare_exchange_strong(unpinned, 0)) {
      huge_pages_.Remove(frame.buffer.allocation());
      frame.buffer = {};
      frame.eviction_generation = is_probation ? GetGeneration(queue) : 0;
      queue.evicted_bytes += entry.bytes;
    } else {
      queue.Push(entry);
    }
  }
}

}  // namespace nearwell
