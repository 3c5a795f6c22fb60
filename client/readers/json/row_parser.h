#pragma once

#include <memory>

#include "client/readers/reader.h"

namespace nearwell::cli {

inline constexpr std::string_view kExpectedRows =
    "expected an object for each row, as pandas' orient=\"records\" gives";

// Writes the JSON value in `text` to `out`, as an attribute.
Status EncodeJsonValue(std::string_view text, const ValueWriter& out);

// Reads one JSON value as a row: an object with named fields, or just a vector or a string.
class JsonRowParser {
 public:
  explicit JsonRowParser(const ReadOptions& options);
  JsonRowParser(JsonRowParser&&) noexcept;
  ~JsonRowParser();

  // Configures the parser from the file's first rows. It must be called before Parse().
  Status InferLayout(std::span<const std::string_view> sample);
  ObjectSchema schema() const;

  Status Parse(std::string_view json, Row& row);

  // Adds an object's fields to the row's attributes. Returns false, and adds none, if `json` is not
  // a valid object.
  bool ParseAttributes(std::string_view json, Row& row);

 private:
  class Impl;  // Keeps simdjson out of this header.
  std::unique_ptr<Impl> impl_;
};

}  // namespace nearwell::cli
