#include "client/cli/seen_ids.h"

#include <algorithm>
#include <charconv>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/integers.h"

namespace nearwell::cli {

std::optional<uint64_t> SeenIds::ParseSuffix(std::string_view id) {
  if (!prefix_) prefix_ = id.substr(0, id.find_last_not_of("0123456789") + 1);
  if (!id.starts_with(*prefix_)) return std::nullopt;
  const std::string_view digits = id.substr(prefix_->size());
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  const bool plain = error == std::errc() && end == digits.end() && !HasLeadingZero(digits);
  return plain ? std::optional(number) : std::nullopt;
}

std::optional<RowStream::Location> SeenIds::Add(std::string_view id, RowStream::Location location) {
  if (const std::optional<uint64_t> number = ParseSuffix(id)) {
    const auto above = runs_.empty() || *number >= runs_.back().first
                           ? runs_.end()
                           : std::ranges::upper_bound(runs_, *number, {}, &IdRun::first);
    if (above != runs_.begin()) {
      IdRun& run = above[-1];
      const uint64_t step = *number - run.first;
      const RowStream::Location run_location = {run.location.file_index,
                                                run.location.row_number + step};
      if (step < run.count) return run_location;
      if (above == runs_.end() && step == run.count && run_location == location) {
        ++run.count;
        return std::nullopt;
      }
    }
    if (above == runs_.end()) {
      runs_.push_back({*number, 1, location});
      return std::nullopt;
    }
  }
  const XXH128_hash_t hash = XXH3_128bits(id.data(), id.size());
  const auto [earlier, is_new] = hashed_ids_.try_emplace(Key{hash.low64, hash.high64}, location);
  return is_new ? std::nullopt : std::optional(earlier->second);
}

}  // namespace nearwell::cli
