#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "core/filter/resolver.h"

namespace nearwell {

// An order of items by an attribute. Items with no value come last in either direction, and a list
// sorts by its first element in that direction.
struct Ordering {
  AttributePath path{};  // Empty for the id.
  bool is_descending = false;

  // Resolves text such as "year" or "-year", from the request's `field`.
  static StatusOr<Ordering> Resolve(std::string_view text, std::string_view field,
                                    AttributeResolver& resolver);

  // Sets `sort_key` to that of `item`, or clears it if the item has no value.
  void ComputeSortKey(const ItemView& item, std::string& sort_key) const;

  std::strong_ordering Compare(std::string_view a, std::string_view b) const {
    if (a.empty() || b.empty()) return a.empty() <=> b.empty();
    return is_descending ? b <=> a : a <=> b;
  }
};

}  // namespace nearwell
