// The pages of a segment, on disk or only in memory.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "storage/page.h"
#include "storage/page_cache.h"
#include "storage/segment_store.h"

namespace nearwell {

// An immutable sequence of page extents. Thread-safe.
class PageFile {
 public:
  // Opens the stored file `id`, which is read through `cache`.
  PageFile(SegmentStore& store, PageCache& cache, FileId id, uint32_t pages, uint32_t page_bytes);
  ~PageFile();

  // Pins `extent`, which must have been written to this file. A cache hit neither locks nor copies.
  StatusOr<PinnedSlice> Pin(PageExtent extent, PageKind kind, IoCounters& io) const {
    if (PinnedSlice pinned; PinIfCached(extent, kind, io, pinned)) return pinned;
    io.Touch(this, extent, kind);
    ASSIGN_OR_RETURN(std::vector<PinnedSlice> loaded, Load({&extent, 1}, kind, io));
    return std::move(loaded.front());
  }

  bool PinIfCached(PageExtent extent, PageKind kind, IoCounters& io, PinnedSlice& pinned) const {
    if (extent.bytes == 0) {
      pinned = {};
      return true;
    }
    Frame& frame = frames_[extent.first_page];
    if ((frame.state.fetch_add(1, std::memory_order_acquire) & Frame::kLoaded) == 0) [[unlikely]] {
      frame.state.fetch_sub(1, std::memory_order_relaxed);
      return false;
    }
    io.Touch(this, extent, kind);
    frame.RecordUse(kind, io.reader_id());
    pinned = {&frame, {frame.buffer.data(), extent.bytes}};
    return true;
  }

  // Makes a later pin of the extent at `first_page` cheaper. Any page number is allowed.
  void PrefetchFrame(size_t first_page) const {
    if (first_page < frames_.size()) __builtin_prefetch(&frames_[first_page], /*rw=*/1);
  }

  bool IsCached(PageExtent extent) const {
    return extent.bytes == 0 ||
           (frames_[extent.first_page].state.load(std::memory_order_relaxed) & Frame::kLoaded) != 0;
  }

  // Reads `extents` from disk in one batch, and pins them. They must be non-empty and in page
  // order.
  StatusOr<std::vector<PinnedSlice>> Load(std::span<const PageExtent> extents, PageKind kind,
                                          IoCounters& io) const;

  // Returns a copy of `extent`, bypassing the cache.
  StatusOr<std::string> Read(PageExtent extent) const;

  // Returns whether `extent` is well formed and within the bounds of the file.
  bool Contains(PageExtent extent) const {
    return extent.pages == DivideRoundingUp(extent.bytes, page_bytes_) &&
           size_t{extent.first_page} + extent.pages <= frames_.size();
  }

  bool stored() const { return store_ != nullptr; }
  FileId id() const { return id_; }
  uint32_t pages() const { return static_cast<uint32_t>(frames_.size()); }
  uint32_t page_bytes() const { return page_bytes_; }
  // Returns the memory used by per-page metadata, here and in the store's index.
  size_t overhead_bytes() const { return pages() * (sizeof(Frame) + (stored() ? 32 : 0)); }
  // Returns the memory used by the pages of an in-memory file.
  size_t resident_bytes() const { return reservation_.bytes(); }
  // Returns whether a read has found a page missing or corrupt.
  bool corrupted() const { return corrupted_; }

  // Returns whether the file is obsolete, in which case its pages are deleted on destruction.
  bool obsolete() const { return obsolete_; }
  void set_obsolete(bool obsolete) const { obsolete_ = obsolete; }

 private:
  friend class PageWriter;

  PageFile(PageCache& cache, uint32_t pages) : cache_(cache), frames_(pages) {}

  SegmentStore* store_ = nullptr;
  PageCache& cache_;
  FileId id_ = 0;
  uint32_t page_bytes_ = kDefaultPageBytes;
  mutable std::vector<Frame> frames_;  // Indexed by the first page of an extent.
  MemoryReservation reservation_;
  mutable std::atomic<bool> corrupted_ = false;
  mutable std::atomic<bool> obsolete_ = false;
};

// Appends extents to a new PageFile. The first error is retained and returned by Finish().
class PageWriter {
 public:
  // Writes an in-memory file.
  explicit PageWriter(PageCache& cache) : cache_(cache) {}
  // Writes a durable file.
  PageWriter(PageCache& cache, SegmentStore& store, uint32_t page_bytes = kDefaultPageBytes);

  uint32_t page_bytes() const { return page_bytes_; }

  PageExtent Append(std::string_view bytes);
  uint64_t bytes() const { return bytes_; }

  // Returns the file. A durable file starts as obsolete, so that it is deleted unless a manifest
  // references it.
  StatusOr<std::unique_ptr<PageFile>> Finish();

 private:
  PageCache& cache_;
  SegmentStore* store_ = nullptr;
  std::unique_ptr<SegmentStore::FileBuilder> builder_;
  std::vector<std::pair<PageExtent, ExtentBuffer>> resident_extents_;
  uint32_t page_bytes_ = kDefaultPageBytes;
  uint32_t next_page_ = 0;
  uint64_t bytes_ = 0;
  Status status_;
};

}  // namespace nearwell
