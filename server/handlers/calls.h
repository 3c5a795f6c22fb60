#pragma once

// Handlers of the Join, Cluster and Stem calls.

#include "nearwell/v1/nearwell.pb.h"
#include "server/backend.h"
#include "server/reply_stream.h"

namespace nearwell {

Status HandleJoin(Call& call, const v1::JoinRequest& request, CollectionView& collection,
                  Backend& backend, const TaskContext& task,
                  ReplyStream<v1::JoinResponse>& replies);
Status HandleCluster(const v1::ClusterRequest& request, CollectionView& collection,
                     const TaskContext& task, ReplyStream<v1::ClusterResponse>& replies);
Status HandleStem(const v1::StemRequest& request, CollectionView& collection,
                  const TaskContext& task, ReplyStream<v1::StemResponse>& replies);

}  // namespace nearwell
