// NumPy's .npz format: a zip archive with a .npy file for each array.
#include <unistd.h>
#include <zip.h>

#include <algorithm>

#include "client/readers/formats.h"

namespace nearwell::cli {
namespace {

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipEntry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

Status ZipError(std::string_view cause) {
  return Error(StatusCode::kDataLoss, "the zip archive is truncated or corrupt: {}", cause);
}

class ZipEntrySource final : public ByteSource {
 public:
  ZipEntrySource(ZipArchive archive, ZipEntry entry, uint64_t archive_bytes)
      : archive_(std::move(archive)), entry_(std::move(entry)), archive_bytes_(archive_bytes) {}

  // libzip verifies the checksum in the call that finds no more data.
  StatusOr<size_t> Read(std::span<char> buffer) override {
    const zip_int64_t size = zip_fread(entry_.get(), buffer.data(), buffer.size());
    if (size < 0) return ZipError(zip_file_strerror(entry_.get()));
    return size;
  }

  ReadProgress progress() const override { return {.total_bytes = archive_bytes_}; }

 private:
  ZipArchive archive_;
  ZipEntry entry_;
  uint64_t archive_bytes_;
};

// Returns the index of the array called `name`, or of the only array if there is no name.
StatusOr<size_t> FindArray(zip_t* archive, const std::optional<std::string>& name) {
  constexpr std::string_view kExtension = ".npy";
  std::vector<std::string> arrays;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
    const char* const entry = zip_get_name(archive, i, 0);
    if (entry == nullptr || !std::string_view(entry).ends_with(kExtension)) {
      return InvalidArgument(
          "the file is a zip archive, such as .xlsx, but not .npz; extract it, or save the sheet "
          "as CSV");
    }
    arrays.emplace_back(entry, std::strlen(entry) - kExtension.size());
  }
  if (!name && arrays.size() == 1) return 0;
  if (const auto found = std::ranges::find(arrays, name); found != arrays.end()) {
    return found - arrays.begin();
  }
  return InvalidArgument("the archive has the arrays {}; select one with --column",
                         QuoteAll(arrays));
}

}  // namespace

OpenedReader OpenNpz(Input input, const ReadOptions& options) {
  if (options.field == ObjectField::kSparse)
    return InvalidArgument(
        "a SciPy archive cannot be read; load it, and pass the matrix to the Python client's "
        "upsert()");
  RETURN_IF_ERROR(input.MakeSeekable());
  const int descriptor = dup(*input.descriptor());
  ZipArchive archive(zip_fdopen(descriptor, 0, nullptr), zip_discard);
  if (!archive) {
    close(descriptor);
    return ZipError("its central directory cannot be read");
  }
  ASSIGN_OR_RETURN(const size_t index, FindArray(archive.get(), options.object));
  ZipEntry entry(zip_fopen_index(archive.get(), index, 0), zip_fclose);
  if (!entry) return ZipError(zip_strerror(archive.get()));
  ReadOptions array_options = options;
  array_options.object.reset();
  return OpenNpy(Input(std::make_unique<ZipEntrySource>(std::move(archive), std::move(entry),
                                                        input.progress().total_bytes)),
                 array_options);
}

}  // namespace nearwell::cli
