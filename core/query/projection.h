#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/filter/resolver.h"

namespace nearwell {

// The attributes that a request's `select` keeps in its reply.
class Projection {
 public:
  // Keeps all attributes.
  Projection() = default;

  // Empty `names` keep all attributes. The name `id` keeps none, since an id is always returned.
  template <typename Names>
  static StatusOr<Projection> Resolve(const Names& names, AttributeResolver& resolver) {
    Projection projection;
    if (names.empty()) return projection;
    RETURN_IF_ERROR(CheckNameList(names, "select"));
    std::vector<AttributePath>& paths = projection.paths_.emplace();
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(AttributePath path, resolver.ResolvePath(name, "select"));
      if (!path.empty()) paths.push_back(std::move(path));
    }
    std::ranges::sort(paths);
    return projection;
  }

  // The attributes of the result may refer to `scratch`.
  ItemView Apply(ItemView item, std::string& scratch) const {
    if (paths_) item.attributes = scratch = SelectAttributes(item.attributes, *paths_);
    return item;
  }

 private:
  std::optional<std::vector<AttributePath>> paths_;
};

}  // namespace nearwell
