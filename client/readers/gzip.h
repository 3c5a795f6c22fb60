#pragma once

#include "client/readers/input.h"

namespace nearwell::cli {

inline constexpr std::string_view kGzipMagic = "\x1F\x8B";

// Returns the decompressed stream. It fails with DATA_LOSS unless all of `input` is complete gzip
// members, whereas zlib's gzread() ignores anything from a corrupt member header onwards.
Input DecompressGzip(Input input);

}  // namespace nearwell::cli
