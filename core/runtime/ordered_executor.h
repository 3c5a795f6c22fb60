// Processes a stream of tiles in parallel, and delivers their results in order. A tile is a range
// of consecutive inputs, such as queries.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "base/status.h"

namespace nearwell {

// The state of one thread of RunOrdered(), which holds one tile at a time.
class TileWorker {
 public:
  enum class ClaimResult : uint8_t {
    kEndOfInput,
    kClaimed,
    kClaimedWithBacklog,  // There is enough input to justify another thread.
  };
  // Returns CANCELLED once another tile has failed, so that a long Process() can stop early.
  using CheckAborted = absl::FunctionRef<Status()>;

  virtual ~TileWorker() = default;

  // Takes the next tile of the input. It is called by one worker at a time, and may block.
  virtual ClaimResult ClaimTile() = 0;
  // Unblocks another worker's ClaimTile(), after a failure.
  virtual void InterruptClaim() {}
  // Computes the results of a non-empty prefix of the tile's undelivered inputs.
  virtual Status Process(CheckAborted check_aborted) = 0;
  // Delivers those results, and returns whether inputs remain. It is called by one worker at a
  // time, after all earlier tiles have been delivered, and may block.
  virtual StatusOr<bool> Deliver() = 0;
};

// Runs workers from `create_worker` on up to `thread_count` threads, including the caller's, until
// the input ends. Returns the error of the earliest tile that failed; no later tile is delivered.
Status RunOrdered(
    size_t thread_count,
    absl::FunctionRef<std::unique_ptr<TileWorker>(size_t thread_index)> create_worker);

}  // namespace nearwell
