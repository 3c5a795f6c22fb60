#include "server/search_reply.h"

#include "server/convert.h"

namespace nearwell {
namespace {

template <typename Message>
void SetPageCounts(PageCounts counts, Message& message) {
  message.set_pages(counts.pages);
  message.set_seeks(counts.seeks);
  message.set_disk_pages(counts.disk_pages);
}

void SetStats(const Stats& stats, double micros, v1::Stats& out) {
  out.set_examined(stats.examined);
  out.set_distances(stats.distances);
  SetPageCounts(stats.io.Total(), out);
  out.set_micros(micros);
}

void SetExplanation(const SearchResults& results, const Schema& schema, const Answer& answer,
                    v1::Explanation& out) {
  const SearchExtent extent = results.GetExtent();
  const Stats& stats = answer.stats;
  size_t blocks = answer.clause_work.empty() ? extent.block_counts[results.snapshot->field] : 0;
  for (const ClauseWork& work : answer.clause_work) {
    blocks += extent.block_counts[work.field];
    v1::Explanation::ClauseWork& clause = *out.add_clauses();
    clause.set_field(schema.fields[work.field].config.name);
    clause.set_searches(work.search_count);
    SetStats(work.stats, work.micros, *clause.mutable_stats());
  }
  out.set_items(extent.item_count);
  out.set_segments(static_cast<uint32_t>(extent.segment_count));
  out.set_nodes_visited(stats.nodes);
  out.set_blocks_visited(stats.blocks);
  out.set_blocks_pruned(static_cast<uint32_t>(blocks - std::min<size_t>(blocks, stats.blocks)));
  SetPageCounts(stats.io.Get(PageKind::kIndex), *out.mutable_index());
  SetPageCounts(stats.io.Get(PageKind::kSketch), *out.mutable_sketches());
  SetPageCounts(stats.io.Get(PageKind::kDetail), *out.mutable_details());
  SetPageCounts(stats.io.Get(PageKind::kItem), *out.mutable_originals());
}

void AddClauseDistances(const Schema& schema, const Answer& answer, size_t hit_index,
                        v1::Hit& out) {
  for (size_t i = hit_index * answer.clause_work.size();
       const ClauseWork& work : answer.clause_work) {
    v1::Hit::ClauseDistance& clause = *out.add_clauses();
    clause.set_field(schema.fields[work.field].config.name);
    if (const double distance = answer.clause_distances[i++]; distance < kInfinity)
      clause.set_distance(distance);
  }
}

}  // namespace

StatusOr<size_t> FillReply(const SearchResults& results, const Answer& answer,
                           const ReplyFormat& format, size_t first_hit, size_t max_hits,
                           size_t& remaining_bytes, MemoryReservation& reservation,
                           v1::SearchResponse& reply) {
  constexpr size_t kReservationStep = size_t{64} << 10;
  // This covers a distance, and the tag and length of an id.
  constexpr size_t kColumnOverheadBytes = 16;
  const Schema& schema = *format.schema;
  size_t clause_bytes = 0;
  for (const ClauseWork& work : answer.clause_work)
    clause_bytes += kColumnOverheadBytes + schema.fields[work.field].config.name.size();
  // This covers the explanation of the clauses.
  remaining_bytes -= std::min(remaining_bytes, 5 * clause_bytes);
  size_t unreserved_bytes = 0;
  Status reservation_status;
  for (const Warnings* const warnings : {&results.warnings, &format.warnings}) {
    if (first_hit > 0) break;
    AddWarnings(*warnings, reply);
    for (const std::string& warning : *warnings)
      remaining_bytes -= std::min(remaining_bytes, warning.size() + kColumnOverheadBytes);
  }
  std::string scratch;
  const auto add_hit = [&](const Hit& hit, const ItemView& stored_item) {
    const ItemView item = format.projection.Apply(stored_item, scratch);
    const bool has_message = !format.columnar || format.fields != kNoFields || clause_bytes > 0 ||
                             !item.attributes.empty();
    const size_t wire_bytes = (has_message ? EstimateWireBytes(item, schema) + clause_bytes : 0) +
                              (format.columnar ? item.id.size() + kColumnOverheadBytes : 0);
    if (wire_bytes > remaining_bytes) return false;
    remaining_bytes -= wire_bytes;
    unreserved_bytes += kMessageMemoryFactor * wire_bytes;
    if (unreserved_bytes >= kReservationStep) {
      reservation_status =
          reservation.GrowTo(reservation.bytes() + std::exchange(unreserved_bytes, 0));
      if (!reservation_status.ok()) return false;
    }
    if (format.columnar) {
      reply.mutable_columns()->add_ids(item.id.data(), item.id.size());
      reply.mutable_columns()->add_distances(hit.distance);
    }
    if (!has_message) return true;
    v1::Hit& out = *reply.add_hits();
    SetItem(item, schema, out, format.fields);
    AddClauseDistances(schema, answer, &hit - answer.hits.data(), out);
    out.set_distance(hit.distance);
    return true;
  };
  ASSIGN_OR_RETURN(const size_t next_hit,
                   results.FetchHits(answer, first_hit, max_hits, format.fields, add_hit));
  RETURN_IF_ERROR(reservation_status);

  reply.set_exact(!answer.certain_radius);
  if (answer.certain_radius) reply.set_certain_radius(*answer.certain_radius);
  SetStats(answer.stats, results.micros_per_query, *reply.mutable_stats());
  if (format.explain) SetExplanation(results, schema, answer, *reply.mutable_explanation());
  return next_hit;
}

}  // namespace nearwell
