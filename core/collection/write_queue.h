#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "base/mutex.h"
#include "core/collection/write.h"

namespace nearwell {

struct PendingWrite {
  const Write& write;
  const TaskContext& context;
  StatusOr<WriteResult> result = WriteResult();
  bool done = false;
  CondVar wakeup{};
};

// Orders a collection's writes, with group commit: concurrent writes share one sync or upload.
// Thread-safe.
class WriteQueue {
 public:
  // Commits a non-empty prefix of `writes`, sets their results, and removes them from `writes`. An
  // error becomes the result of all that it was given, unless they have failed already.
  using Commit = absl::FunctionRef<Status(std::span<PendingWrite* const>& writes)>;

  // Returns once `write` is committed, by this call's `commit` or by that of a concurrent one.
  StatusOr<WriteResult> Apply(const Write& write, const TaskContext& context, Commit commit);

 private:
  Mutex mutex_;
  std::vector<PendingWrite*> writes_ ABSL_GUARDED_BY(mutex_);
  bool committing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nearwell
