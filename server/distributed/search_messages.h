// Converts searches and their work to and from the messages between nodes.
#pragma once

#include "server/backend.h"
#include "server/distributed/peer_client.h"

namespace nearwell::distributed {

void EncodeSearch(std::span<const ResolvedQuery> queries, const SearchOptions& options,
                  wire::ShardSearch& message);
// The results borrow from `message`.
StatusOr<std::vector<ResolvedQuery>> DecodeQueries(const wire::ShardSearch& message,
                                                   const CollectionReader& collection);
StatusOr<SearchOptions> DecodeOptions(const wire::ShardSearch& message, const ResolvedQuery& query);

// These cover all of an answer but its hits. The second adds to what other shards have reported.
void EncodeWork(const Answer& answer, wire::ShardAnswer& message);
void MergeWork(const wire::ShardAnswer& message, Answer& answer);

void EncodeItem(const ItemView& item, wire::StoredItem& message);
inline ItemView DecodeItem(const wire::StoredItem& message) {
  return {message.id(), message.object(), message.attributes()};
}

// Checks the attribute names and the literals of a search, as one process does while it searches.
Status CheckSearchNames(const Snapshot& snapshot, const SearchOptions& options,
                        std::span<const std::string> selected_names, Warnings& warnings,
                        const TaskContext& context);

}  // namespace nearwell::distributed
