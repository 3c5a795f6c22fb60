// The function that opens each file format.
#pragma once

#include <filesystem>

#include "client/readers/reader.h"
#include "client/readers/text_buffer.h"

namespace nearwell::cli {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The number of leading rows from which the layout of a text file is inferred.
inline constexpr size_t kSampleRowCount = 200;

// The RowFormatter of the binary formats, which count their rows from 0.
inline std::string FormatRowIndex(uint64_t index) { return fmt::format("row {}", index); }

OpenedReader OpenNpy(Input input, const ReadOptions& options);
OpenedReader OpenNpz(Input input, const ReadOptions& options);
// `Value` is float for .fvecs, and uint8_t for .bvecs.
template <typename Value>
OpenedReader OpenVecs(Input input, const ReadOptions& options);

OpenedReader OpenCsv(TextBuffer text, const ReadOptions& options);
OpenedReader OpenJson(TextBuffer text, const ReadOptions& options);
OpenedReader OpenJsonLines(TextBuffer text, const ReadOptions& options);
OpenedReader OpenLines(TextBuffer text, const ReadOptions& options);
OpenedReader OpenFps(TextBuffer text, const ReadOptions& options);
// Reads the rows of an FPS file, in the base that `options` gives.
OpenedReader OpenFingerprintLines(TextBuffer text, const ReadOptions& options);

OpenedReader OpenDirectory(const std::filesystem::path& directory, const ReadOptions& options);

// Returns whether a file of no stated format is a table of several columns, and not plain lines.
StatusOr<bool> IsTable(const TextBuffer& text, const ReadOptions& options);

}  // namespace nearwell::cli
