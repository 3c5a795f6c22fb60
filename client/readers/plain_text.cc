// Text with an item on each line.
#include "client/readers/line_reader.h"

namespace nearwell::cli {
namespace {

class TextReader final : public LineReader {
 public:
  using LineReader::LineReader;

 private:
  StatusOr<bool> ParseLine(std::string_view line, Row& row) override {
    RETURN_IF_ERROR(ValidateText(line));
    row.text = line.substr(0, line.find_last_not_of(" \t") + 1);
    return row.has_object = true;
  }
};

}  // namespace

OpenedReader OpenLines(TextBuffer text, const ReadOptions& options) {
  if (options.field == ObjectField::kBits) return OpenFingerprintLines(std::move(text), options);
  RETURN_IF_ERROR(options.CheckColumnlessFormat(ObjectField::kText));
  return std::make_unique<TextReader>(std::move(text));
}

}  // namespace nearwell::cli
