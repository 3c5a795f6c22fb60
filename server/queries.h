// Resolves the query of a request. The request must outlive the result, which for a query by id may
// have a later snapshot than the one given.
#pragma once

#include <memory>
#include <string>

#include "server/objects.h"

namespace nearwell {

// Returns the field `name`. Without a name, that is the only field that takes `present_kinds`.
StatusOr<uint32_t> ChooseField(const Schema& schema, const std::string& name,
                               PresentKinds present_kinds);

// The clauses have their objects if and only if `has_objects` is set.
StatusOr<std::vector<Clause>> ToClauses(
    const google::protobuf::RepeatedPtrField<v1::Clause>& clauses, const Schema& schema,
    bool has_objects);

// Resolves the object or the id of `message` in `field`.
template <typename Message>
StatusOr<ResolvedQuery> ResolveFieldQuery(const Message& message, uint32_t field,
                                          CollectionReader& collection,
                                          std::shared_ptr<const Snapshot> snapshot) {
  if (message.has_id()) {
    if (HasObject(message))
      return InvalidArgument("both an id and an object are set; expected one of them");
    return ResolvedQuery::FromId(message.id(), field, collection);
  }
  const Schema& schema = collection.schema();
  ASSIGN_OR_RETURN(ObjectBytes object, ExtractObject(message, *schema.fields[field].metric));
  return ResolvedQuery::FromObject(std::move(object), field, schema, std::move(snapshot));
}

// `message` is a SearchRequest, a CountRequest or a Query.
template <typename Message>
StatusOr<ResolvedQuery> ResolveQuery(const Message& message, CollectionReader& collection,
                                     std::shared_ptr<const Snapshot> snapshot) {
  const Schema& schema = collection.schema();
  if constexpr (requires { message.clauses(); }) {
    if (!message.clauses().empty()) {
      if (HasObject(message) || !message.field().empty())
        return InvalidArgument("with clauses, each object and field belongs to its clause");
      ASSIGN_OR_RETURN(std::vector<Clause> clauses,
                       ToClauses(message.clauses(), schema, /*has_objects=*/!message.has_id()));
      return message.has_id()
                 ? ResolvedQuery::FromId(message.id(), std::move(clauses), collection)
                 : ResolvedQuery::FromClauses(std::move(clauses), schema, std::move(snapshot));
    }
  }
  if (message.has_id() && !HasObject(message) && message.field().empty() &&
      schema.fields.size() > 1)
    return ResolvedQuery::FromId(message.id(), std::vector<Clause>(), collection);
  ASSIGN_OR_RETURN(const uint32_t field,
                   ChooseField(schema, message.field(), GetPresentKinds(message)));
  return ResolveFieldQuery(message, field, collection, std::move(snapshot));
}

}  // namespace nearwell
