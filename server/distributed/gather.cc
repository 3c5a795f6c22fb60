#include "server/distributed/gather.h"

#include <ranges>

#include "core/collection/record_buffer.h"
#include "core/collection/tail.h"
#include "server/convert.h"
#include "server/distributed/search_messages.h"

namespace nearwell::distributed {

StatusOr<GatheredAnswers> GatherAnswers(Scatter::Responses responses, size_t query_count) {
  const auto owner = std::make_shared<const Scatter::Responses>(std::move(responses));
  auto gathered = std::make_shared<GatheredItems>(GatheredItems{{}, owner, 0, {}});
  GatheredAnswers answers;
  SearchResults& results = answers.results;
  for (const wire::ReadShardsResponse& response : *owner) {
    gathered->memory_bytes += kMessageMemoryFactor * response.ByteSizeLong();

    const wire::SearchSummary& summary = response.search_summary();
    query_count = std::min<size_t>(query_count, response.answers_size());
    // The parts run in parallel, so the slowest one is the time of the search.
    results.micros_per_query = std::max(results.micros_per_query, summary.micros_per_query());
    answers.has_warnings |= summary.has_warnings();
    SearchExtent& extent = gathered->extent;
    extent.item_count += summary.item_count();
    extent.segment_count += summary.segment_count();
    extent.block_counts.resize(summary.block_counts_size());
    std::ranges::transform(extent.block_counts, summary.block_counts(), extent.block_counts.begin(),
                           std::plus());
  }
  if (query_count == 0) return absl::InternalError("a shard answered no query");

  results.answers.resize(query_count);
  std::vector<std::vector<const wire::StoredItem*>> hits_by_query(query_count);
  for (const wire::ReadShardsResponse& response : *owner) {
    for (auto [part, answer, hits] :
         std::views::zip(response.answers(), results.answers, hits_by_query)) {
      MergeWork(part, answer);
      hits.insert(hits.end(), part.hits().pointer_begin(), part.hits().pointer_end());
    }
  }
  for (auto [hits, answer] : std::views::zip(hits_by_query, results.answers)) {
    std::ranges::sort(hits, {}, [](const wire::StoredItem* hit) {
      return std::pair(hit->distance(), std::string_view(hit->id()));
    });
    for (const wire::StoredItem* const hit : hits) {
      answer.hits.push_back({hit->distance(), {0, static_cast<uint32_t>(gathered->items.size())}});
      answer.clause_distances.append_range(hit->clause_distances());
      gathered->items.push_back(DecodeItem(*hit));
    }
  }
  results.gathered = std::move(gathered);
  return answers;
}

void KeepNearest(uint32_t k, Answer& answer) {
  if (answer.hits.size() < k) return;
  answer.hits.resize(k);
  answer.clause_distances.resize(k * answer.clause_work.size());
  if (answer.certain_radius > answer.hits.back().distance) answer.certain_radius.reset();
}

bool HasOverlappingGroups(const SearchResults& results, const std::string& group_by) {
  const AttributePath path = ParsePath(group_by, "group_by").value_or(AttributePath());
  std::string scratch;
  return !path.empty() && std::ranges::any_of(results.gathered->items, [&](const ItemView& item) {
    size_t group_count = 0;
    ForEachKey(item.attributes, path, scratch,
               [&](std::string_view key) { group_count += IsScalar(GetType(key)) ? 1 : 0; });
    return group_count > 1;
  });
}

Status SearchCandidates(const PinnedView& view, const GatheredItems& gathered, ResolvedQuery query,
                        SearchOptions options, Searcher& searcher, Call& call, Answer& answer) {
  if (answer.hits.empty()) return OkStatus();
  // A candidate's sequence is its index among the hits.
  RecordBuffer candidates;
  for (const Hit& hit : answer.hits)
    candidates.Add({candidates.records().size(), gathered.items[hit.item.slot]});
  CollectionVersion version{*view.snapshot(), nullptr};
  RETURN_IF_ERROR(AppendToTail(candidates.records(), {0, answer.hits.size()}, view.schema(),
                               view.resources().cache, version));
  query.snapshot = std::make_shared<const Snapshot>(std::move(version.snapshot));
  options.filter.clear();
  options.params.quota = kUnlimited;
  MemoryReservation reservation(call);
  ASSIGN_OR_RETURN(SearchResults results, searcher.SearchBatch(
                                              view, {&query, 1}, options,
                                              [&] { return call.CheckCancelled(); }, reservation));

  Answer& ordered = results.answers.front();
  for (Hit& hit : ordered.hits) {
    ASSIGN_OR_RETURN(const Sequence index,
                     results.snapshot->GetSegment(hit.item).ReadSequence(hit.item.slot));
    hit.item = answer.hits[index].item;
  }
  answer.hits = std::move(ordered.hits);
  answer.clause_distances = std::move(ordered.clause_distances);
  return OkStatus();
}

}  // namespace nearwell::distributed
