#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/readers/reader.h"

namespace nearwell::cli {

// Reads the rows of several files in order. Errors name the file and the row.
class RowStream {
 public:
  struct Location {
    size_t file_index;
    uint64_t row_number;

    bool operator==(const Location&) const = default;
  };

  // Fails if any file cannot be opened, or conflicts with the schema of an earlier one. Pipes after
  // the first file are opened only when they are reached. If `options` has column profiles, tables
  // are first read through, to give each column one type.
  static StatusOr<RowStream> Open(std::vector<std::string> paths, ReadOptions options);

  // Behaves as Reader::Next(), but clears `row` first.
  StatusOr<bool> Next(Row& row);

  ObjectField field() const { return options_.field; }
  std::span<const NamedField> named_fields() const { return options_.named_fields; }
  // The schema of the options, completed by the files that have been opened.
  const ObjectSchema& schema() const { return options_.schema; }
  // These describe the last row that was read.
  Location location() const { return {file_index_, reader_->row_number()}; }
  bool has_implicit_ids() const { return reader_->has_implicit_ids(); }
  // From 0 to 1, if the sizes of the files are known.
  std::optional<double> fraction_read() const;

  // Returns text such as "a.csv, line 3". Another thread may call it for a row that has been read.
  std::string FormatLocation(Location location) const;
  // If the details of `status` give the index of an element of a request, names that element's row
  // in the message. `locations` has an entry for each element.
  Status AddRowLocation(Status status, std::span<const Location> locations) const;

 private:
  struct File {
    std::string path;
    uint64_t size = 0;
    bool is_profiled = false;
    Reader::RowFormatter row_formatter{};

    std::string name() const { return path == kStandardInput ? "standard input" : path; }
    // Returns `status` as an error of this whole file.
    Status MakeFinal(const Status& status) const;
  };

  explicit RowStream(ReadOptions options) : options_(std::move(options)) {}

  OpenedReader OpenFile(File& file, bool report_notices);
  Status ProfileColumns(File& file, Reader& reader);
  Status ChooseColumnTypes();

  ReadOptions options_;
  std::vector<File> files_;
  // The names in ReadOptions::types that no file is known to have.
  std::set<std::string> unmatched_type_names_;
  size_t file_index_ = 0;
  std::unique_ptr<Reader> reader_;
};

}  // namespace nearwell::cli
