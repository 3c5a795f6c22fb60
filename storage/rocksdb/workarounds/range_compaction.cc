#include "storage/rocksdb/workarounds/range_compaction.h"

#include <rocksdb/metadata.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "storage/rocksdb/workarounds/rewrite.h"

namespace nearwell {
namespace {

using File = rocksdb::SstFileMetaData;
using Files = std::span<const File>;
using Levels = std::vector<rocksdb::LevelMetaData>;

// Returns the files of `level` that overlap the key range spanned by `files`.
std::vector<File> FindOverlappingFiles(const rocksdb::LevelMetaData& level, Files files) {
  const std::string first = std::ranges::min(files, {}, &File::smallestkey).smallestkey;
  const std::string last = std::ranges::max(files, {}, &File::largestkey).largestkey;
  const auto overlaps = [&](const File& file) {
    return first <= file.largestkey && file.smallestkey <= last;
  };
  return level.files | std::views::filter(overlaps) | std::ranges::to<std::vector>();
}

uint64_t SumFileBytes(Files files) {
  return std::ranges::fold_left(files | std::views::transform(&File::size), uint64_t{0},
                                std::plus());
}

// Compacts key ranges level by level, in key order within each level. Below level 0 each step
// takes a few files, so that it needs little free space and blocks other compactions, or a reopen,
// only briefly.
class RangeCompactionJob {
 public:
  RangeCompactionJob(Database& database, ColumnFamily column_family, const KeyRanges& ranges)
      : database_(database),
        column_family_(column_family),
        target_file_bytes_(database.options().GetTargetFileBytes(column_family)),
        ranges_(ranges),
        begin_(ranges.front().begin),
        end_(ranges.back().end),
        next_key_(begin_) {}

  bool done() const { return done_; }

  // Runs one step. Returns Aborted if it conflicts with another compaction.
  rocksdb::Status RunStep(const DatabaseHandle& handle) {
    if (!max_sequence_) max_sequence_ = handle.db().GetLatestSequenceNumber();
    levels_ = ListLevels(handle);
    for (; level_ < levels_.size(); ++level_, next_key_ = begin_) {
      const std::vector<File> pending_files = ListPendingFiles();
      if (!pending_files.empty()) return CompactNextFiles(handle, pending_files);
    }
    done_ = true;
    return {};
  }

 private:
  // GetColumnFamilyMetaData may lag behind the version that CompactFiles uses. RocksDB
  // 10.4 fixes that (pull request 13654).
  Levels ListLevels(const DatabaseHandle& handle) const {
    std::vector<rocksdb::ColumnFamilyMetaData> column_families;
    handle.db().GetAllColumnFamilyMetaData(&column_families);
    const std::string& name = handle.GetColumnFamily(column_family_)->GetName();
    return std::move(
        std::ranges::find(column_families, name, &rocksdb::ColumnFamilyMetaData::name)->levels);
  }

  bool OverlapsRangeFrom(std::string_view key, const File& file) const {
    return key <= file.largestkey &&
           OverlapsAny(ranges_, std::max<std::string_view>(key, file.smallestkey), file.largestkey);
  }

  bool IsBottommostLevel() const {
    return std::ranges::none_of(std::span(levels_).subspan(level_ + 1), [&](const auto& level) {
      return std::ranges::any_of(level.files,
                                 [&](const File& file) { return OverlapsRangeFrom(begin_, file); });
    });
  }

  std::vector<File> ListPendingFiles() const {
    const bool bottommost = IsBottommostLevel();
    const auto is_pending = [&](const File& file) {
      return OverlapsRangeFrom(next_key_, file) && file.smallest_seqno <= max_sequence_ &&
             !(bottommost && output_paths_.contains(file.db_path + file.name));
    };
    return levels_[level_].files | std::views::filter(is_pending) | std::ranges::to<std::vector>();
  }

  // Returns the shallowest level to which the current level's files can be written.
  const rocksdb::LevelMetaData& GetMinOutputLevel() const {
    return levels_[std::max<size_t>(level_, 1)];
  }

  // Returns the output level. Empty levels are skipped, since the same files would only be written
  // again.
  const rocksdb::LevelMetaData& PickOutputLevel() const {
    if (IsBottommostLevel()) return GetMinOutputLevel();
    const auto has_files = [](const auto& level) { return !level.files.empty(); };
    return *std::ranges::find_if(std::span(levels_).subspan(level_ + 1), has_files);
  }

