#include "tests/stress/history/faults.h"

#include <csignal>

#include "tests/stress/history/polling.h"

namespace nearwell::history {
namespace {

using std::chrono::milliseconds;
using std::this_thread::sleep_for;

template <int kSignal, bool kWipesDisk = false>
Status RestartNode(FaultContext& context) {
  RETURN_IF_ERROR(context.cluster.StopNode(context.node_index, kSignal));
  if (kWipesDisk) context.cluster.WipeDisk(context.node_index);
  sleep_for(context.random.PickMilliseconds(0, 400));
  return context.cluster.StartNode(context.node_index);
}

// Stops the leader between the upload of a log entry and its commit, and resumes it once another
// leader has committed. Only fencing then keeps it from overwriting the log.
Status FreezeLeader(FaultContext& context) {
  S3Proxy& proxy = context.cluster.proxy(context.node_index);
  proxy.UpdateFaults([](S3Proxy::Faults& faults) { faults.hold_uploads = true; });
  const bool is_uploading =
      PollUntil(milliseconds(2000), [&] { return proxy.GetCounters().held_upload_count > 0; });
  // The first upload may be a segment, or belong to another collection.
  sleep_for(milliseconds(100));
  context.cluster.SignalNode(context.node_index, SIGSTOP);
  const Clock::time_point freeze_time = Clock::now();
  sleep_for(kLeaseDuration / 2);
  proxy.UpdateFaults([](S3Proxy::Faults& faults) { faults.hold_uploads = false; });
  const bool is_deposed = PollUntil(
      4 * kLeaseDuration, [&] { return context.workload.HasCommittedSince(freeze_time); });
  std::this_thread::sleep_until(freeze_time + kLeaseDuration);
  sleep_for(context.random.PickMilliseconds(0, 200));
  context.cluster.SignalNode(context.node_index, SIGCONT);
  if (is_uploading && is_deposed) context.remark = "deposed during an upload";
  return OkStatus();
}

template <Peer kPeer>
Status PartitionNode(FaultContext& context) {
  const Network& network = context.cluster.network();
  RETURN_IF_ERROR(network.SetPartitioned(context.node_index, kPeer, true));
  if (context.random.PickBoolean(kPeer == Peer::kEtcd ? 50 : 15)) {
    context.remark = "longer than the lease";
    sleep_for(kLeaseDuration);
  }
  sleep_for(context.random.PickMilliseconds(200, 1000));
  return network.SetPartitioned(context.node_index, kPeer, false);
}

Status RestartEtcd(FaultContext& context) {
  context.cluster.etcd().Kill();
  sleep_for(context.random.PickMilliseconds(0, 600));
  context.cluster.etcd().Restart();
  return OkStatus();
}

// Sets one member of the faults of every proxy to `value` for a while.
template <typename Value>
Status InjectS3Fault(FaultContext& context, Value S3Proxy::Faults::* member, Value value) {
  const auto set_member = [&](Value new_value) {
    for (int index = 0; index < kNodeCount; ++index) {
      context.cluster.proxy(index).UpdateFaults(
          [&](S3Proxy::Faults& faults) { faults.*member = new_value; });
    }
  };
  set_member(value);
  sleep_for(context.random.PickMilliseconds(300, 900));
  set_member({});
  return OkStatus();
}

Status InjectS3Errors(FaultContext& context) {
  return InjectS3Fault(context, &S3Proxy::Faults::error_percent,
                       context.random.PickInteger(30, 100));
}

Status DropS3Replies(FaultContext& context) {
  return InjectS3Fault(context, &S3Proxy::Faults::lost_reply_percent,
                       context.random.PickInteger(30, 100));
}

Status DelayS3Requests(FaultContext& context) {
  // The long delays can exceed the grace period of garbage collection.
  const milliseconds jitter(context.random.PickBoolean(30) ? 5000 : 300);
  return InjectS3Fault(context, &S3Proxy::Faults::jitter, jitter);
}

}  // namespace

std::vector<FaultKind> GetFaultKinds(const Network& network) {
  std::vector<FaultKind> kinds = {
      {"SIGKILL", RestartNode<SIGKILL>},
      {"SIGKILL and wiped disk", RestartNode<SIGKILL, /*kWipesDisk=*/true>},
      {"SIGTERM", RestartNode<SIGTERM>},
      {.name = "frozen leader", .inject = FreezeLeader, .weight = 2, .requires_leader = true},
      {"etcd restart", RestartEtcd},
      {"S3 errors", InjectS3Errors},
      {"S3 lost replies", DropS3Replies},
      {"S3 delays", DelayS3Requests}};
  if (network.is_isolated()) {
    kinds.insert(kinds.end(), {{"partition from nodes", PartitionNode<Peer::kOtherNodes>},
                               {"partition from etcd", PartitionNode<Peer::kEtcd>},
                               {"partition from S3", PartitionNode<Peer::kS3>}});
  }
  return kinds;
}

}  // namespace nearwell::history
