#include "core/cluster/join.h"

#include "core/cluster/one_to_one.h"
#include "core/query/projection.h"
#include "server/column_order.h"
#include "server/convert.h"
#include "server/handlers/calls.h"
#include "server/handlers/items.h"

namespace nearwell {
namespace {

// One collection's part in a join.
struct JoinSide {
  const CollectionView& collection;
  ComparedFields fields;
  std::shared_ptr<const Snapshot> snapshot;
  Projection projection{};

  JoinedField Describe(const Clause& clause) const {
    const std::shared_ptr<const CollectionConfig> config = collection.config();
    return {config->name, config->ListFields()[clause.field], *fields.GetSchema(clause).metric,
            snapshot->dimensions[clause.field]};
  }
};

// Returns the compared fields of `collection` and of `other`. The request names those of
// `collection`, unless only `other` has named fields.
StatusOr<std::pair<ComparedFields, ComparedFields>> ResolveJoinedFields(
    const v1::JoinRequest& request, const CollectionView& collection, const CollectionView& other) {
  const bool is_reversed =
      !collection.schema().has_named_fields() && other.schema().has_named_fields();
  ASSIGN_OR_RETURN(const ComparedFields named,
                   ComparedFields::Create(request, is_reversed ? other : collection));
  ASSIGN_OR_RETURN(const ComparedFields mapped, named.MapTo(is_reversed ? collection : other));
  return is_reversed ? std::pair(mapped, named) : std::pair(named, mapped);
}

Status CheckSides(const JoinSide& a, const JoinSide& b, bool needs_symmetry) {
  for (const auto& [a_clause, b_clause] : std::views::zip(a.fields.clauses(), b.fields.clauses())) {
    const JoinedField field = a.Describe(a_clause);
    const JoinedField other_field = b.Describe(b_clause);
    RETURN_IF_ERROR(
        a.fields.GetSchema(a_clause).AddFieldContext(CheckJoinable(field, other_field)));
    RETURN_IF_ERROR(CheckColumnOrder(field, other_field));
    if (needs_symmetry && !field.metric.traits.is_symmetric) {
      return InvalidArgument(
          "metric {} is not symmetric, so a join within one collection requires k, and cannot be "
          "one to one",
          field.metric.name);
    }
  }
  return OkStatus();
}

// A name is unknown only if neither collection has it.
Status ResolveProjections(const v1::JoinRequest& request, JoinSide& a, JoinSide& b,
                          Warnings& warnings, const TaskContext& task) {
  std::array<Warnings, 2> side_warnings;
  for (const auto& [side, own_warnings] : std::views::zip(std::array{&a, &b}, side_warnings)) {
    AttributeResolver resolver(*side->snapshot, own_warnings, task);
    ASSIGN_OR_RETURN(side->projection, Projection::Resolve(request.select(), resolver));
  }
  for (const std::string& warning : side_warnings.front()) {
    if (std::ranges::contains(side_warnings.back(), warning)) warnings.push_back(warning);
  }
  return OkStatus();
}

class PairWriter {
 public:
  // Each item is a node of its own map. With `orders_by_id`, both are the same.
  PairWriter(const v1::JoinRequest& request, const JoinSide& a, const ItemOrdinalMap& a_items,
             const JoinSide& b, const ItemOrdinalMap& b_items, bool orders_by_id,
             ReplyStream<v1::JoinResponse>& replies)
      : request_(request),
        a_(a),
        b_(b),
        a_items_(a_items),
        b_items_(b_items),
        orders_by_id_(orders_by_id),
        replies_(replies) {}

  Status operator()(ItemRef a_item, Hit b_hit) const {
    const bool with_text = request_.with_text();
    ASSIGN_OR_RETURN(ItemLabel a,
                     ItemLabel::Create(a_items_.snapshot(), a_item, a_.fields, with_text));
    ASSIGN_OR_RETURN(ItemLabel b,
                     ItemLabel::Create(b_items_.snapshot(), b_hit.item, b_.fields, with_text));
    if (orders_by_id_ && b.id.bytes() < a.id.bytes()) {
      std::swap(a, b);
      std::swap(a_item, b_hit.item);
    }
    ASSIGN_OR_RETURN(const std::string a_attributes, SelectAttributes(a_, a_items_, a_item));
    ASSIGN_OR_RETURN(const std::string b_attributes, SelectAttributes(b_, b_items_, b_hit.item));
    ASSIGN_OR_RETURN(
        v1::JoinResponse* const reply,
        replies_.ReserveBytes(kRowOverheadBytes * a_.fields.clauses().size() + a.bytes() +
                              b.bytes() + a_attributes.size() + b_attributes.size()));
    v1::Pair& pair = *reply->add_pairs();
    pair.mutable_a()->assign(a.id.bytes());
    pair.mutable_b()->assign(b.id.bytes());
    pair.set_distance(b_hit.distance);
    if (a.text) pair.set_a_text(*a.text);
    if (b.text) pair.set_b_text(*b.text);
    if (!a_attributes.empty()) pair.mutable_a_attributes()->ParseFromString(a_attributes);
    if (!b_attributes.empty()) pair.mutable_b_attributes()->ParseFromString(b_attributes);
    if (a_.fields.clauses().size() == 1) return OkStatus();
    pair.mutable_a_texts()->insert(a.field_texts.begin(), a.field_texts.end());
    pair.mutable_b_texts()->insert(b.field_texts.begin(), b.field_texts.end());
    return AddClauseDistances(a_items_.ToNode(a_item), b_items_.ToNode(b_hit.item), pair);
  }

