// The default layout of pandas' to_json(): {"column": {"index label": value, ...}, ...}.
#pragma once

#include "client/readers/formats.h"

namespace nearwell::cli {

// Returns whether `text` is the start of a lone object whose members are all objects.
bool StartsAsDataFrame(std::string_view text);

// A row needs a value from every column, so the whole file is buffered, up to kMaxRowBytes.
OpenedReader OpenDataFrame(TextBuffer text, const ReadOptions& options);

}  // namespace nearwell::cli
