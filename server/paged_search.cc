#include "server/paged_search.h"

#include <absl/hash/hash.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "server/convert.h"
#include "server/queries.h"
#include "server/search_reply.h"

namespace nearwell {
namespace {

size_t HashRequest(v1::SearchRequest request, CollectionId collection) {
  request.clear_page_size();
  request.clear_page_token();
  return absl::HashOf(request.SerializeAsString(), collection);
}

StatusOr<std::shared_ptr<const SearchResults>> RunSearch(Call& call,
                                                         const v1::SearchRequest& request,
                                                         SearchTarget& target,
                                                         const ReplyFormat& format,
                                                         MemoryReservation& reservation) {
  CollectionReader& collection = target.collection();
  const StatusOr<ResolvedQuery> query = ResolveQuery(request, collection, collection.snapshot());
  if (!query.ok()) return AddContext("query", query.status());
  ASSIGN_OR_RETURN(const SearchOptions options,
                   ToSearchOptions(request, *query, collection.schema()));
  ASSIGN_OR_RETURN(
      SearchResults results,
      target.Search(*query, options, format, [&] { return call.CheckCancelled(); }, reservation));
  return std::make_shared<const SearchResults>(std::move(results));
}

}  // namespace

// A page token is a cursor key and a hit offset, so page requests are idempotent.
Status HandleSearch(Call& call, const v1::SearchRequest& request, SearchTarget& target,
                    CursorCache& cursor_cache, v1::SearchResponse& reply) {
  const CollectionReader& collection = target.collection();
  ASSIGN_OR_RETURN(const ReplyFormat format, ReplyFormat::Create(request, collection));
  MemoryReservation reservation(call);
  std::shared_ptr<const SearchResults> results;
  std::string key;
  size_t first_hit = 0;
  if (request.page_token().empty()) {
    ASSIGN_OR_RETURN(results, RunSearch(call, request, target, format, reservation));
  } else {
    std::string position;
    std::tie(key, position) =
        std::pair<std::string, std::string>(absl::StrSplit(request.page_token(), '.'));
    ASSIGN_OR_RETURN(results, cursor_cache.Find(key, HashRequest(request, collection.id())));
    if (!absl::SimpleAtoi(position.substr(0, position.find('@')), &first_hit) ||
        first_hit >= results->answers.front().hits.size()) {
      return InvalidArgument("page_token has been altered");
    }
  }

  const Answer& answer = results->answers.front();
  size_t remaining_bytes = limits::kReplyPayloadBytes;
  ASSIGN_OR_RETURN(const size_t next_hit,
                   FillReply(*results, answer, format, first_hit,
                             request.page_size() > 0 ? request.page_size() : SIZE_MAX,
                             remaining_bytes, reservation, reply));
  if (next_hit == answer.hits.size()) {
    if (!key.empty()) cursor_cache.MarkFinished(key);
    return OkStatus();
  }
  if (key.empty()) {
    ASSIGN_OR_RETURN(key, cursor_cache.Open(HashRequest(request, collection.id()), results));
  }
  reply.set_next_page_token(fmt::format("{}.{}", key, next_hit));
  return OkStatus();
}

}  // namespace nearwell
