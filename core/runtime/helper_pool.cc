#include "core/runtime/helper_pool.h"

#include <algorithm>

namespace nearwell {
namespace {

// One scan is bound by memory bandwidth well before it has this many helpers.
constexpr size_t kMaxHelpersPerOffer = 7;

}  // namespace

HelperPool::HelperPool(Workers& workers) : workers_(workers) {
  while (threads_.size() + 1 < workers.threads())
    threads_.emplace_back(&HelperPool::RunHelper, this);
}

HelperPool::~HelperPool() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  offer_added_.NotifyAll();
}

Status HelperPool::Run(absl::FunctionRef<Status()> own_task,
                       absl::FunctionRef<void()> helper_task) {
  const size_t helper_count = std::min(workers_.CountFreePermits(), kMaxHelpersPerOffer);
  Offer offer{helper_task, helper_count};
  MutexLock lock(mutex_);
  if (helper_count > 0) offers_.push_back(&offer);
  lock.Unlock();
  for (size_t i = 0; i < helper_count; ++i) offer_added_.NotifyOne();
  // The helpers refer to the caller's stack, so an exception must not skip the wait.
  Status status = CatchExceptions(own_task);
  lock.Lock();
  offers_.remove(&offer);
  while (offer.running_count > 0) helper_finished_.Wait(lock);
  return status;
}

void HelperPool::RunHelper() {
  MutexLock lock(mutex_);
  while (!stopping_) {
    if (offers_.empty()) {
      offer_added_.Wait(lock);
      continue;
    }
    Offer& offer = *offers_.front();
    if (--offer.open_slots == 0) offers_.pop_front();
    ++offer.running_count;
    lock.Unlock();
    workers_.TryRunWithPermit(offer.task);
    lock.Lock();
    --offer.running_count;
    helper_finished_.NotifyAll();
  }
}

}  // namespace nearwell
