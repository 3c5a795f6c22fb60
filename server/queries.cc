#include "server/queries.h"

#include <algorithm>

#include "base/limits.h"

namespace nearwell {
namespace {

StatusOr<Clause> ToClause(const v1::Clause& message, const Schema& schema, bool has_object) {
  // Within these limits, no sum or quotient of weights and distances overflows.
  constexpr double kMinWeight = 1e-12;
  constexpr double kMaxWeight = 1e12;
  constexpr double kMaxDistance = 1e100;
  ASSIGN_OR_RETURN(const uint32_t field,
                   ChooseField(schema, message.field(), GetPresentKinds(message)));
  Clause clause = Clause::Create(schema, field);
  const MetricType& metric = *schema.fields[clause.field].metric;
  if (has_object) {
    ASSIGN_OR_RETURN(clause.object, ExtractObject(message, metric));
  } else if (HasObject(message)) {
    return InvalidArgument("the clause has an object, but a stored item supplies it");
  }
  clause.weight = message.has_weight() ? message.weight() : 1;
  if (const bool is_in_range = clause.weight >= kMinWeight && clause.weight <= kMaxWeight;
      !is_in_range && clause.weight != 0) {
    return WithField("weight", InvalidArgument("weight is {}; expected 0, or {:g} to {:g}",
                                               clause.weight, kMinWeight, kMaxWeight));
  }
  if (message.has_missing_distance()) clause.missing_distance = message.missing_distance();
  const double min_distance = clause.can_be_negative ? -kMaxDistance : 0;
  if (const double distance = clause.missing_distance;
      distance == kInfinity || (distance >= min_distance && distance <= kMaxDistance))
    return clause;
  return WithField("missing_distance",
                   InvalidArgument("missing_distance is {}; expected {:g} to {:g}, or infinity",
                                   clause.missing_distance, min_distance, kMaxDistance));
}

}  // namespace

StatusOr<uint32_t> ChooseField(const Schema& schema, const std::string& name,
                               PresentKinds present_kinds) {
  const auto takes_object = [&](const FieldSchema& field) {
    return present_kinds[std::to_underlying(field.metric->kind)];
  };
  if (name.empty() && std::ranges::count_if(schema.fields, takes_object) == 1) {
    return static_cast<uint32_t>(std::ranges::find_if(schema.fields, takes_object) -
                                 schema.fields.begin());
  }
  return schema.FindField(name);
}

StatusOr<std::vector<Clause>> ToClauses(
    const google::protobuf::RepeatedPtrField<v1::Clause>& clauses, const Schema& schema,
    bool has_objects) {
  if (std::cmp_greater(clauses.size(), limits::kClauses)) {
    return WithField("clauses", InvalidArgument("there are {} clauses; the limit is {}",
                                                clauses.size(), limits::kClauses));
  }
  std::vector<Clause> results;
  for (const v1::Clause& message : clauses) {
    StatusOr<Clause> clause = ToClause(message, schema, has_objects);
    if (!clause.ok()) return WithElement("clauses", results.size(), clause.status());
    results.push_back(*std::move(clause));
  }
  if (std::ranges::any_of(results, [](const Clause& clause) { return clause.weight > 0; }))
    return results;
  return WithField("clauses", InvalidArgument("every clause has the weight 0"));
}

}  // namespace nearwell
