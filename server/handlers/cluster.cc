#include "base/limits.h"
#include "core/cluster/clustering.h"
#include "core/search/search_executor.h"
#include "server/convert.h"
#include "server/handlers/calls.h"
#include "server/handlers/items.h"
#include "server/queries.h"

namespace nearwell {
namespace {

StatusOr<ClusterSettings> ToSettings(const v1::ClusterRequest& request, SearchParams params) {
  ClusterSettings settings{.choose_radius = request.choose_radius()};
  if (request.has_k()) settings.k = params.k;
  if (HasRadius(request)) settings.radius = params.radius;
  if (request.has_min_size()) settings.min_size = request.min_size();
  if (request.k() > limits::kClusterNeighbours) {
    return InvalidArgument("k is {}; the limit is {}", request.k(), limits::kClusterNeighbours);
  }
  if (std::isinf(request.radius())) {
    return InvalidArgument("radius is inf; expected a finite number, or unset");
  }
  if (HasRadius(request) && request.choose_radius()) {
    return InvalidArgument("radius and choose_radius are mutually exclusive");
  }
  if (settings.min_size == 0) return InvalidArgument("min_size is 0; expected 1 or more");
  return settings;
}

void SetLevel(const Level& level, Graph graph, v1::Level& out) {
  if (graph.mutual()) {
    out.set_k(static_cast<uint32_t>(level.height));
  } else {
    out.set_radius(level.height);
  }
  out.set_clusters(level.clusters);
  out.set_outliers(level.outliers);
  out.set_largest(level.largest);
}

v1::ClusterSummary CreateSummary(const Clustering& clustering) {
  const auto& [graph, min_size, dimension] = clustering.parameters;
  v1::ClusterSummary summary;
  if (graph.mutual()) summary.set_k(graph.k);
  if (graph.radius < kInfinity) summary.set_radius(graph.radius);
  summary.set_min_size(min_size);
  if (dimension) summary.set_intrinsic_dimension(*dimension);
  summary.set_items(static_cast<uint32_t>(clustering.members.size()));
  const auto& [levels, split] = clustering.hierarchy;
  for (const Level& level : levels) SetLevel(level, graph, *summary.add_levels());
  if (split) SetLevel(*split, graph, *summary.mutable_split());
  return summary;
}

Status SendMembers(const Clustering& clustering, const ItemOrdinalMap& items,
                   const ComparedFields& fields, bool with_text,
                   ReplyStream<v1::ClusterResponse>& replies) {
  uint32_t cluster = 0;
  for (uint32_t sent_count = 0; const Node node : clustering.members) {
    if (sent_count++ == clustering.sizes[cluster]) {
      ++cluster;
      sent_count = 1;
    }
    ASSIGN_OR_RETURN(const ItemLabel label,
                     ItemLabel::Create(items.snapshot(), items.ToItemRef(node), fields, with_text));
    ASSIGN_OR_RETURN(v1::ClusterResponse* const reply,
                     replies.ReserveBytes(kRowOverheadBytes + label.bytes()));
    v1::Member& member = *reply->add_members();
    member.mutable_id()->assign(label.id.bytes());
    member.set_cluster(cluster);
    member.set_outlier(clustering.sizes[cluster] < clustering.parameters.min_size);
    if (label.text) member.set_text(*label.text);
    if (!label.field_texts.empty())
      member.mutable_texts()->insert(label.field_texts.begin(), label.field_texts.end());
  }
  return OkStatus();
}

Status CheckClusterable(const v1::ClusterRequest& request, const ComparedFields& fields) {
  for (const Clause& clause : fields.clauses()) {
    const MetricType& metric = *fields.GetSchema(clause).metric;
    if (metric.traits.can_find_duplicates() || clause.weight == 0) continue;
    return InvalidArgument("metric {} {}, so it cannot define clusters", metric.name,
                           metric.traits.is_symmetric ? "can be negative" : "is not symmetric");
  }
  if (!request.of().field().empty() || !request.of().clauses().empty())
    return InvalidArgument("of has a field or clauses; expected only an object or an id");
  if (HasObject(request.of()) && (!fields.is_single_field() || !request.same().empty()))
    return InvalidArgument("of has an object, which requires one field and no same; give an id");
  return OkStatus();
}

// Returns the query of `request.of()`. Without that, it has only a snapshot.
StatusOr<ResolvedQuery> ResolveSeed(const v1::ClusterRequest& request, const ComparedFields& fields,
                                    CollectionView& collection, const TaskContext& task) {
  ResolvedQuery seed;
  ASSIGN_OR_RETURN(seed.snapshot, collection.GetIndexedSnapshot(task));
  if (!request.has_of()) return seed;
  StatusOr<ResolvedQuery> resolved =
      fields.clauses().size() == 1
          ? ResolveFieldQuery(request.of(), fields.clauses().front().field, collection,
                              seed.snapshot)
          : ResolvedQuery::FromId(request.of().id(), std::vector(std::from_range, fields.clauses()),
                                  collection);
  if (!resolved.ok()) return AddContext("of", resolved.status());
  return resolved;
}

StatusOr<Clustering> FindComponents(const v1::ClusterRequest& request, const ResolvedQuery& seed,
                                    const ItemOrdinalMap& items, const ClusterSettings& settings,
                                    MemoryReservation& memory, const TaskContext& task) {
  if (!request.has_of()) return Clustering::Create(items, settings, memory, task);
  if (items.comparison() == nullptr)
    return Clustering::CreateForObject(seed.object.view(), seed.sequence, items, settings, memory,
                                       task);
  ASSIGN_OR_RETURN(const std::optional<ItemRef> item, items.snapshot().FindById(request.of().id()));
  if (!item) {
    return Error(StatusCode::kFailedPrecondition, "the item {} does not pass the filter",
                 Quote(request.of().id()));
  }
  ASSIGN_OR_RETURN(Clustering clustering, Clustering::Create(items, settings, memory, task));
  clustering.KeepComponentOf(items.ToNode(*item));
  return clustering;
}

}  // namespace

Status HandleCluster(const v1::ClusterRequest& request, CollectionView& collection,
                     const TaskContext& task, ReplyStream<v1::ClusterResponse>& replies) {
  ASSIGN_OR_RETURN(const ComparedFields fields, ComparedFields::Create(request, collection));
  RETURN_IF_ERROR(CheckClusterable(request, fields));
  ASSIGN_OR_RETURN(const SearchOptions options, ParseKAndRadius(request, fields.GetScale()));
  ASSIGN_OR_RETURN(const ResolvedQuery seed, ResolveSeed(request, fields, collection, task));
  Warnings warnings;
  ASSIGN_OR_RETURN(const ItemOrdinalMap items,
                   fields.SelectItems(seed.snapshot, request.filter(), "filter",
                                      request.has_of() ? SearchExecutor::kBatchQueries
                                                       : seed.snapshot->CountItems(),
                                      warnings, task));
  RETURN_IF_ERROR(replies.AddWarnings(warnings));
  ASSIGN_OR_RETURN(const ClusterSettings settings,
                   ToSettings(request, fields.GetParams(options, items)));
  MemoryReservation memory(collection.resources().task_memory);
  ASSIGN_OR_RETURN(const Clustering clustering,
                   FindComponents(request, seed, items, settings, memory, task));
  ASSIGN_OR_RETURN(v1::ClusterResponse* const reply, replies.ReserveBytes(kRowOverheadBytes));
  *reply->mutable_summary() = CreateSummary(clustering);
  if (request.summary_only()) return OkStatus();
  return SendMembers(clustering, items, fields, request.with_text(), replies);
}

}  // namespace nearwell
