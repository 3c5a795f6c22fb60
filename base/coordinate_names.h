// Recognizes the names of columns that hold geographic coordinates. They must be in lower case.
#pragma once

#include <string_view>

namespace nearwell {

inline bool IsLatitudeName(std::string_view name) {
  // "population" contains these letters too.
  return name.starts_with("lat") || name.ends_with("lat") || name.contains("latitude") ||
         name == "y";
}

inline bool IsLongitudeName(std::string_view name) {
  return !IsLatitudeName(name) && (name.contains("lon") || name.contains("lng") || name == "x");
}

}  // namespace nearwell
