// The settings of a collection, and their stored form.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/search/segment.h"

namespace nearwell {

inline constexpr std::string_view kAutoIndex = "auto";

struct FieldConfig {
  std::string name;  // Empty for the only field of a collection without named fields.
  std::string metric;
  std::string index{kAutoIndex};
  SpaceSettings settings{};
};

// Holds the parameters that a collection is created with.
struct CollectionConfig {
  std::string name;
  // If there are `fields`, these have only the option `page_size`.
  std::string metric;
  std::string index{kAutoIndex};
  SpaceSettings settings;
  std::vector<FieldConfig> fields{};

  // Returns the named fields, or else the one that the other members describe.
  std::vector<FieldConfig> ListFields() const;

  // The dimensions are serialized with the config, because the first objects may determine them.
  std::string Serialize(std::span<const uint32_t> dimensions) const;
  static StatusOr<std::pair<CollectionConfig, Dimensions>> Parse(std::string_view bytes);
};

}  // namespace nearwell
