#pragma once

#include <span>

#include "client/readers/read_options.h"

namespace nearwell::cli {

// The fields of a file's rows that hold the object.
struct JsonLayout {
  std::string object_name{};
  bool is_guessed = false;
  // If each coordinate is a field, their names in order. `object_name` is then unused.
  std::vector<std::string> coordinates{};
  // Whether `nearwell export` wrote the rows.
  bool is_export = false;

  // Chooses the fields of --column; else the default name, if any row of `sample` has it; else the
  // collection's coordinates; else the only field of the right type.
  static StatusOr<JsonLayout> Infer(std::span<const std::string_view> sample,
                                    const ReadOptions& options);
};

}  // namespace nearwell::cli
