#include "server/call.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "server/request_cost.h"

namespace nearwell {

Call::~Call() {
  buffer_reservation_.ShrinkTo(0);
  if (scope_ != nullptr) admission().Leave(*this);
}

Status Call::Enter(const CollectionScope& scope) {
  RETURN_IF_ERROR(admission().Enter(*this));
  scope_ = &scope;
  return OkStatus();
}

bool Call::cancelled() {
  RecordActivity();

  if (!cancelled_ && !polling_.test_and_set(std::memory_order_acquire)) {
    if (transport_.IsCancelled()) cancelled_ = true;
    polling_.clear(std::memory_order_release);
  }
  return cancelled_;
}

Status Call::CheckCancelled() {
  return cancelled() ? absl::CancelledError("cancelled") : OkStatus();
}

bool Call::IsStalledSince(Admission::Clock::time_point time) const {
  return client_wait_count_ > 0 && last_active_.load(std::memory_order_relaxed) < time;
}

TaskContext Call::CreateTaskContext() {
  TaskContext task;
  task.cancelled = [this] { return cancelled(); };
  return task;
}

Status Call::Parse(grpc::ByteBuffer& bytes, Message& message, MemoryReservation& reservation) {
  const size_t size = bytes.Length();
  const size_t cost = EstimateRequestMemory(bytes, *message.GetDescriptor());
  // The limit always admits a request of the maximum size, provided that its items are large.
  if (const size_t max_cost = std::max(admission().limits().bytes, 5 * limits::kRequestBytes);
      cost > max_cost) {
    return WithReason(
        reason::kRequestTooLarge,
        Error(StatusCode::kResourceExhausted,
              "the request has too many fields: parsing requires {} MiB and the limit is {} MiB; "
              "split it into smaller requests",
              DivideRoundingUp(cost, 1 << 20), max_cost >> 20));
  }
  ASSIGN_OR_RETURN(reservation, ReserveForNewWork(cost, size));
  if (grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok())
    return scope_->CheckRequest(message);
  return InvalidArgument("the request is not a valid {}, or has a string that is not valid UTF-8",
                         message.GetDescriptor()->name());
}

template <typename Operation>
auto Call::WaitForClient(Operation operation) {
  RecordActivity();
  ++client_wait_count_;
  auto result = operation();
  --client_wait_count_;
  RecordActivity();
  return result;
}

StatusOr<bool> Call::Read(Message& message, MemoryReservation& reservation) {
  grpc::ByteBuffer bytes;
  ASSIGN_OR_RETURN(const bool has_request,
                   WaitForClient([&] { return transport_.Read(*this, bytes); }));
  if (has_request) RETURN_IF_ERROR(Parse(bytes, message, reservation));
  return has_request;
}

Status Call::Write(const Message& message) {
  return WaitForClient([&] { return transport_.Write(message); });
}

Status Call::Finish(const Message& reply) {
  ASSIGN_OR_RETURN(const size_t buffered_bytes, transport_.Finish(reply));
  if (buffered_bytes > MemoryBudget::kSmallCallBytes)
    RETURN_IF_ERROR(buffer_reservation_.GrowTo(buffered_bytes));
  RecordActivity();
  ++client_wait_count_;
  return OkStatus();
}

Status Call::ReserveRequestBuffer(size_t bytes) {
  buffer_reservation_.ShrinkTo(0);
  ASSIGN_OR_RETURN(buffer_reservation_, ReserveForNewWork(bytes));
  return OkStatus();
}

}  // namespace nearwell
