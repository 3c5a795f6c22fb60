#include "server/distributed/scatter.h"

#include <deque>

#include "base/rpc/decode_status.h"
#include "server/convert.h"
#include "server/distributed/errors.h"

namespace nearwell::distributed {
namespace {

// Concurrent calls to other nodes. The destructor cancels those that have not finished.
class RemoteReads {
 public:
  struct Read {
    std::string node;
    PeerClient::Connection connection;
    std::unique_ptr<grpc::ClientAsyncResponseReader<wire::ReadShardsResponse>> reader{};
    wire::ReadShardsResponse response{};
    grpc::Status status{};
  };

  ~RemoteReads() {
    if (pending_count_ > 0) {
      for (const Read& read : reads_) read.connection.context->TryCancel();
    }
    while (WaitForNext() != nullptr) continue;
  }

  void Start(const std::string& node, PeerClient::Connection connection,
             const wire::ReadShardsRequest& request) {
    Read& read = reads_.emplace_back(node, std::move(connection));
    read.reader =
        read.connection.peer->stub.AsyncReadShards(read.connection.context.get(), request, &queue_);
    read.reader->Finish(&read.response, &read.status, &read);
    ++pending_count_;
  }

  // Returns a read that has finished, or null once all have been returned.
  Read* WaitForNext() {
    void* tag = nullptr;
    if (bool ok = false; pending_count_ > 0 && queue_.Next(&tag, &ok)) --pending_count_;
    return static_cast<Read*>(tag);
  }

 private:
  grpc::CompletionQueue queue_;
  std::deque<Read> reads_;
  size_t pending_count_ = 0;
};

bool IsBusy(const Status& status) { return GetErrorDetails(status).reason == reason::kServerBusy; }

bool CanRetryElsewhere(const Status& status) {
  return !IsConflict(status) &&
         (IsBusy(status) || IsNodeFailure(status) || absl::IsCancelled(status) ||
          absl::IsUnauthenticated(status) || absl::IsUnimplemented(status));
}

}  // namespace

Scatter::Plan Scatter::CreatePlan(const Head& head, const ShardList& shards,
                                  const std::set<std::string>& failed_nodes) {
  const std::shared_ptr<const CollectionRecord> record = cluster_.GetRecord(head.id());
  const std::shared_ptr<const Placement> placement = cluster_.GetPlacement(head.record);
  const std::shared_ptr<const ClusterView::Members> members = cluster_.GetMembers();
  const uint32_t rotation = rotation_++;
  Plan plan;
  for (const uint32_t shard : shards) {
    const std::vector<std::string>& owners = (*placement)[shard];
    std::vector<const std::string*> candidates;
    const auto add_candidate = [&](const std::string& node) {
      if (!failed_nodes.contains(node) && members->contains(node)) candidates.push_back(&node);
    };
    // The replicas take turns at being first, which decides a tie.
    for (size_t i = 0; i < owners.size(); ++i)
      add_candidate(owners[(i + rotation) % owners.size()]);
    const auto is_warm = [&](const std::string* node) { return record->IsWarm(*node, shard); };
    if (std::ranges::none_of(candidates, is_warm)) {
      for (const auto& [node, warm_shards] : record->warm_shards) {
        if (warm_shards.contains(shard)) add_candidate(node);
      }
    }
    const auto get_cost = [&](const std::string* node) {
      const auto planned = plan.find(*node);
      return std::pair(!is_warm(node), planned == plan.end() ? 0 : planned->second.size());
    };
    plan[candidates.empty() ? membership_.address() : *std::ranges::min(candidates, {}, get_cost)]
        .push_back(shard);
  }
  return plan;
}

StatusOr<Scatter::Responses> Scatter::Read(Call& call, const Head& head, ShardList shards,
                                           wire::ReadShardsRequest& request,
                                           MemoryReservation& reservation) {
  *request.mutable_head() = head.record;
  request.set_collection(head.name);
  Responses responses;
  std::set<std::string> failed_nodes;
  // This is returned when only this node is left: its own failure, or that another is busy, since
  // downloading a shard would only add to an overload.
  Status final_status;
  const auto collect = [&](const std::string& node, const ShardList& part, Status status,
                           wire::ReadShardsResponse& response) {
    if (status.ok())
      return reservation.GrowTo(reservation.bytes() +
                                kMessageMemoryFactor *
                                    responses.emplace_back(std::move(response)).ByteSizeLong());
    if (!CanRetryElsewhere(status)) return status;
    if (IsBusy(status) || node == membership_.address()) final_status = status;

    failed_nodes.insert(node);
    shards.append_range(part);
    return call.CheckCancelled();
  };
  for (; !shards.empty(); std::ranges::sort(shards)) {
    Plan plan = CreatePlan(head, std::exchange(shards, {}), failed_nodes);
    const auto local_part = plan.extract(membership_.address());
    const auto is_cold = [&](uint32_t shard) {
      return !cluster_.GetRecord(head.id())->IsWarm(membership_.address(), shard);
    };
    if (!final_status.ok() && local_part &&
        (failed_nodes.contains(local_part.key()) ||
         std::ranges::any_of(local_part.mapped(), is_cold)))
      return final_status;

    RemoteReads reads;
    for (const auto& [node, part] : plan) {
      request.mutable_shards()->Assign(part.begin(), part.end());
      reads.Start(node, peers_.Connect(node, &call), request);
    }
    if (local_part) {
      request.mutable_shards()->Assign(local_part.mapped().begin(), local_part.mapped().end());
      wire::ReadShardsResponse response;
      RETURN_IF_ERROR(collect(local_part.key(), local_part.mapped(),
                              local_reader_.Read(call, request, response), response));
    }
    while (RemoteReads::Read* const read = reads.WaitForNext())
      RETURN_IF_ERROR(
          collect(read->node, plan[read->node], FromGrpc(read->status), read->response));
  }
  return responses;
}

}  // namespace nearwell::distributed
