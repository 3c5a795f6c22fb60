#include "storage/page.h"

#include <atomic>

namespace nearwell {

IoCounters IoCounters::ForQuery() {
  static std::atomic<uint32_t> thread_count = 0;
  thread_local uint32_t next_id = 61 * thread_count++;
  IoCounters io;
  io.reader_id_ = static_cast<uint8_t>(1 + next_id++ % UINT8_MAX);
  return io;
}

void IoCounters::Merge(const IoCounters& other) {
  for (size_t kind = 0; kind < kPageKinds; ++kind) counts_[kind] += other.counts_[kind];
}

PageCounts IoCounters::Total() const {
  PageCounts total;
  for (const PageCounts& counts : counts_) total += counts;
  return total;
}

}  // namespace nearwell
