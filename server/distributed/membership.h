#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <string>

#include "core/runtime/job_queue.h"
#include "server/distributed/shared_storage.h"

namespace nearwell::distributed {

// Keeps this node's key in etcd, on a lease that its other claims share. If the lease expires, the
// node joins again under a new one. Thread-safe.
class Membership {
 public:
  // The holder of an exclusive role.
  struct Holder {
    std::string address;
    etcd::Revision revision = 0;  // The mod_revision of the role's key, which fences its commits.
  };

  enum class DrainCause : uint8_t { kShutdown, kStorageFailure };

  Membership(SharedStorage& storage, std::chrono::seconds lease_duration)
      : storage_(storage), lease_duration_(lease_duration) {}

  // This must precede any other call.
  void set_address(std::string address) { address_ = std::move(address); }
  Status Join();
  // While a node drains for any cause, the others take over its shards.
  Status SetDraining(DrainCause cause, bool is_draining);
  // Revokes the lease, and so every claim.
  void Leave();

  const std::string& address() const { return address_; }
  etcd::LeaseId lease() const { return lease_; }
  std::chrono::seconds lease_duration() const { return lease_duration_; }
  bool is_draining(DrainCause cause) const { return drain_causes_[std::to_underlying(cause)]; }
  bool is_draining() const { return std::ranges::any_of(drain_causes_, std::identity()); }
  // Returns whether the lease has been renewed within its duration.
  bool IsConnected() const { return Clock::now() < renewal_time_.load() + lease_duration_; }

  // Returns the holder of the role `key`. If there is none, this node takes it if `may_claim`, and
  // otherwise the address is empty.
  StatusOr<Holder> FindOrClaimRole(const std::string& key, bool may_claim);
  // Gives up the role `key`, if this node holds it.
  Status ReleaseRole(const std::string& key);

 private:
  using Clock = JobQueue::Clock;

  Status Register(bool needs_lease) ABSL_LOCKS_EXCLUDED(mutex_);
  void ScheduleRenewal(Clock::duration delay);

  SharedStorage& storage_;
  const std::chrono::seconds lease_duration_;
  std::string address_;
  Mutex mutex_;  // Serializes the writes of the node's key.
  std::atomic<etcd::LeaseId> lease_ = 0;
  std::array<std::atomic<bool>, 2> drain_causes_{};
  std::atomic<Clock::time_point> renewal_time_{};
  bool was_connected_ = true;  // Used only by the thread of `renewals_`.
  JobQueue renewals_;
};

}  // namespace nearwell::distributed
