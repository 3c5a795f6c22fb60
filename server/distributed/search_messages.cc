#include "server/distributed/search_messages.h"

#include <ranges>

#include "core/query/hit_arranger.h"
#include "server/convert.h"

namespace nearwell::distributed {
namespace {

constexpr int kCountsPerPageKind = 3;

void EncodeStats(const Stats& stats, wire::Work& message) {
  message.set_examined(stats.examined);
  message.set_distances(stats.distances);
  message.set_nodes(stats.nodes);
  message.set_blocks(stats.blocks);
  for (size_t kind = 0; kind < kPageKinds; ++kind) {
    const auto [pages, seeks, disk_pages] = stats.io.Get(static_cast<PageKind>(kind));
    for (const uint32_t count : {pages, seeks, disk_pages}) message.add_page_counts(count);
  }
}

void MergeStats(const wire::Work& message, Stats& stats) {
  stats.Merge({message.examined(), message.distances(), message.nodes(), message.blocks(), {}});
  const auto& counts = message.page_counts();
  for (int kind = 0, i = 0;
       std::cmp_less(kind, kPageKinds) && i + kCountsPerPageKind <= counts.size();
       ++kind, i += kCountsPerPageKind)
    stats.io.Add(static_cast<PageKind>(kind), {counts[i], counts[i + 1], counts[i + 2]});
}

StatusOr<ResolvedQuery> DecodeQuery(const wire::ShardSearch::Query& query, const Schema& schema,
                                    const std::shared_ptr<const Snapshot>& snapshot) {
  const auto is_unknown = [&](const auto& part) { return part.field() >= schema.fields.size(); };
  if (is_unknown(query) || std::ranges::any_of(query.clauses(), is_unknown))
    return InvalidArgument("a query has an unknown field");
  if (query.clauses().empty())
    return ResolvedQuery::FromObject(ObjectBytes::Borrow(query.object()), query.field(), schema,
                                     snapshot);
  std::vector<Clause> clauses;
  for (const wire::ShardSearch::Clause& message : query.clauses()) {
    Clause& clause = clauses.emplace_back(Clause::Create(schema, message.field()));
    clause.object = ObjectBytes::Borrow(message.object());
    clause.weight = message.weight();
    clause.missing_distance = message.missing_distance();
  }
  return ResolvedQuery::FromClauses(std::move(clauses), schema, snapshot);
}

}  // namespace

void EncodeSearch(std::span<const ResolvedQuery> queries, const SearchOptions& options,
                  wire::ShardSearch& message) {
  for (const ResolvedQuery& query : queries) {
    wire::ShardSearch::Query& out = *message.add_queries();
    out.set_field(query.field);
    out.mutable_object()->assign(query.object.view());
    for (const Clause& clause : query.clauses) {
      wire::ShardSearch::Clause& out_clause = *out.add_clauses();
      out_clause.set_field(clause.field);
      out_clause.mutable_object()->assign(clause.object.view());
      out_clause.set_weight(clause.weight);
      out_clause.set_missing_distance(clause.missing_distance);
    }
  }
  message.set_k(options.params.k);
  message.set_radius(options.params.radius);
  message.set_quota(options.params.quota);
  message.set_ranking(std::to_underlying(options.params.ranking));
  message.set_target_recall(options.params.target_recall);
  message.set_filter(options.filter);
  message.set_group_by(options.group_by);
  message.set_group_size(options.group_size);
  message.set_tie_break(options.tie_break);
  message.set_includes_unrelated(options.includes_unrelated);
  message.set_fusion(std::to_underlying(options.fusion));
  message.set_fusion_depth(options.fusion_depth);
  message.mutable_weights()->Assign(options.weights.begin(), options.weights.end());
}

StatusOr<std::vector<ResolvedQuery>> DecodeQueries(const wire::ShardSearch& message,
                                                   const CollectionReader& collection) {
  if (message.queries().empty()) return InvalidArgument("the search has no query");
  const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
  std::vector<ResolvedQuery> queries;
  for (const wire::ShardSearch::Query& query : message.queries()) {
    ASSIGN_OR_RETURN(queries.emplace_back(), DecodeQuery(query, collection.schema(), snapshot));
  }
  return queries;
}

StatusOr<SearchOptions> DecodeOptions(const wire::ShardSearch& message,
                                      const ResolvedQuery& query) {
  SearchOptions options{.params = {.k = message.k(),
                                   .radius = message.radius(),
                                   .quota = message.quota(),
                                   .ranking = static_cast<Ranking>(message.ranking()),
                                   .target_recall = message.target_recall()},
                        .filter = message.filter(),
                        .group_by = message.group_by(),
                        .group_size = message.group_size(),
                        .tie_break = message.tie_break(),
                        .includes_unrelated = message.includes_unrelated(),
                        .fusion = static_cast<Fusion>(message.fusion()),
                        .fusion_depth = message.fusion_depth()};
  if (!message.weights().empty()) {
    ASSIGN_OR_RETURN(options.reweighted_space, ReweightSpace(query, ToSpan(message.weights())));
  }
  return options;
}

void EncodeWork(const Answer& answer, wire::ShardAnswer& message) {
  EncodeStats(answer.stats, *message.mutable_work());
  for (const ClauseWork& work : answer.clause_work) {
    wire::Work& out = *message.add_clause_work();
    EncodeStats(work.stats, out);
    out.set_field(work.field);
    out.set_search_count(work.search_count);
    out.set_micros(work.micros);
  }
  if (answer.certain_radius) message.set_certain_radius(*answer.certain_radius);
}

void MergeWork(const wire::ShardAnswer& message, Answer& answer) {
  MergeStats(message.work(), answer.stats);
  answer.clause_work.resize(
      std::max<size_t>(answer.clause_work.size(), message.clause_work_size()));
  for (auto [added, work] : std::views::zip(message.clause_work(), answer.clause_work)) {
    work.field = added.field();
    work.search_count += added.search_count();
    work.micros += added.micros();
    MergeStats(added, work.stats);
  }
  if (message.has_certain_radius())
    answer.certain_radius =
        std::min(answer.certain_radius.value_or(kInfinity), message.certain_radius());
}

void EncodeItem(const ItemView& item, wire::StoredItem& message) {
  message.mutable_id()->assign(item.id);
  if (!item.object.empty()) message.mutable_object()->assign(item.object);
  if (!item.attributes.empty()) message.mutable_attributes()->assign(item.attributes);
}

Status CheckSearchNames(const Snapshot& snapshot, const SearchOptions& options,
                        std::span<const std::string> selected_names, Warnings& warnings,
                        const TaskContext& context) {
  const auto create_resolver = [&](Warnings& out) {
    return AttributeResolver(snapshot, out, context);
  };
  Warnings select_warnings;
  AttributeResolver select_resolver = create_resolver(select_warnings);
  RETURN_IF_ERROR(Projection::Resolve(selected_names, select_resolver).status());
  AttributeResolver arranger_resolver = create_resolver(warnings);
  RETURN_IF_ERROR(HitArranger::Create(options, options.params, arranger_resolver).status());
  if (!options.filter.empty()) {
    ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(options.filter));
    RETURN_IF_ERROR(create_resolver(warnings).ResolveFilter(filter).status());
  }
  warnings.append_range(select_warnings);
  return OkStatus();
}

}  // namespace nearwell::distributed
