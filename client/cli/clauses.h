#pragma once

#include <map>

#include "client/cli/commands.h"

namespace nearwell::cli {

// Builds the clauses of a search from --query, --weight and --missing-distance.
class ClauseBuilder {
 public:
  using Clauses = google::protobuf::RepeatedPtrField<v1::Clause>;

  static StatusOr<ClauseBuilder> Create(const Arguments& arguments,
                                        const v1::Collection& collection);

  // Returns the clauses of a single query. For one by id, see BuildWithoutObjects().
  StatusOr<Clauses> BuildFromFlags() const;
  // Returns the clauses of a row of --queries, which has a value for each of `collection`'s fields.
  StatusOr<Clauses> BuildFromRow(const Row& row) const;
  // Returns a clause for each field that --weight names, or for every field if no weight is
  // positive. It returns none if no flag changes the server's defaults.
  StatusOr<Clauses> BuildWithoutObjects() const;

 private:
  ClauseBuilder(const Arguments& arguments, const v1::Collection& collection)
      : arguments_(arguments), collection_(collection) {}

  v1::Clause CreateClause(const std::string& field) const;

  const Arguments& arguments_;
  const v1::Collection& collection_;
  std::map<std::string, v1::Clause> settings_;  // Clauses without objects, by field.
};

}  // namespace nearwell::cli
