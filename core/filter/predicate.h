// Compiles a filter into tests on keys, which an index and a scan evaluate alike.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/filter/filter.h"

namespace nearwell {

// The keys in [begin, end), which are all of one type.
struct KeyRange {
  std::string begin;
  std::string end;
  // If set, only the keys that it accepts are in the range.
  std::function<bool(std::string_view key)> test{};

  static KeyRange ForType(ValueType type);
  static KeyRange ForSortKey(std::string_view sort_key);
};

struct Predicate {
  enum class Kind : uint8_t {
    kLeaf,
    kAnd,
    kOr,
    kNot,
    // A conjunction of leaves on one path, whose `ranges` are the intersection of theirs. For items
    // with at most one value there, it is equivalent to a leaf.
    kInterval,
  };

  Kind kind = Kind::kLeaf;
  // A leaf matches an item if some value at `path` has a key in `ranges`, which are sorted and
  // disjoint. An empty path is the item's id, whose key is always that of a plain string.
  AttributePath path{};
  std::vector<KeyRange> ranges{};
  std::vector<Predicate> operands{};

  static Predicate Compile(const Expression& expression);
  // `ranges` may be unsorted and repeated, but must not otherwise overlap.
  static Predicate CreateLeaf(AttributePath path, std::vector<KeyRange> ranges);
  // Returns a leaf for any value of `types`.
  static Predicate CreateLeaf(AttributePath path, TypeMask types);
  static Predicate Negate(Predicate operand);

  // These apply to a leaf.
  bool Accepts(std::string_view key) const;
  TypeMask GetTypes() const;
};

inline constexpr TypeMask kAllTypes = (1 << kValueTypes.size()) - 1;

// Returns the ranges of the integers that are stored as strings.
std::vector<KeyRange> GetLargeIntegerRanges();

// Returns whether `text` is the year or the month of an ISO 8601 date, as "2024" or "2024-03" is.
bool IsPartialIsoDate(std::string_view text);

}  // namespace nearwell
