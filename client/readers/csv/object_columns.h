#pragma once

#include "client/readers/csv/columns.h"

namespace nearwell::cli {

// The columns of a table that hold its objects.
struct ObjectColumns {
  // In the order of the coordinates, if there are several. It is empty for queries that are ids.
  std::vector<size_t> columns{};
  bool is_guessed = false;
  // Whether one cell holds a whole vector.
  bool is_list = false;
};

// Fails, and names the flag that decides, if more than one choice is plausible.
StatusOr<ObjectColumns> ChooseObjectColumns(const CsvColumns& columns, std::optional<size_t> id,
                                            const ReadOptions& options);

}  // namespace nearwell::cli
