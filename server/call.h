#pragma once

#include <atomic>
#include <string>

#include "core/runtime/task_context.h"
#include "server/admission.h"
#include "server/collection_scope.h"
#include "server/transport.h"

namespace nearwell {

// The handler's interface to one RPC. One thread may read while another writes.
class Call final : public Admission::AdmittedCall {
 public:
  using Message = google::protobuf::Message;

  Call(Transport& transport, Admission& admission)
      : AdmittedCall(admission), transport_(transport) {}
  ~Call() override;

  // Admits the call, whose requests may name only the collections of `scope`. It must succeed
  // before any method below is used.
  Status Enter(const CollectionScope& scope);
  const CollectionScope& scope() const { return *scope_; }
  const Transport& transport() const { return transport_; }

  // Returns whether the call was cancelled or its deadline has passed.
  bool cancelled() override;
  void Cancel() override { transport_.Cancel(); }
  bool IsStalledSince(Admission::Clock::time_point time) const override;
  // Restarts the time after which a call that waits for its client counts as stalled.
  void RecordActivity() { last_active_.store(Admission::Clock::now(), std::memory_order_relaxed); }
  // Returns CANCELLED if cancelled() is true.
  Status CheckCancelled();
  TaskContext CreateTaskContext();

  // Sets `reservation` to the estimated memory cost, then parses `bytes` into `message` and frees
  // them. Fails if `message` is outside the scope.
  Status Parse(grpc::ByteBuffer& bytes, Message& message, MemoryReservation& reservation);
  // Reads the next request into `message`. Returns false at the end of the stream.
  StatusOr<bool> Read(Message& message, MemoryReservation& reservation);
  Status Write(const Message& message);
  // Gives the transport the only reply of the call. The call then counts as blocked on its client
  // until it is destroyed.
  Status Finish(const Message& reply);
  // Replaces the reservation for what the transport has buffered of the requests. It may block.
  Status ReserveRequestBuffer(size_t bytes);

  // The name of the collection that the call resolved, for logging.
  std::string collection;
  // Whether the caller is another node.
  bool is_from_peer = false;

 private:
  template <typename Operation>
  auto WaitForClient(Operation operation);

  Transport& transport_;
  const CollectionScope* scope_ = nullptr;  // Null until the call is admitted.
  MemoryReservation buffer_reservation_{*this};
  std::atomic_flag polling_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<int> client_wait_count_ = 0;
  std::atomic<Admission::Clock::time_point> last_active_{};
};

}  // namespace nearwell
