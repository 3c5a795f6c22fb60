#pragma once

#include "client/readers/csv/object_columns.h"
#include "client/readers/fingerprint.h"

namespace nearwell::cli {

// The role and the format of each column of a table.
struct CsvLayout {
  struct Column {
    std::string name;
    ColumnNumberParser number_parser{};
    ColumnType type = ColumnType::kString;
  };

  struct FieldColumn {
    std::vector<size_t> columns;  // The cells of several are joined by spaces.
    FingerprintDecoder fingerprint_decoder{};
  };

  std::vector<std::string> header{};  // The cells as written. It is empty if there is no header.
  std::vector<Column> columns{};
  std::optional<size_t> id{};
  bool is_id_guessed = false;
  ObjectColumns object{};
  std::vector<FieldColumn> fields{};  // Parallel to ReadOptions::named_fields.
  std::vector<size_t> attributes{};
  ObjectSchema schema{};
  FingerprintDecoder fingerprint_decoder{};
  // Whether `--format csv` wrote the table, as its columns `id` and `attributes` show.
  bool is_export = false;
  // The position of the header or, without one, of the first row.
  size_t offset = 0;
  uint64_t line = 0;

  // Reports each inference to `options.on_notice`, and fails where the sample is ambiguous. The
  // sample must have a line.
  static StatusOr<CsvLayout> Infer(const CsvSample& sample, const ReadOptions& options);
};

}  // namespace nearwell::cli
