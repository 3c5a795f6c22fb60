#include "client/readers/row_stream.h"

#include <filesystem>
#include <ranges>

namespace nearwell::cli {

StatusOr<RowStream> RowStream::Open(std::vector<std::string> paths, ReadOptions options) {
  RowStream rows(std::move(options));
  rows.unmatched_type_names_.insert_range(std::views::keys(rows.options_.types));
  for (std::string& path : paths) {
    File& file = rows.files_.emplace_back(File{std::move(path)});
    std::error_code ignored;
    if (rows.files_.size() == 1) {
      ASSIGN_OR_RETURN(rows.reader_, rows.OpenFile(file, /*report_notices=*/true));
    } else if (file.path != kStandardInput && !std::filesystem::is_other(file.path, ignored)) {
      RETURN_IF_ERROR(rows.OpenFile(file, /*report_notices=*/false).status());
    } else {
      rows.unmatched_type_names_.clear();
    }
  }
  if (!rows.unmatched_type_names_.empty()) {
    return Error(StatusCode::kFailedPrecondition,
                 "--type names {}, which is not an attribute column",
                 Quote(*rows.unmatched_type_names_.begin()));
  }
  RETURN_IF_ERROR(rows.ChooseColumnTypes());
  return rows;
}

OpenedReader RowStream::OpenFile(File& file, bool report_notices) {
  ReadOptions options = options_;
  options.on_notice = [report_notices, report = options_.on_notice,
                       name = file.name()](std::string_view message) {
    if (report_notices) report(fmt::format("{}: {}", name, message));
  };
  OpenedReader reader = OpenReader(file.path, options);
  RETURN_IF_ERROR(file.MakeFinal(reader.ok() ? ProfileColumns(file, **reader) : reader.status()));
  file.size = (*reader)->progress().total_bytes;
  file.row_formatter = (*reader)->row_formatter();

  // The first file to declare something fixes it for the later ones.
  ObjectSchema declared = (*reader)->schema();
  options_.schema.fps_header.merge(declared.fps_header);
  if (options_.schema.coordinates.empty() && !options_.has_unnamed_vectors) {
    options_.has_unnamed_vectors = declared.coordinates.empty();
    options_.schema.coordinates = std::move(declared.coordinates);
  }
  return reader;
}

Status RowStream::ProfileColumns(File& file, Reader& reader) {
  if (!options_.column_profiles || std::exchange(file.is_profiled, true)) return OkStatus();
  ASSIGN_OR_RETURN(const std::optional<std::vector<std::string>> names, reader.ProfileColumns());
  if (!names) unmatched_type_names_.clear();
  for (const std::string& name : names.value_or({})) unmatched_type_names_.erase(ToLower(name));
  return OkStatus();
}

Status RowStream::ChooseColumnTypes() {
  return options_.column_profiles ? files_[file_index_].MakeFinal(reader_->ChooseColumnTypes())
                                  : OkStatus();
}

// The code is not INVALID_ARGUMENT, since no further row can be read.
Status RowStream::File::MakeFinal(const Status& status) const {
  if (status.ok()) return status;
  return Error(StatusCode::kFailedPrecondition, "{}: {}", name(), GetStatusMessage(status));
}

StatusOr<bool> RowStream::Next(Row& row) {
  row.Clear();
  while (true) {
    StatusOr<bool> found = reader_->Next(row);
    if (!found.ok()) return AddContext(FormatLocation(location()), found.status());
    if (*found || file_index_ + 1 == files_.size()) return found;
    ASSIGN_OR_RETURN(reader_, OpenFile(files_[file_index_ + 1], /*report_notices=*/true));
    ++file_index_;
    RETURN_IF_ERROR(ChooseColumnTypes());
  }
}

std::optional<double> RowStream::fraction_read() const {
  ReadProgress sum = {.bytes_read = reader_->progress().bytes_read};
  for (size_t i = 0; i < files_.size(); ++i) {
    if (files_[i].size == 0 && i >= file_index_) return std::nullopt;
    sum.total_bytes += files_[i].size;
    if (i < file_index_) sum.bytes_read += files_[i].size;
  }
  return static_cast<double>(sum.bytes_read) / static_cast<double>(sum.total_bytes);
}

std::string RowStream::FormatLocation(Location location) const {
  const File& file = files_[location.file_index];
  return fmt::format("{}, {}", file.name(), file.row_formatter(location.row_number));
}

Status RowStream::AddRowLocation(Status status, std::span<const Location> locations) const {
  const ErrorDetails details = GetErrorDetails(status);
  if (!details.index || *details.index >= locations.size()) return status;
  const std::string id = details.id.empty() ? "" : fmt::format(" (id {})", Quote(details.id));
  return SetErrorDetails(Error(status.code(), "{}{}: {}", FormatLocation(locations[*details.index]),
                               id, details.description),
                         details);
}

}  // namespace nearwell::cli
