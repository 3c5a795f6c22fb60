#include "base/background.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace nearwell {
namespace {

// This nice increment yields about 10% of a contended CPU, so that indexing still progresses.
constexpr int32_t kNiceIncrement = 10;
// Since Linux 6.12, a waking thread preempts a thread that has a longer time slice.
constexpr uint64_t kTimeSliceNanos = 20'000'000;

// The first version of sched_setattr(2)'s argument, for which glibc 2.36 has no header.
struct SchedulingAttributes {
  uint32_t size = sizeof(SchedulingAttributes);
  uint32_t policy = 0;
  uint64_t flags = 0;
  int32_t nice = 0;
  uint32_t priority = 0;
  uint64_t runtime = 0;
  uint64_t deadline = 0;
  uint64_t period = 0;
};

}  // namespace

void LowerThreadPriority() {
  // Threads inherit their creator's nice value, so the increment applies to that of the process.
  static const int kProcessNice = getpriority(PRIO_PROCESS, getpid());
  thread_local bool already_lowered = false;
  SchedulingAttributes attributes;
  if (std::exchange(already_lowered, true) ||
      syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0)
    return;
  attributes.nice = std::min(kProcessNice + kNiceIncrement, 19);
  attributes.runtime = kTimeSliceNanos;
  syscall(SYS_sched_setattr, 0, &attributes, 0);  // Best effort: errors are ignored.
}

}  // namespace nearwell
