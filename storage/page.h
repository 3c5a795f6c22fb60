#pragma once

// The page: the unit of I/O and of accounting.

#include <array>
#include <cstdint>
#include <utility>

#include "base/arithmetic.h"

namespace nearwell {

inline constexpr uint32_t kDefaultPageBytes = 8192;

// Identifies the page file of one segment.
using FileId = uint64_t;

// The content of a page: index tables, block sketches, per-item details, or items.
enum class PageKind : uint8_t { kIndex, kSketch, kDetail, kItem };
inline constexpr size_t kPageKinds = 4;

// A byte range that starts at a page boundary and spans consecutive pages. The last page is not
// padded.
struct PageExtent {
  uint32_t first_page = 0;
  uint32_t pages = 0;
  uint32_t bytes = 0;

  static PageExtent FromBytes(uint32_t first_page, size_t bytes, uint32_t page_bytes) {
    return {first_page, static_cast<uint32_t>(DivideRoundingUp(bytes, page_bytes)),
            static_cast<uint32_t>(bytes)};
  }

  uint32_t end_page() const { return first_page + pages; }
};

struct PageCounts {
  uint32_t pages = 0;       // Pages accessed, whether cached or not.
  uint32_t seeks = 0;       // Non-sequential page accesses.
  uint32_t disk_pages = 0;  // Pages that missed the cache.

  PageCounts& operator+=(PageCounts other) {
    return *this = {pages + other.pages, seeks + other.seeks, disk_pages + other.disk_pages};
  }
};

// Counts the page accesses of one query.
class IoCounters {
 public:
  // Creates counters for a bulk read, which never marks a page as hot.
  IoCounters() = default;
  // Creates counters with a nonzero reader id. A page is hot once a second query has read it.
  static IoCounters ForQuery();

  // Records an access to `extent` of `file`. An immediately repeated access is not counted.
  void Touch(const void* file, PageExtent extent, PageKind kind) {
    const bool same_file = file == last_file_;
    // This has no branch, because whether consecutive candidates share a page is unpredictable.
    const auto is_new =
        static_cast<uint32_t>(!same_file) | static_cast<uint32_t>(extent.end_page() != next_page_);
    const auto is_seek =
        static_cast<uint32_t>(!same_file) | static_cast<uint32_t>(extent.first_page != next_page_);
    PageCounts& counts = counts_[std::to_underlying(kind)];
    counts.pages += is_new * extent.pages;
    counts.seeks += is_new & is_seek;
    last_file_ = file;
    next_page_ = extent.end_page();
  }

  void RecordMiss(PageExtent extent, PageKind kind) {
    counts_[std::to_underlying(kind)].disk_pages += extent.pages;
  }

  void Add(PageKind kind, PageCounts counts) { counts_[std::to_underlying(kind)] += counts; }
  // Adds the accesses that another thread has made for the same query.
  void Merge(const IoCounters& other);

  // Returns an 8-bit id that distinguishes queries, with rare collisions. It is 0 for bulk reads.
  uint8_t reader_id() const { return reader_id_; }
  PageCounts Get(PageKind kind) const { return counts_[std::to_underlying(kind)]; }
  PageCounts Total() const;

 private:
  const void* last_file_ = nullptr;
  uint32_t next_page_ = 0;
  uint8_t reader_id_ = 0;
  std::array<PageCounts, kPageKinds> counts_{};
};

}  // namespace nearwell
