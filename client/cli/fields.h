// The flags and the output columns of collections with named fields.
#pragma once

#include <string>
#include <vector>

#include "client/cli/output.h"
#include "client/cli/text.h"
#include "client/readers/read_options.h"

namespace nearwell::cli {

// Adds a field to `request` for each NAME:METRIC[:INDEX] of `specifications`. Moves to it the
// options of `request` whose keys start with its name and a point, and any matrix that it needs.
Status AddFields(std::span<const std::string> specifications, v1::CreateCollectionRequest& request);

std::vector<NamedField> ListNamedFields(const v1::Collection& collection);

// Returns `collection` as if it had only the field `name`, and no named fields. An empty name
// selects an only field, and otherwise leaves `collection` unchanged.
StatusOr<v1::Collection> SelectField(v1::Collection collection, const std::string& name);

// Splits the FIELD=VALUE of `flag`, and returns the field's description and the value.
StatusOr<std::pair<v1::FieldDescription, std::string>> ParseFieldAssignment(
    std::string_view flag, const std::string& assignment, const v1::Collection& collection);

// Returns the header of the objects of `collection`: one column, or one for each field.
Output::Row ListObjectColumns(const v1::Collection& collection);

// Returns the cells under those columns for an Item or a Hit.
template <typename Message>
Output::Row FormatObjects(const Message& message, const v1::Collection& collection) {
  if (collection.fields().empty()) return {FormatObject(message)};
  Output::Row cells;
  for (const v1::FieldDescription& field : collection.fields()) {
    const auto entry = message.fields().find(field.name());
    cells.push_back(entry == message.fields().end() ? "" : FormatObject(entry->second));
  }
  return cells;
}

}  // namespace nearwell::cli