 private:
  StatusOr<std::string> SelectAttributes(const JoinSide& side, const ItemOrdinalMap& items,
                                         ItemRef item) const {
    std::string selected;
    if (request_.select().empty()) return selected;
    IoCounters io;
    ASSIGN_OR_RETURN(const PinnedSlice attributes, items.snapshot().ReadAttributes(item, io));
    side.projection.Apply({{}, {}, attributes.bytes()}, selected);
    return selected;
  }

  Status AddClauseDistances(Node a_node, Node b_node, v1::Pair& pair) const {
    for (const auto& [a_clause, b_clause] :
         std::views::zip(a_.fields.clauses(), b_.fields.clauses())) {
      ASSIGN_OR_RETURN(const auto a, a_items_.ReadNonBlankObject(a_node, a_clause.field));
      ASSIGN_OR_RETURN(const auto b, b_items_.ReadNonBlankObject(b_node, b_clause.field));
      v1::Hit::ClauseDistance& clause = *pair.add_clauses();
      clause.set_field(a_.fields.GetSchema(a_clause).config.name);
      if (a && b)
        clause.set_distance(
            b_items_.snapshot().spaces[b_clause.field]->Distance(a->bytes(), b->bytes()));
    }
    return OkStatus();
  }

  const v1::JoinRequest& request_;
  const JoinSide& a_;
  const JoinSide& b_;
  const ItemOrdinalMap& a_items_;
  const ItemOrdinalMap& b_items_;
  bool orders_by_id_;
  ReplyStream<v1::JoinResponse>& replies_;
};

Status RunJoin(const v1::JoinRequest& request, const ItemOrdinalMap& items,
               const ItemOrdinalMap& others, SearchParams params, ComputeResources& resources,
               const TaskContext& task, PairVisitor visit) {
  const bool is_self_join = request.other().empty();
  if (request.one_to_one()) {
    MemoryReservation memory(resources.task_memory);
    return JoinOneToOne(items, is_self_join ? nullptr : &others, params, memory, task, visit);
  }
  return is_self_join ? SelfJoin(items, params, task, visit)
                      : Join(items, others, params, task, visit);
}

}  // namespace

Status HandleJoin(Call& call, const v1::JoinRequest& request, CollectionView& collection,
                  Backend& backend, const TaskContext& task,
                  ReplyStream<v1::JoinResponse>& replies) {
  if (!request.has_k() && !HasRadius(request) && !request.one_to_one())
    return InvalidArgument("at least one of k and radius is required, unless one_to_one is set");
  const bool is_self_join = request.other().empty();
  if (is_self_join && !request.other_filter().empty())
    return InvalidArgument("other_filter requires other to be set");
  std::shared_ptr<CollectionView> other_owner;
  if (!is_self_join && request.other() != request.collection()) {
    ASSIGN_OR_RETURN(other_owner, backend.OpenView(call, request.other()));
  }
  CollectionView* const other = other_owner ? other_owner.get() : &collection;
  ASSIGN_OR_RETURN(const auto fields, ResolveJoinedFields(request, collection, *other));
  ASSIGN_OR_RETURN(SearchOptions options, ParseKAndRadius(request, fields.second.GetScale()));
  // A k of kUnlimited would mean that k is absent, and a self-join would return each pair once.
  if (request.has_k()) options.params.k = std::min(options.params.k, kUnlimited - 2);

  ASSIGN_OR_RETURN(const auto other_snapshot, other->GetIndexedSnapshot(task));
  JoinSide b = {*other, fields.second, other_snapshot};
  JoinSide a = {collection, fields.first,
                other == &collection ? other_snapshot : collection.snapshot()};
  const bool is_unordered = is_self_join && !request.has_k();
  RETURN_IF_ERROR(CheckSides(a, b, is_unordered || (is_self_join && request.one_to_one())));
  Warnings warnings;
  RETURN_IF_ERROR(ResolveProjections(request, a, b, warnings, task));
  const size_t query_count = a.snapshot->CountItems();
  ASSIGN_OR_RETURN(const ItemOrdinalMap items,
                   a.fields.SelectItems(a.snapshot, request.filter(), "filter",
                                        is_self_join ? query_count : 0, warnings, task));
  ASSIGN_OR_RETURN(const ItemOrdinalMap others,
                   is_self_join
                       ? items
                       : b.fields.SelectItems(b.snapshot, request.other_filter(), "other_filter",
                                              query_count, warnings, task));
  RETURN_IF_ERROR(replies.AddWarnings(warnings));

  const SearchParams params = b.fields.GetParams(options, others);
  const PairWriter write_pair(request, a, items, b, others, is_unordered, replies);
  bool has_pair = false;
  const auto visit = [&](ItemRef item, const Hit& hit) {
    has_pair = true;
    return write_pair(item, hit);
  };
  RETURN_IF_ERROR(RunJoin(request, items, others, params, collection.resources(), task, visit));
  if (has_pair || request.same().empty()) return OkStatus();
  return replies.AddWarnings(std::array<std::string, 1>{
      "there is no pair; check that the attributes of `same` have one type and one letter case, "
      "since 7 differs from \"7\", and \"Blue\" from \"BLUE\""});
}

}  // namespace nearwell
