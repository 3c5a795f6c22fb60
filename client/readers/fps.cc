// chemfp's FPS format. After header lines that start with '#', each line is a fingerprint, a tab
// and an id. Further fields become the attributes field3, field4 and so on.
#include <absl/strings/numbers.h>

#include <ranges>

#include "client/readers/fingerprint.h"
#include "client/readers/line_reader.h"

namespace nearwell::cli {
namespace {

// Adds the `num_bits` or `type` of a header line to `schema`. Fails if `schema` has another value,
// since fingerprints of different types are not comparable even at the same length.
Status MergeHeaderLine(std::string_view line, ObjectSchema& schema) {
  const size_t equals = line.find('=');
  const std::string key(Trim(line.substr(1, equals - 1)));
  if (equals == line.npos || (key != "num_bits" && key != "type")) return OkStatus();
  const std::string_view value = Trim(line.substr(equals + 1));
  RETURN_IF_ERROR(ValidateText(value));
  const std::string& expected = schema.fps_header.try_emplace(key, value).first->second;
  if (value == expected) return OkStatus();
  return Error(StatusCode::kFailedPrecondition, "#{} is {}, but earlier fingerprints have {}", key,
               Quote(value), Quote(expected));
}

class FpsReader final : public LineReader {
 public:
  // `require_line_end` detects truncation within the last id.
  FpsReader(TextBuffer text, ObjectSchema schema, FingerprintDecoder decoder, bool require_line_end)
      : LineReader(std::move(text)),
        schema_(std::move(schema)),
        decoder_(decoder),
        require_line_end_(require_line_end) {}

  ObjectSchema schema() const override { return schema_; }

 private:
  StatusOr<bool> ParseLine(std::string_view line, Row& row) override {
    if (require_line_end_ && IsUnterminated(line)) {
      return absl::DataLossError(
          "the file is truncated: the last line has no line terminator, which FPS requires");
    }
    line = Trim(line);
    if (line.starts_with('#')) {
      RETURN_IF_ERROR(MergeHeaderLine(line, schema_));
      return false;
    }
    RETURN_IF_ERROR(ValidateText(line));
    for (int number = 0; const auto cell : std::views::split(line, '\t')) {
      const std::string_view field = Trim(std::string_view(cell));
      if (++number <= 2) {
        (number == 1 ? row.text : row.id) = field;
      } else {
        ValueWriter(row.attributes, fmt::format("field{}", number)).SetString(field);
      }
    }
    RETURN_IF_ERROR(decoder_.ConvertToHex(row.text));
    return row.has_object = true;
  }

  ObjectSchema schema_;
  FingerprintDecoder decoder_;
  bool require_line_end_;
};

OpenedReader OpenFpsReader(TextBuffer text, const ReadOptions& options, bool is_fps) {
  RETURN_IF_ERROR(options.CheckColumnlessFormat(ObjectField::kBits));
  ObjectSchema schema = options.schema;
  std::vector<std::string> sample;
  for (const std::string_view line : text.PeekLines(kSampleRowCount)) {
    if (line.starts_with('#')) {
      RETURN_IF_ERROR(MergeHeaderLine(line, schema));
    } else {
      sample.emplace_back(Trim(line.substr(0, line.find('\t'))));
    }
  }
  ASSIGN_OR_RETURN(FingerprintDecoder decoder, FingerprintDecoder::Create(sample, is_fps, options));
  if (const auto field = schema.fps_header.find("num_bits"); field != schema.fps_header.end()) {
    uint32_t bit_count = 0;
    if (!absl::SimpleAtoi(field->second, &bit_count)) {
      return InvalidArgument("#num_bits is {}; expected an integer", Quote(field->second));
    }
    decoder.RequireBitCount(bit_count);
  }
  return std::make_unique<FpsReader>(std::move(text), std::move(schema), decoder, is_fps);
}

}  // namespace

OpenedReader OpenFps(TextBuffer text, const ReadOptions& options) {
  return OpenFpsReader(std::move(text), options, /*is_fps=*/true);
}

OpenedReader OpenFingerprintLines(TextBuffer text, const ReadOptions& options) {
  return OpenFpsReader(std::move(text), options, /*is_fps=*/false);
}

}  // namespace nearwell::cli
