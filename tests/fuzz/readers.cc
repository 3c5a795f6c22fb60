// Reads arbitrary bytes in each file format. Reading must terminate, and yield only items that a
// server can parse.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "client/readers/reader.h"

namespace nearwell::cli {
namespace {

void ReadAll(Reader& reader, const ReadOptions& options, size_t max_rows) {
  Row row;
  for (size_t rows = 0; rows <= max_rows; ++rows, row.Clear()) {
    const StatusOr<bool> found = reader.Next(row);
    reader.row_formatter()(reader.row_number());
    if (absl::IsInvalidArgument(found.status())) continue;
    if (!found.value_or(false)) return;
    std::string encoded;
    AppendItem(row, options.field, options.named_fields, encoded);
    if (!v1::UpsertRequest().ParseFromString(encoded)) std::abort();
  }
  std::abort();
}

// `kind` selects the file name and object field, and `flags` selects the other ReadOptions.
void Fuzz(uint8_t kind, uint8_t flags, std::string_view content) {
  constexpr std::array kNames = {"a.csv", "a.json",  "a.jsonl", "a.txt", "a.fps",
                                 "a.npy", "a.fvecs", "a.bvecs", "a.npz"};
  static const int kFile = memfd_create("input", 0);
  if (ftruncate(kFile, 0) != 0 || pwrite(kFile, content.data(), content.size(), 0) < 0)
    std::abort();
  ReadOptions options{.field = static_cast<ObjectField>(kind / kNames.size() % 3)};
  if ((flags & 1) != 0) options.id = (flags & 2) != 0 ? "1" : "a";
  if ((flags & 4) != 0) options.object = (flags & 8) != 0 ? "1:2" : "b";
  if ((flags & 16) != 0) options.header = (flags & 32) != 0;
  if ((flags & 192) == 192) options.encoding = (flags & 32) != 0 ? "utf-16" : "shift_jis";
  options.column_profiles = std::make_shared<ColumnProfiles>();
  options.allow_id_only = (flags & 64) != 0;
  if ((flags & 3) == 2) options.schema.coordinates = {"b", "a"};
  if ((flags & 12) == 8) options.base = (flags & 32) != 0 ? 2 : 10;
  if (kind >= 200) {
    options.named_fields = {
        {"a", ObjectField::kVector}, {"b", ObjectField::kText}, {"c", ObjectField::kBits}};
  }
  StatusOr<Input> input = Input::Open(fmt::format("/proc/self/fd/{}", kFile));
  const OpenedReader reader = OpenReader(*std::move(input), kNames[kind % kNames.size()], options);
  // gzip can shrink a file about a thousand times.
  if (reader.ok() && (*reader)->ProfileColumns().ok() && (*reader)->ChooseColumnTypes().ok())
    ReadAll(**reader, options, 1100 * content.size());
}

}  // namespace
}  // namespace nearwell::cli

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size >= 2)
    nearwell::cli::Fuzz(data[0], data[1], {reinterpret_cast<const char*>(data) + 2, size - 2});
  return 0;
}
