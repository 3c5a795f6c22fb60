#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/readers/column_profile.h"

namespace nearwell::cli {

// What a collection or a file declares about its objects, beyond their dimension.
struct ObjectSchema {
  // The name of each coordinate of a vector, or empty if they have no names.
  std::vector<std::string> coordinates{};
  // The header fields `num_bits` and `type` of an FPS file.
  std::map<std::string, std::string> fps_header{};
};

// Controls how files are read. A setting that is not given is inferred from the file.
struct ReadOptions {
  // These describe the collection.
  ObjectField field = ObjectField::kVector;
  std::string metric{};    // For messages. It may be empty.
  uint32_t dimension = 0;  // Zero until it is fixed.
  ObjectSchema schema{};
  // Whether it has vectors but no coordinate names, so that a table's column order is unverifiable.
  bool has_unnamed_vectors = false;
  // Each of these is read from its own column, and the settings above are not used.
  std::vector<NamedField> named_fields{};

  // Lets a row hold only an id, as a query may.
  bool allow_id_only = false;
  // Makes every numeric column of a table a coordinate.
  bool is_matrix = false;
  // Makes the tab the separator of a table in which no other is detected.
  bool is_tsv = false;

  // These come from flags. Column names match in any letter case.
  std::optional<std::string> object{};
  std::optional<std::string> id{};
  std::optional<std::string> format{};
  std::optional<std::string> encoding{};
  std::optional<char> separator{};
  std::optional<bool> header{};
  std::optional<bool> quotes{};
  std::optional<int> base{};
  DecimalMark decimal = DecimalMark::kUnknown;
  std::map<std::string, ColumnType> types{};  // Keyed by lowercase name.

  // The readers of one import share these. If null, a table's attribute columns are not read.
  std::shared_ptr<ColumnProfiles> column_profiles{};

  // Receives a message for each inference that is made and each file that is skipped.
  std::function<void(std::string_view)> on_notice = [](std::string_view /*message*/) {};

  std::string object_name() const { return object.value_or(std::string(GetName(field))); }
  // Returns whether `predicate` is true of the name of a column that would hold an object.
  template <typename Predicate>
  bool AnyObjectName(Predicate predicate) const {
    return named_fields.empty() ? predicate(object_name())
                                : std::ranges::any_of(named_fields, predicate, &NamedField::column);
  }
  // Fails unless `has_column` is true of every required field, and of some field or an id to search
  // with.
  Status CheckFieldColumns(absl::FunctionRef<bool(const std::string&)> has_column) const;
  std::string id_name() const { return id.value_or("id"); }

  // Returns the type that `types` gives the column `name`, if any.
  std::optional<ColumnType> FindType(std::string_view name) const;

  // Returns the error "metric l2 takes vectors, but <finding>".
  Status MetricMismatchError(std::string_view finding) const;
  // Fails unless these options suit a format that has no columns and holds only `content`.
  Status CheckColumnlessFormat(ObjectField content) const;

  // Returns the order in which to read the columns `names` as a vector, as indexes into `names`.
  // It is the collection's order if these are its coordinates, and otherwise the order given.
  StatusOr<std::vector<size_t>> OrderCoordinates(std::span<const std::string> names) const;
};

// These ignore the case of ASCII letters only.
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
std::string ToLower(std::string_view text);

// Quotes the first few of `names` for a message.
std::string QuoteAll(std::span<const std::string> names);

}  // namespace nearwell::cli
