#include "client/readers/reader.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "client/readers/formats.h"

namespace nearwell::cli {
namespace {

template <OpenedReader (*open)(TextBuffer, const ReadOptions&)>
OpenedReader OpenText(Input input, const ReadOptions& options) {
  ASSIGN_OR_RETURN(TextBuffer text, TextBuffer::Open(std::move(input), options.encoding));
  // This gives one error for a binary file, instead of one for each row.
  if (const std::string_view start = text.text().substr(0, 64); start.contains('\0')) {
    return ValidateText(start);
  }
  return open(std::move(text), options);
}

bool StartsAsJson(std::string_view text, ObjectField field) {
  text = Trim(text);
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const std::string_view content = Trim(text.substr(1));
  return content.starts_with('"') ||
         (text[0] == '[' && (field == ObjectField::kVector || content.starts_with('{')));
}

OpenedReader OpenByContent(TextBuffer text, const ReadOptions& options) {
  if (StartsAsJson(text.text(), options.field)) return OpenJson(std::move(text), options);
  if (text.text().starts_with("#FPS1")) return OpenFps(std::move(text), options);
  ASSIGN_OR_RETURN(const bool is_table, IsTable(text, options));
  return (is_table ? OpenCsv : OpenLines)(std::move(text), options);
}

OpenedReader OpenTsv(Input input, const ReadOptions& options) {
  ReadOptions tsv_options = options;
  tsv_options.is_tsv = true;
  return OpenText<OpenCsv>(std::move(input), tsv_options);
}

struct FileFormat {
  std::string_view name;  // It is also the extension.
  OpenedReader (*open)(Input input, const ReadOptions& options);
};

constexpr auto kFileFormats = std::to_array<FileFormat>({{"csv", OpenText<OpenCsv>},
                                                         {"tsv", OpenTsv},
                                                         {"json", OpenText<OpenJson>},
                                                         {"jsonl", OpenText<OpenJsonLines>},
                                                         {"ndjson", OpenText<OpenJsonLines>},
                                                         {"text", OpenText<OpenLines>},
                                                         {"fps", OpenText<OpenFps>},
                                                         {"npy", OpenNpy},
                                                         {"npz", OpenNpz},
                                                         {"fvecs", OpenVecs<float>},
                                                         {"bvecs", OpenVecs<uint8_t>}});

// The signatures of unsupported formats, each with its description and remedy.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kUnsupportedFormats = {{
    {"\xD0\xCF\x11\xE0", "an Office file; save it as CSV or text"},
    {"PAR1\x15", "a Parquet file; save it as CSV, or load it with pandas and the Python client"},
    {"\x89HDF", "an HDF5 file; save the array as .npy"},
    {"%PDF-", "a PDF file; extract its text first"},
}};

std::string GetExtension(const std::string& name) {
  std::filesystem::path path = ToLower(name);
  if (path.extension() == ".gz") path = path.stem();
  return path.extension().string().erase(0, 1);
}

}  // namespace

std::string ListFormats() {
  return fmt::to_string(fmt::join(kFileFormats | std::views::transform(&FileFormat::name), ", "));
}

OpenedReader OpenReader(const std::string& path, const ReadOptions& options) {
  if (std::error_code ignored;
      path != kStandardInput && std::filesystem::is_directory(path, ignored)) {
    return OpenDirectory(path, options);
  }
  ASSIGN_OR_RETURN(Input input, Input::Open(path));
  return OpenReader(std::move(input), path, options);
}

OpenedReader OpenReader(Input input, const std::string& name, const ReadOptions& options) {
  const std::string format_name = ToLower(options.format.value_or(GetExtension(name)));
  const auto* const format = std::ranges::find(kFileFormats, format_name, &FileFormat::name);
  if (format == kFileFormats.end() && options.format) {
    return InvalidArgument("--input-format is {}; expected one of {}", Quote(format_name),
                           ListFormats());
  }
  ASSIGN_OR_RETURN(const std::string_view start, input.Peek(kNpyMagic.size()));
  for (const auto& [magic, description] : kUnsupportedFormats) {
    if (start.starts_with(magic)) return InvalidArgument("the file is {}", description);
  }
  if (start.starts_with("PK\3\4")) return OpenNpz(std::move(input), options);
  if (format != kFileFormats.end()) return format->open(std::move(input), options);
  return (start == kNpyMagic ? OpenNpy : OpenText<OpenByContent>)(std::move(input), options);
}

}  // namespace nearwell::cli
