#include "server/admission.h"

#include <algorithm>

namespace nearwell {

constexpr size_t kSmallCallBytes = MemoryBudget::kSmallCallBytes;

StatusOr<MemoryReservation> Admission::AdmittedCall::ReserveForNewWork(size_t bytes,
                                                                       size_t allocated_bytes) {
  if (bytes > 0)
    RETURN_IF_ERROR(
        admission_.AcquireMemory(*this, bytes, Use::kNewWork, std::min(allocated_bytes, bytes)));
  return MemoryReservation(*this, bytes);
}

Status Admission::AdmittedCall::Acquire(size_t /*held_bytes*/, size_t added_bytes) {
  return admission_.AcquireMemory(*this, added_bytes, Use::kResults, added_bytes);
}

void Admission::AdmittedCall::Release(size_t bytes) { admission_.ReleaseMemory(*this, bytes); }

size_t Admission::calls() const {
  const MutexLock lock(mutex_);
  return calls_.size();
}

size_t Admission::bytes() const {
  const MutexLock lock(mutex_);
  size_t total_bytes = 0;
  for (const AdmittedCall* call : calls_) total_bytes += call->bytes_;
  return total_bytes;
}

Status Admission::Enter(AdmittedCall& call) {
  const MutexLock lock(mutex_);
  if (calls_.size() < limits_.calls) {
    call.list_position_ = calls_.insert(calls_.end(), &call);
    return OkStatus();
  }
  CancelStalled(0);
  return BusyError(
      fmt::format("{} calls are in flight, which is the limit of --max-calls", limits_.calls));
}

void Admission::Leave(AdmittedCall& call) {
  const MutexLock lock(mutex_);
  calls_.erase(call.list_position_);
}

Status Admission::AcquireMemory(AdmittedCall& call, size_t added_bytes, Use use,
                                size_t allocated_bytes) {
  MutexLock lock(mutex_);
  if (TryAcquireMemory(call, added_bytes, use)) return OkStatus();
  CancelStalled(kSmallCallBytes + 1);
  bool acquired = false;
  if (waiting_bytes_ < limits_.bytes / 2) {
    waiting_bytes_ += allocated_bytes;
    // The wait exceeds `stall_timeout`, so that stalled calls are cancelled before it ends.
    const Clock::time_point deadline = Clock::now() + limits_.stall_timeout * 5 / 4;
    while (!acquired && Clock::now() < deadline && !call.cancelled()) {
      if (!memory_released_.WaitFor(lock, limits_.stall_timeout / 32)) {
        CancelStalled(kSmallCallBytes + 1);
      }
      acquired = TryAcquireMemory(call, added_bytes, use);
    }
    waiting_bytes_ -= allocated_bytes;
  }
  if (acquired) return OkStatus();
  return BusyError(
      fmt::format("other calls hold the {} MiB for requests and answers", limits_.bytes >> 20));
}

void Admission::ReleaseMemory(AdmittedCall& call, size_t released_bytes) {
  const MutexLock lock(mutex_);
  const size_t previous_bytes = call.bytes_;
  const size_t bytes = previous_bytes - released_bytes;
  const bool fits_again = over_budget_call_ == &call &&
                          (bytes <= kSmallCallBytes || counted_bytes_ + bytes <= limits_.bytes / 2);
  SetCallBytes(call, bytes, fits_again ? nullptr : over_budget_call_);
  if (previous_bytes > kSmallCallBytes) memory_released_.NotifyAll();
}

bool Admission::TryAcquireMemory(AdmittedCall& call, size_t added_bytes, Use use) {
  const size_t bytes = call.bytes_ + added_bytes;
  const size_t budget_bytes = use == Use::kNewWork ? limits_.bytes / 2 : limits_.bytes;
  const bool fits = bytes <= kSmallCallBytes || over_budget_call_ == &call ||
                    counted_bytes_ - GetCountedBytes(call) + bytes <= budget_bytes;
  if (!fits && over_budget_call_ != nullptr) return false;
  SetCallBytes(call, bytes, fits ? over_budget_call_ : &call);
  return true;
}

size_t Admission::GetCountedBytes(const AdmittedCall& call) const {
  return call.bytes_ <= kSmallCallBytes || over_budget_call_ == &call ? 0 : call.bytes_;
}

void Admission::SetCallBytes(AdmittedCall& call, size_t bytes,
                             const AdmittedCall* over_budget_call) {
  counted_bytes_ -= GetCountedBytes(call);
  call.bytes_ = bytes;
  over_budget_call_ = over_budget_call;
  counted_bytes_ += GetCountedBytes(call);
}

void Admission::CancelStalled(size_t min_bytes) {
  const Clock::time_point since = Clock::now() - limits_.stall_timeout;
  for (AdmittedCall* call : calls_) {
    if (call->bytes_ >= min_bytes && call->IsStalledSince(since)) call->Cancel();
  }
}

}  // namespace nearwell
