#pragma once

#include <fnmatch.h>
#include <google/protobuf/message.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/status.h"

namespace nearwell {

// The collections that a token may see and use.
struct CollectionScope {
  // In a pattern, `*` stands for any characters.
  std::vector<std::string> patterns;

  bool is_unlimited() const { return std::ranges::contains(patterns, "*"); }

  bool Contains(const std::string& name) const {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return pattern == "*" || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
  }

  // Returns PERMISSION_DENIED if `request` names a collection outside the scope. The result does
  // not depend on which collections exist.
  Status CheckRequest(const google::protobuf::Message& request) const;
};

}  // namespace nearwell
