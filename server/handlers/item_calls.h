// Handlers of the calls that write, read and count the items of one collection.
#pragma once

#include "core/query/searcher.h"
#include "nearwell/v1/nearwell.pb.h"
#include "server/call.h"

namespace nearwell {

// The memory reserved for one message of a stream, in both parsed and serialized form.
inline constexpr size_t kStreamBytes = size_t{2} << 20;

Status HandleUpsert(Call& call, const v1::UpsertRequest& request, CollectionWriter& collection,
                    v1::UpsertResponse& reply);
Status HandleUpdate(Call& call, const v1::UpdateRequest& request, CollectionWriter& collection,
                    v1::UpdateResponse& reply);
Status HandleDelete(Call& call, const v1::DeleteRequest& request, CollectionWriter& collection,
                    v1::DeleteResponse& reply);

Status HandleGet(Call& call, const v1::GetRequest& request, const CollectionReader& collection);
Status HandleExport(Call& call, const v1::ExportRequest& request, const CollectionView& collection);
Status HandleList(Call& call, const v1::ListRequest& request, const CollectionView& collection,
                  v1::ListResponse& reply);

Status HandleCount(Call& call, const v1::CountRequest& request, CollectionView& collection,
                   Searcher& searcher, v1::CountResponse& reply);

}  // namespace nearwell
