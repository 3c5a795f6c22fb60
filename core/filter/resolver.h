#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/filter/evaluator.h"

namespace nearwell {

// Notices about a request that is valid but probably not what was meant.
using Warnings = std::vector<std::string>;

// Checks the names and the literals of a request against the live items of a snapshot, so that a
// mistake gives an error or a warning, and not only an empty answer. The arguments must outlive it.
//
// A partial snapshot cannot prove a mistake, so it gives a warning in place of such an error. If no
// part of a collection gives a warning, the whole would give no error.
class AttributeResolver {
 public:
  AttributeResolver(const Snapshot& snapshot, Warnings& warnings, const TaskContext& context)
      : snapshot_(snapshot), warnings_(warnings), context_(context) {}

  StatusOr<Predicate> ResolveFilter(const Filter& filter);
  // Parses and checks the name of an attribute in the request's `field`.
  StatusOr<AttributePath> ResolvePath(std::string_view text, std::string_view field);
  // Returns whether every name so far is one that no item has.
  bool HasOnlyUnknownNames() const;

 private:
  // Where an error is. The column is 0 outside a filter.
  struct Location {
    std::string_view field;
    size_t column;
  };

  // What the live values of one path are like.
  struct ValueProfile {
    TypeMask types = 0;
    std::optional<bool> has_large_integers{};  // This is looked up on demand.
    bool has_non_iso_dates = false;            // This is judged by one of the strings.
  };

  Status CheckExpression(const Expression& expression, std::string_view field);
  // Returns the profile of `path`, which has no types if no item has it.
  StatusOr<ValueProfile> CheckPath(const AttributePath& path, Location location);
  StatusOr<ValueProfile> ReadProfile(const AttributePath& path);
  StatusOr<std::optional<AttributePath>> FindCaseVariant(const AttributePath& path);
  Status CheckLiteral(const Comparison& comparison, const Literal& literal, ValueProfile profile,
                      std::string_view field);
  StatusOr<bool> HasLargeIntegers(const AttributePath& path);
  // Returns `status`, or converts it to a warning if the snapshot is partial.
  Status ReportMistake(const Status& status);
  void Warn(std::string_view field, std::string_view message);

  const Snapshot& snapshot_;
  Warnings& warnings_;
  const TaskContext& context_;
  std::map<AttributePath, ValueProfile> profiles_;
  std::optional<std::multimap<std::u32string, AttributePath>> paths_by_folded_name_;
};

// Returns the live items of `snapshot` that match `filter`, or all of them if it is empty.
StatusOr<Selection> SelectItems(const Snapshot& snapshot, std::string_view filter,
                                Warnings& warnings, const TaskContext& context);

// Returns the paths that the segments of `snapshot` list. No live item need have them.
std::set<AttributePath> ListPaths(const Snapshot& snapshot);

}  // namespace nearwell
