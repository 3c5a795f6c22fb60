#pragma once

#include <string>
#include <vector>

#include "core/cluster/item_ordinal_map.h"
#include "core/filter/resolver.h"
#include "server/convert.h"

namespace nearwell {

// The fields by which a join or a clustering compares the items of one collection.
class ComparedFields {
 public:
  using Strings = google::protobuf::RepeatedPtrField<std::string>;

  // `request` is a JoinRequest or a ClusterRequest.
  template <typename Request>
  static StatusOr<ComparedFields> Create(const Request& request, const CollectionView& collection) {
    ASSIGN_OR_RETURN(std::vector<Clause> clauses,
                     ResolveClauses(request.field(), request.clauses(), collection.schema()));
    return ComparedFields(collection, std::move(clauses), request.same(), HasRadius(request));
  }

  // Returns the fields of `other` that have the same names. A collection without named fields
  // corresponds to any one field.
  StatusOr<ComparedFields> MapTo(const CollectionView& other) const;

  // These include the clauses of weight 0, which are only reported.
  std::span<const Clause> clauses() const { return clauses_; }
  const FieldSchema& GetSchema(const Clause& clause) const {
    return collection_->schema().fields[clause.field];
  }
  // Returns whether the distance is that of one field.
  bool is_single_field() const { return clauses_.size() == 1 && clauses_.front().weight == 1; }
  DistanceScale GetScale() const {
    return is_single_field() ? DistanceScale::Create(GetSchema(clauses_.front()))
                             : DistanceScale::Create(clauses_);
  }

  // Returns the items of `snapshot` that pass `filter`, which is the request's `filter_field`.
  // `query_count` is as in ApplyFilter().
  StatusOr<ItemOrdinalMap> SelectItems(std::shared_ptr<const Snapshot> snapshot,
                                       const std::string& filter, std::string_view filter_field,
                                       size_t query_count, Warnings& warnings,
                                       const TaskContext& task) const;
  // Returns the parameters of `options` for a search of `items`, a result of SelectItems().
  SearchParams GetParams(const SearchOptions& options, const ItemOrdinalMap& items) const {
    if (is_single_field()) return options.GetParams(items.space());
    SearchParams params = options.params;
    if (!options.includes_unrelated) params.radius = items.GetDefaultRadius();
    return params;
  }

 private:
  ComparedFields(const CollectionView& collection, std::vector<Clause> clauses, const Strings& same,
                 bool includes_unrelated)
      : collection_(&collection),
        clauses_(std::move(clauses)),
        same_(&same),
        includes_unrelated_(includes_unrelated) {}

  static StatusOr<std::vector<Clause>> ResolveClauses(
      const std::string& field, const google::protobuf::RepeatedPtrField<v1::Clause>& clauses,
      const Schema& schema);
  StatusOr<std::vector<AttributePath>> ResolveSame(const Snapshot& snapshot, Warnings& warnings,
                                                   const TaskContext& task) const;
  Status WarnOfMissingFields(const ItemOrdinalMap& items, Warnings& warnings,
                             const TaskContext& task) const;

  const CollectionView* collection_;
  std::vector<Clause> clauses_;
  const Strings* same_;
  bool includes_unrelated_;
};

}  // namespace nearwell
