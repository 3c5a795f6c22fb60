// Converts between the API's messages and the engine's types.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/status.h"
#include "core/collection/collection_view.h"
#include "core/query/resolved_query.h"
#include "core/query/search_options.h"
#include "nearwell/v1/nearwell.pb.h"
#include "server/objects.h"

namespace nearwell {

// The engine's names for metrics and indexes are the API's, in lower case.
v1::Index ToIndex(std::string_view name);
v1::Metric ToMetric(const std::string& name);

StatusOr<CollectionConfig> ToConfig(const v1::CreateCollectionRequest& request);

v1::CreateCollectionRequest ToRequest(const CollectionConfig& config);

// Serializes `attributes`, which is the request's `field`, with sorted keys. Equal attributes
// therefore have equal encodings.
StatusOr<std::string> EncodeAttributes(const google::protobuf::Struct& attributes,
                                       std::string_view field);

template <typename Reply>
void AddWarnings(const Warnings& warnings, Reply& reply) {
  reply.mutable_warnings()->Add(warnings.begin(), warnings.end());
}

// Holds ItemViews of the items of a request, which must outlive this object.
class ItemViews {
 public:
  Status Assign(const google::protobuf::RepeatedPtrField<v1::Item>& items, const Schema& schema);

  std::span<const ItemView> items() const { return items_; }

 private:
  StatusOr<ItemView> CreateView(const v1::Item& item, const Schema& schema);

  std::vector<ItemView> items_;
  std::deque<ObjectBytes> objects_;
  std::deque<std::string> attributes_;
};

StatusOr<std::vector<std::string_view>> ToIds(
    const google::protobuf::RepeatedPtrField<std::string>& ids);

// Validates `radius`, which is the request's `field`.
Status CheckRadius(double radius, std::string_view field, bool can_be_negative = false);

// What decides the meaning of a request's `radius` and `min_similarity`.
struct DistanceScale {
  const MetricType* metric = nullptr;  // Null for a fusion of several fields.
  bool can_be_negative = false;

  static DistanceScale Create(const FieldSchema& field) {
    return {field.metric, field.metric->traits.can_be_negative};
  }
  static DistanceScale Create(std::span<const Clause> clauses) {
    return {nullptr, std::ranges::any_of(clauses, &Clause::can_be_negative)};
  }
  static DistanceScale Create(const ResolvedQuery& query, const Schema& schema) {
    return query.clauses.empty() ? Create(schema.fields[query.field]) : Create(query.clauses);
  }

  StatusOr<double> ToRadius(double min_similarity) const;
};

template <typename Request>
bool HasRadius(const Request& request) {
  return request.has_radius() || request.has_min_similarity();
}

// Returns the radius that `request` gives in either form, or infinity.
template <typename Request>
StatusOr<double> ParseRadius(const Request& request, DistanceScale scale) {
  if (request.has_radius() && request.has_min_similarity()) {
    return WithField(
        "radius", InvalidArgument("radius and min_similarity are both set; expected one of them"));
  }
  if (request.has_min_similarity()) return scale.ToRadius(request.min_similarity());
  RETURN_IF_ERROR(CheckRadius(request.radius(), "radius", scale.can_be_negative));
  return request.has_radius() ? request.radius() : kInfinity;
}

// Returns options with the k and the radius of `request`. Absent fields and all other options keep
// their defaults.
template <typename Request>
StatusOr<SearchOptions> ParseKAndRadius(const Request& request, DistanceScale scale) {
  SearchOptions options{.params = {}, .includes_unrelated = HasRadius(request)};
  SearchParams& params = options.params;
  if (request.has_k()) params.k = request.k();
  ASSIGN_OR_RETURN(params.radius, ParseRadius(request, scale));
  if (params.k == 0) return WithField("k", InvalidArgument("k is 0; expected 1 or more, or unset"));
  return options;
}

// Returns the space in which `query` is searched under per-dimension `weights`.
StatusOr<std::shared_ptr<const Space>> ReweightSpace(const ResolvedQuery& query,
                                                     std::span<const double> weights);

// `request` is a SearchRequest or a SearchBatchRequest, here and below.
template <typename Request>
Status ParseSearchParams(const Request& request, SearchParams& params) {
  constexpr uint32_t kDefaultK = 10;
  if (!request.has_k() && !HasRadius(request)) params.k = kDefaultK;
  if (request.has_quota()) params.quota = request.quota();
  if (params.quota == 0)
    return WithField("quota", InvalidArgument("quota is 0; expected 1 or more, or unset"));
  if (request.has_target_recall()) {
    params.target_recall = request.target_recall();
    if (const bool is_in_range = params.target_recall > 0 && params.target_recall <= 1;
        !is_in_range) {
      return WithField("target_recall",
                       InvalidArgument("target_recall is {}; expected more than 0 and at most 1",
                                       params.target_recall));
    }
    if (request.has_quota())
      return WithField(
          "quota", InvalidArgument("quota and target_recall are both set; expected one of them"));
  }
  if (!v1::Ranking_IsValid(request.ranking())) {
    return InvalidArgument("ranking {} is unknown to this server",
                           static_cast<int>(request.ranking()));
  }
  static_assert(static_cast<int>(Ranking::kSummary) == v1::Ranking_MAX,
                "Ranking and v1::Ranking must have the same values");
  params.ranking = static_cast<Ranking>(request.ranking());
  return OkStatus();
}

template <typename Request>
Status ParseFusion(const Request& request, SearchOptions& options) {
  if (!v1::Fusion_IsValid(request.fusion()))
    return InvalidArgument("fusion {} is unknown to this server",
                           static_cast<int>(request.fusion()));
  if (request.fusion() == v1::RRF) options.fusion = Fusion::kReciprocalRank;
  if (!request.has_fusion_depth()) return OkStatus();
  options.fusion_depth = request.fusion_depth();
  if (options.fusion_depth > 0 && request.fusion() == v1::RRF) return OkStatus();
  return WithField(
      "fusion_depth",
      InvalidArgument("fusion_depth is {}; expected 1 or more, together with fusion RRF",
                      options.fusion_depth));
}

// The result holds for every query of the same field as `query`, or for every fused one.
template <typename Request>
StatusOr<SearchOptions> ToSearchOptions(const Request& request, const ResolvedQuery& query,
                                        const Schema& schema) {
  ASSIGN_OR_RETURN(SearchOptions options,
                   ParseKAndRadius(request, DistanceScale::Create(query, schema)));
  if (!request.weights().empty()) {
    const auto space = ReweightSpace(query, ToSpan(request.weights()));
    RETURN_IF_ERROR(WithField("weights", space.status()));
    options.reweighted_space = *space;
    options.weights.assign_range(request.weights());
  }
  RETURN_IF_ERROR(ParseSearchParams(request, options.params));
  RETURN_IF_ERROR(ParseFusion(request, options));
  const uint32_t group_size = request.has_group_size() ? request.group_size() : 1;
  options.filter = request.filter();
  options.group_by = request.group_by();
  options.group_size = group_size;
  options.tie_break = request.tie_break();
  if (request.has_group_size() && (group_size == 0 || options.group_by.empty())) {
    return WithField("group_size",
                     InvalidArgument("group_size is {}; expected 1 or more, together with group_by",
                                     group_size));
  }
  if (options.arranges_hits() && request.has_quota()) {
    return WithField("quota",
                     InvalidArgument("quota cannot be combined with group_by or tie_break, "
                                     "which need an exact search"));
  }
  return options;
}

}  // namespace nearwell
