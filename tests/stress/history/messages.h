// Converts between the operations of the history workload and the messages of the API.
#pragma once

#include <span>
#include <string>

#include "base/status.h"
#include "nearwell/v1/nearwell.pb.h"
#include "tests/stress/history/operation.h"

namespace nearwell::history {

struct CollectionSettings {
  std::string name;
  // Selects an `l2` field and a `bm25` field, instead of one unnamed `l2` field.
  bool has_text = false;
  uint32_t shard_count = 0;
  uint32_t replica_count = 0;
};

v1::CreateCollectionRequest EncodeCreate(const CollectionSettings& collection);
v1::UpsertRequest EncodeUpsert(const CollectionSettings& collection, const Request& request);
v1::UpdateRequest EncodeUpdate(const CollectionSettings& collection, const Request& request);
v1::DeleteRequest EncodeDelete(const CollectionSettings& collection, const Request& request);
v1::GetRequest EncodeGet(const CollectionSettings& collection, const Request& request);
v1::ExportRequest EncodeExport(const CollectionSettings& collection, const Request& request);
v1::CountRequest EncodeCount(const CollectionSettings& collection, const Request& request);
v1::SearchRequest EncodeSearch(const CollectionSettings& collection, const Request& request);

// These return DATA_LOSS for a reply that is wrong in any state, such as an item that no write
// could have stored.
StatusOr<Result> DecodeItems(const CollectionSettings& collection, std::span<const v1::Item> items);
StatusOr<Result> DecodeHits(const v1::SearchResponse& response);
StatusOr<Snapshot> DecodeSnapshot(const CollectionSettings& collection,
                                  std::span<const v1::Item> items);

}  // namespace nearwell::history
