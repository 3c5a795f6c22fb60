#include "server/distributed/membership.h"

#include <spdlog/spdlog.h>

#include "server/distributed/errors.h"

namespace nearwell::distributed {

Status Membership::Join() {
  RETURN_IF_ERROR(Register(/*needs_lease=*/true));
  ScheduleRenewal({});
  return OkStatus();
}

Status Membership::Register(bool needs_lease) {
  const MutexLock lock(mutex_);
  etcd::LeaseId lease = lease_;
  if (needs_lease) {
    ASSIGN_OR_RETURN(lease, storage_.etcd().GrantLease(lease_duration_));
  }
  stored::NodeRecord node;
  node.set_is_draining(is_draining());
  RETURN_IF_ERROR(
      storage_.etcd()
          .Commit({.puts = {{storage_.keys().nodes + address_, node.SerializeAsString(), lease}}})
          .status());
  lease_ = lease;
  renewal_time_ = Clock::now();
  return OkStatus();
}

void Membership::ScheduleRenewal(Clock::duration delay) {
  renewals_.Schedule(0, Clock::now() + delay, [this](const TaskContext& /*context*/) {
    const Clock::time_point start_time = Clock::now();
    Status status = storage_.etcd().RenewLease(lease_);
    if (status.ok()) renewal_time_ = start_time;
    if (absl::IsNotFound(status)) {
      spdlog::warn("this node's lease in etcd has expired; joining again");
      status = Register(/*needs_lease=*/true);
    }
    // A delayed put under an abandoned lease may have taken the key with it.
    if (status.ok() && !storage_.Get(storage_.keys().nodes + address_).value_or(etcd::KeyValue()))
      status = Register(/*needs_lease=*/false);
    if (std::exchange(was_connected_, status.ok()) != status.ok())
      status.ok() ? spdlog::info("the lease in etcd is renewed again")
                  : spdlog::warn("cannot renew the lease in etcd: {}", GetStatusMessage(status));
    ScheduleRenewal(Clock::duration(lease_duration_) / (status.ok() ? 4 : 20));
  });
}

Status Membership::SetDraining(DrainCause cause, bool is_draining) {
  drain_causes_[std::to_underlying(cause)] = is_draining;
  return IsConnected() ? Register(/*needs_lease=*/false)
                       : absl::UnavailableError("etcd is unreachable");
}

void Membership::Leave() {
  renewals_.Stop();
  // The lease expires by itself if this fails.
  if (IsConnected()) storage_.etcd().RevokeLease(lease_).IgnoreError();
  renewal_time_ = Clock::time_point();
}

StatusOr<Membership::Holder> Membership::FindOrClaimRole(const std::string& key, bool may_claim) {
  ASSIGN_OR_RETURN(const std::optional<etcd::KeyValue> entry, storage_.Get(key));
  // A claim of this address under another lease is that of an earlier process.
  if (entry && (entry->value != address_ || entry->lease == lease_))
    return Holder{entry->value, entry->mod_revision};
  if (!may_claim) return Holder();
  if (lease_ == 0) return MakeConflictError("this node has not joined yet");
  const StatusOr<etcd::TransactionResult> result =
      storage_.etcd().Commit({.conditions = {{etcd::Compare::Kind::kModRevisionEquals, key,
                                              entry ? entry->mod_revision : 0}},
                              .puts = {{key, address_, lease_}}});
  if (absl::IsNotFound(result.status())) return MakeConflictError("this node's lease has expired");
  RETURN_IF_ERROR(result.status());
  if (!result->succeeded) return MakeConflictError("the leader has changed");
  return Holder{address_, result->revision};
}

Status Membership::ReleaseRole(const std::string& key) {
  ASSIGN_OR_RETURN(const Holder holder, FindOrClaimRole(key, /*may_claim=*/false));
  if (holder.address != address_) return OkStatus();
  return storage_.etcd()
      .Commit({.conditions = {{etcd::Compare::Kind::kModRevisionEquals, key, holder.revision}},
               .deletes = {{key}}})
      .status();
}

}  // namespace nearwell::distributed
