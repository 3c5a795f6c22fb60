#include "storage/rocksdb/zeroed_tail.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace nearwell {
namespace {

namespace fs = std::filesystem;

struct ZeroedTail {
  fs::path path;
  uint64_t begin;
  uint64_t end;
};

// Returns the offset at which the file's trailing zeros begin.
uint64_t FindTrailingZeros(const fs::path& path, uint64_t file_bytes) {
  constexpr uint64_t kChunkBytes = 64 << 10;
  std::ifstream file(path, std::ios::binary);
  std::string chunk;
  for (uint64_t end = file_bytes; end > 0; end -= chunk.size()) {
    chunk.resize(std::min(end, kChunkBytes));
    file.seekg(static_cast<std::streamoff>(end - chunk.size()));
    if (!file.read(chunk.data(), std::ssize(chunk))) return file_bytes;
    const size_t last = chunk.find_last_not_of('\0');
    if (last != std::string::npos) return end - chunk.size() + last + 1;
  }
  return 0;
}

// Appends the zeroed tail, if any, of the newest non-empty file whose name contains `marker`.
void FindZeroedTail(const fs::path& directory, std::string_view marker,
                    std::vector<ZeroedTail>& tails) {
  // File numbers are padded to six digits only, so a longer name is a newer file.
  const auto get_sort_key = [](const fs::path& path) {
    return std::pair(path.native().size(), path);
  };
  ZeroedTail newest{};
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (!entry.path().filename().native().contains(marker)) continue;
    const uint64_t bytes = entry.file_size(error);
    if (!error && bytes > 0 && get_sort_key(entry) > get_sort_key(newest.path))
      newest = {entry, 0, bytes};
  }
  newest.begin = FindTrailingZeros(newest.path, newest.end);
  if (newest.begin < newest.end) tails.push_back(newest);
}

}  // namespace

bool TruncateZeroedTails(const fs::path& directory, absl::FunctionRef<bool()> verify) {
  std::vector<ZeroedTail> tails;
  FindZeroedTail(directory, ".log", tails);
  FindZeroedTail(directory, "MANIFEST-", tails);
  // An intact record can end in zeros too, so each subset of the files is tried.
  const auto truncate_subset = [&](unsigned subset) {
    std::error_code ignored;
    for (size_t i = 0; i < tails.size(); ++i) {
      resize_file(tails[i].path, (subset >> i & 1) != 0 ? tails[i].begin : tails[i].end, ignored);
    }
  };
  for (unsigned subset = 1; subset < 1U << tails.size(); ++subset) {
    truncate_subset(subset);
    if (verify()) return true;
  }
  truncate_subset(0);
  return false;
}

}  // namespace nearwell
