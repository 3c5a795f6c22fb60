#pragma once

#include "core/query/searcher.h"
#include "server/distributed/peer_client.h"
#include "server/distributed/pinned_view.h"
#include "server/distributed/replica_set.h"

namespace nearwell::distributed {

// Answers this node's part of a read, whether another node or this one coordinates it. Thread-safe.
class ShardReader {
 public:
  ShardReader(ReplicaSet& replicas, Searcher& searcher)
      : replicas_(replicas), searcher_(searcher) {}

  // Returns a conflict if the node can no longer read at the position of the request's head. The
  // items of a response are limited in size; see IsTooLarge().
  Status Read(Call& call, const wire::ReadShardsRequest& request,
              wire::ReadShardsResponse& response);

 private:
  Status Search(Call& call, const wire::ReadShardsRequest& request, const PinnedView& view,
                wire::ReadShardsResponse& response);

  ReplicaSet& replicas_;
  Searcher& searcher_;
};

// Returns whether a read has failed for the size of its response. The coordinator then reads the
// shards itself, since it need not hold all items at once that way.
inline bool IsTooLarge(const Status& status) {
  return GetErrorDetails(status).reason == reason::kRequestTooLarge;
}

// Returns whether the order of the hits depends on other shards in more than their distances. Each
// shard then returns candidates, which the coordinator searches again.
inline bool NeedsSecondSearch(const ResolvedQuery& query, const SearchOptions& options) {
  return options.arranges_hits() ||
         (!query.clauses.empty() && options.fusion == Fusion::kReciprocalRank);
}

}  // namespace nearwell::distributed
