#include "core/runtime/task_context.h"

#include <vector>

#include "base/arithmetic.h"

namespace nearwell {

Status TaskContext::Check() const {
  return cancelled && cancelled() ? absl::CancelledError("cancelled") : OkStatus();
}

Status TaskContext::BeginStage(std::string_view stage) const {
  if (on_stage) on_stage(stage);
  return Check();
}

Status TaskContext::ForEachSlice(size_t count, size_t grain_size,
                                 absl::FunctionRef<void(size_t, size_t)> task) const {
  const size_t slice_count = DivideRoundingUp(count, grain_size);
  const auto run_slice = [&](size_t slice) {
    if (Check().ok()) task(slice * grain_size, std::min(count, (slice + 1) * grain_size));
  };
  if (workers != nullptr) {
    workers->ParallelFor(slice_count, run_slice);
  } else {
    for (size_t slice = 0; slice < slice_count; ++slice) run_slice(slice);
  }
  return Check();
}

Status TaskContext::TryForEachSlice(size_t count, size_t grain_size,
                                    absl::FunctionRef<Status(size_t, size_t)> task) const {
  std::vector<Status> slice_statuses(DivideRoundingUp(count, grain_size));
  Status status = ForEachSlice(count, grain_size, [&](size_t begin, size_t end) {
    slice_statuses[begin / grain_size] = task(begin, end);
  });
  for (const Status& slice_status : slice_statuses) status.Update(slice_status);
  return status;
}

}  // namespace nearwell
