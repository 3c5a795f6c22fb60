// A directory of text files. Each is a document whose id is its relative path.
#include <algorithm>
#include <vector>

#include "base/limits.h"
#include "client/readers/formats.h"

namespace nearwell::cli {
namespace {

namespace fs = std::filesystem;

class DirectoryReader final : public Reader {
 public:
  DirectoryReader(fs::path root, std::vector<std::string> paths, uint64_t total_bytes,
                  std::optional<std::string> encoding)
      : root_(std::move(root)),
        paths_(std::make_shared<const std::vector<std::string>>(std::move(paths))),
        total_bytes_(total_bytes),
        encoding_(std::move(encoding)) {}

  StatusOr<bool> Next(Row& row) override {
    if (next_index_ == paths_->size()) return false;
    // Any error is a bad row, since the next file can still be read.
    const Status status = ReadDocument((*paths_)[next_index_++], row);
    if (!status.ok()) return InvalidArgument("{}", GetStatusMessage(status));
    return row.has_object = true;
  }

  uint64_t row_number() const override { return std::max<size_t>(next_index_, 1) - 1; }
  RowFormatter row_formatter() const override {
    return [paths = paths_](uint64_t index) { return "file " + (*paths)[index]; };
  }
  ReadProgress progress() const override {
    return {total_bytes_ / paths_->size() * next_index_, total_bytes_};
  }
  bool has_implicit_ids() const override { return true; }

 private:
  Status ReadDocument(const std::string& path, Row& row) const {
    if (!ValidateText(path).ok()) return InvalidArgument("the file name is not UTF-8");
    ASSIGN_OR_RETURN(Input input, Input::Open(root_ / path));
    ASSIGN_OR_RETURN(TextBuffer file, TextBuffer::Open(std::move(input), encoding_));
    while (!file.at_end() && file.text().size() <= limits::kDocumentBytes) {
      RETURN_IF_ERROR(file.Extend());
    }
    if (file.text().size() > limits::kDocumentBytes) {
      return InvalidArgument("the file has at least {} bytes; the limit is {}", file.text().size(),
                             limits::kDocumentBytes);
    }
    row.id = path;
    row.text = file.text();
    return ValidateText(row.text);
  }

  fs::path root_;
  std::shared_ptr<const std::vector<std::string>> paths_;
  uint64_t total_bytes_;
  std::optional<std::string> encoding_;
  size_t next_index_ = 0;
};

bool IsHidden(const fs::path& name) { return name.native().starts_with('.'); }

// Returns why `entry` is not imported, or an empty string if it is. `root` must be canonical.
std::string_view GetSkipReason(const fs::directory_entry& entry, const fs::path& root) {
  if (std::error_code ignored; !entry.is_regular_file(ignored)) return "it is not a regular file";
  if (!entry.is_symlink()) return "";
  const fs::path target = fs::canonical(entry).lexically_relative(root);
  if (*target.begin() == "..") return "it links to a file outside the directory";
  return std::ranges::any_of(target, IsHidden) ? "it links to a hidden file" : "";
}

}  // namespace

OpenedReader OpenDirectory(const fs::path& directory, const ReadOptions& options) try {
  RETURN_IF_ERROR(options.CheckColumnlessFormat(ObjectField::kText));
  const fs::path root = fs::canonical(directory);
  std::vector<std::string> paths;
  uint64_t total_bytes = 0;
  for (fs::recursive_directory_iterator entry(root), end; entry != end; ++entry) {
    if (IsHidden(entry->path().filename())) {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink() || !entry->is_directory()) {
      std::string path = entry->path().lexically_relative(root);
      if (const std::string_view reason = GetSkipReason(*entry, root); !reason.empty()) {
        options.on_notice(fmt::format("skipped {}: {}", Quote(path), reason));
        continue;
      }
      paths.push_back(std::move(path));
      total_bytes += entry->file_size();
    }
  }
  if (paths.empty()) return InvalidArgument("the directory has no files to import");
  std::ranges::sort(paths);
  return std::make_unique<DirectoryReader>(root, std::move(paths), total_bytes, options.encoding);
} catch (const fs::filesystem_error& error) {
  return InvalidArgument("{}", error.what());
}

}  // namespace nearwell::cli
