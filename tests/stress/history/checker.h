// Checks the history of one collection, in rounds that each end with a read of all its items.
#pragma once

#include <vector>

#include "base/status.h"
#include "tests/stress/history/operation.h"

namespace nearwell::history {

// A write of unknown outcome may take effect at any later time, so a search over all such writes
// would be exponential in their number. Markers avoid it: a snapshot shows exactly which writes
// took effect before it. Those must be linearized in its round, and the rest stay pending.
class HistoryChecker {
 public:
  // Checks the `operations` since the previous round, or since the collection was empty. The read
  // of `snapshot` must begin after all of them have returned, and end before the next round begins.
  // Returns DATA_LOSS with the relevant operations on a violation, and must not be called again.
  Status CheckRound(std::vector<Operation> operations, const Snapshot& snapshot);

  // Returns how many writes of unknown outcome have taken effect.
  int64_t applied_unknown_count() const { return applied_unknown_count_; }

 private:
  Snapshot previous_snapshot_;
  // The writes of unknown outcome that have not taken effect yet.
  std::vector<Operation> pending_writes_;
  int64_t applied_unknown_count_ = 0;
};

}  // namespace nearwell::history