  // Returns how many leading files of `pending_files` to compact in one step.
  size_t CountStepInputs(Files pending_files, const rocksdb::LevelMetaData& output_level) const {
    const auto fits = [&](Files files) {
      return std::max(SumFileBytes(FindOverlappingFiles(levels_[level_], files)),
                      SumFileBytes(FindOverlappingFiles(output_level, files))) <=
             target_file_bytes_;
    };
    size_t count = 1;
    while (count < pending_files.size() && fits(pending_files.first(count + 1))) ++count;
    return count;
  }

  rocksdb::Status CompactNextFiles(const DatabaseHandle& handle, Files pending_files) {
    const rocksdb::LevelMetaData& output_level = PickOutputLevel();
    // The files of level 0 overlap, so they must be compacted together.
    const size_t count =
        level_ == 0 ? pending_files.size() : CountStepInputs(pending_files, output_level);
    const Files inputs = level_ == 0 ? Files(levels_[0].files) : pending_files.first(count);
    const std::vector<File> overlapping_files = FindOverlappingFiles(output_level, inputs);
    // CompactFiles would also reject these inputs, but each call ends with a directory scan.
    if (std::ranges::any_of(inputs, &File::being_compacted) ||
        std::ranges::any_of(overlapping_files, &File::being_compacted)) {
      return rocksdb::Status::Aborted();
    }

    // A small file of scattered deletes may span a whole level, including other collections. It is
    // first split into the level above the output level, which must not be level 0. Each resulting
    // file overlaps one file, or two that share a key, so it is not split again.
    if (overlapping_files.size() > 2 && SumFileBytes(overlapping_files) > 2 * target_file_bytes_ &&
        output_level.level > GetMinOutputLevel().level) {
      return RunCompaction(handle, inputs, output_level.level - 1, GetSplitKeys(overlapping_files));
    }
    rocksdb::Status status = RunCompaction(handle, inputs, output_level.level, {});
    if (status.ok())
      next_key_ = count < pending_files.size() ? pending_files[count].smallestkey : end_;
    return status;
  }

  std::vector<std::string> GetSplitKeys(Files files) const {
    std::vector<std::string> split_keys = {begin_};
    for (const File& file : files) {
      if (begin_ < file.smallestkey && file.smallestkey < end_)
        split_keys.push_back(file.smallestkey);
    }
    split_keys.push_back(end_);
    return split_keys;
  }

  rocksdb::Status RunCompaction(const DatabaseHandle& handle, Files inputs, int level,
                                std::vector<std::string> split_keys) {
    const Rewrite rewrite{.column_family = column_family_,
                          .inputs = {std::from_range, inputs | std::views::transform(&File::name)},
                          .level = level,
                          .split_keys = std::move(split_keys)};
    std::vector<std::string> outputs;
    rocksdb::Status status = RewriteFiles(database_, handle, rewrite, outputs);
    if (status.ok()) output_paths_.insert_range(outputs);
    return status.IsInvalidArgument() && IsAnyFileMissing(handle, inputs)
               ? rocksdb::Status::Aborted()
               : status;
  }

  // Returns whether another compaction has removed any of `files` from the current level.
  bool IsAnyFileMissing(const DatabaseHandle& handle, Files files) const {
    const Levels current_levels = ListLevels(handle);
    return std::ranges::any_of(files, [&](const File& file) {
      return !std::ranges::contains(current_levels[level_].files, file.name, &File::name);
    });
  }

  Database& database_;
  const ColumnFamily column_family_;
  const uint64_t target_file_bytes_;
  const KeyRanges& ranges_;
  const std::string begin_;
  const std::string end_;
  std::optional<rocksdb::SequenceNumber> max_sequence_;  // Files of later writes are skipped.
  Levels levels_;                                        // Refreshed by each step.
  size_t level_ = 0;
  std::string next_key_;
  std::set<std::string> output_paths_;
  bool done_ = false;
};

}  // namespace

bool OverlapsAny(const KeyRanges& ranges, std::string_view first_key, std::string_view last_key) {
  const auto range =
      std::ranges::upper_bound(ranges, first_key, std::less<>(), &CompactionRange::end);
  return range != ranges.end() && range->begin <= last_key;
}

Status CompactKeyRanges(Database& database, ColumnFamily column_family, const KeyRanges& ranges) {
  constexpr std::chrono::milliseconds kRetryDelay{20};
  if (ranges.empty()) return OkStatus();
  for (RangeCompactionJob job(database, column_family, ranges); !job.done();) {
    bool blocked = false;
    RETURN_IF_ERROR(database.Write([&](const DatabaseHandle& handle) {
      const rocksdb::Status status = job.RunStep(handle);
      blocked = status.IsAborted();
      return blocked ? rocksdb::Status() : status;
    }));
    if (blocked) std::this_thread::sleep_for(kRetryDelay);
  }
  return OkStatus();
}

}  // namespace nearwell
