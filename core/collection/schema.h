#pragma once

#include <array>
#include <memory>
#include <string>

#include "core/collection/config.h"
#include "core/index/index_type.h"
#include "core/space/space.h"
#include "storage/record.h"

namespace nearwell {

// This option holds the names of a vector's coordinates as a JSON array. Clients use it to match
// the columns of a table.
inline constexpr OptionSpec kColumnsOption = {
    .name = "columns", .type = OptionSpec::Type::kText, .max_value = 1 << 20};

// These options hold the header fields of an FPS file. Clients use them to detect fingerprints of
// another type.
inline constexpr std::array kFpsOptions = {
    OptionSpec{.name = "fps_num_bits", .type = OptionSpec::Type::kText, .max_value = 1024},
    OptionSpec{.name = "fps_type", .type = OptionSpec::Type::kText, .max_value = 1 << 16}};

// Returns whether `name` is one of the options above, which the first write may add to a
// collection.
bool IsDescriptiveOption(std::string_view name);

// Holds a validated field, with its metric and index names resolved.
struct FieldSchema {
  FieldConfig config;
  const MetricType* metric = nullptr;
  const IndexType* index = nullptr;      // This is null for `auto`.
  std::shared_ptr<const Space> space{};  // That of an empty collection.

  // Attributes `status`, which is about an object of this field, to it.
  Status AddFieldContext(const Status& status) const;
};

// Holds a validated config.
struct Schema {
  CollectionConfig config;  // As when the collection was opened. It may have been renamed since.
  std::vector<FieldSchema> fields;
  uint32_t page_bytes = kDefaultPageBytes;

  static StatusOr<Schema> Create(CollectionConfig config);

  bool has_named_fields() const { return !config.fields.empty(); }
  // Returns the index of the field `name`. An empty name selects the only field.
  StatusOr<uint32_t> FindField(std::string_view name) const;
  Snapshot CreateEmptySnapshot() const;
};

// `field` is the field of the request that holds `name`.
Status CheckCollectionName(std::string_view name, std::string_view field);
Status CheckId(std::string_view id);

// Validates `items` for a collection of `dimensions`, and returns those that it has with them.
StatusOr<Dimensions> CheckItems(std::span<const ItemView> items, const Schema& schema,
                                Dimensions dimensions);
// Like CheckItems(), for items that have passed it under other `dimensions`. It checks only the
// first object of each field.
StatusOr<Dimensions> CheckDimensions(std::span<const ItemView> items, const Schema& schema,
                                     Dimensions dimensions);

// Adds the batch `index` and the `id` of the failed item to `status`.
Status AddItemContext(size_t index, std::string_view id, const Status& status);

}  // namespace nearwell
