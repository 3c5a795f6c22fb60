#pragma once

#include "core/search/search_executor.h"

namespace nearwell {

// Makes a filtered search under a quota return k hits whenever k items pass, even if its visits
// meet only items that fail. It sets k of the quota aside for matches that depend on neither the
// query nor the quota, so a larger quota still never gives a worse answer.
class QuotaReserve {
 public:
  // `snapshot` is filtered.
  QuotaReserve(const Snapshot& snapshot, SearchParams params);

  // The part of the quota that the search itself may not use.
  uint32_t size() const { return size_; }

  // Adds the reserved matches to `answer`, unless it is exact.
  Status Complete(std::string_view query, SearchExecutor& executor,
                  SearchExecutor::Checkpoint checkpoint, Answer& answer) const;

 private:
  Snapshot matches_;
  SearchParams params_;
  uint32_t size_ = 0;
};

}  // namespace nearwell
