#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/attributes/value_key.h"
#include "storage/column.h"

namespace nearwell {

// The attributes of a sequence of rows, with an inverted index of their values. Immutable.
//
// The index has a sorted dictionary of keys for each path, and the ascending rows of each key. Both
// are in pages, and in the same order, so a range of keys is one range of postings. A path is not
// indexed if its values are long or numerous, and must then be scanned.
class AttributeTable {
 public:
  // The limits on the paths that a table lists.
  static constexpr size_t kMaxPathCount = 1024;
  static constexpr size_t kMaxPathBytes = 256;

  struct PathStatistics {
    // The ordinal of the first key of each type, and that of the end.
    std::array<uint32_t, kValueTypes.size() + 1> first_keys;
    TypeMask types;
    // These are booleans. They are read from disk, where a bool could have an invalid value.
    uint8_t is_indexed;
    uint8_t is_single_valued;  // No row has two postings.
    uint8_t is_dense;          // Every row has a posting.
  };

  struct Path : PathStatistics {
    AttributePath names;
  };

  // Writes `rows` to `pages`, and the metadata that Open() reads to `directory`. Unless
  // `with_index` is set, no path is listed.
  static void Write(std::span<const std::string_view> rows, bool with_index, PageWriter& pages,
                    ByteWriter& directory);
  static StatusOr<AttributeTable> Open(ByteReader& directory, uint32_t row_count,
                                       const PageFile& file);

  uint32_t row_count() const { return row_count_; }
  const Column& rows() const { return rows_; }

  // Sorted by name.
  std::span<const Path> paths() const { return paths_; }
  // Returns false if a row may have a path that is not in paths().
  bool lists_all_paths() const { return lists_all_paths_; }
  // Returns null if `names` is not in paths().
  const Path* FindPath(const AttributePath& names) const;

 private:
  friend class AttributeIndexReader;
  class Builder;

  // One key in this many is kept in memory, so that a lookup reads one or two pages.
  static constexpr uint32_t kSampleInterval = 64;

  std::string_view GetSample(size_t index) const {
    return std::string_view(samples_).substr(sample_offsets_[index],
                                             sample_offsets_[index + 1] - sample_offsets_[index]);
  }

  uint32_t row_count_ = 0;
  uint32_t posting_count_ = 0;
  bool lists_all_paths_ = false;
  Column rows_;
  // Each entry is the offset of its first posting, then its key. The last has only an offset.
  Column dictionary_;
  Column postings_;
  std::vector<Path> paths_;
  std::string samples_;
  std::vector<uint32_t> sample_offsets_;
};

// Reads the index of an AttributeTable, keeping its current pages pinned. Not thread-safe.
class AttributeIndexReader {
 public:
  struct Entry {
    uint32_t first_posting;
    std::string_view key;  // Valid until the next call on the dictionary.
  };

  struct PostingRange {
    uint32_t begin;
    uint32_t end;
  };

  explicit AttributeIndexReader(const AttributeTable& table) : table_(table) {}

  // Returns the ordinal of the first key of `path` that is not less than `key`.
  StatusOr<uint32_t> FindLowerBound(const AttributeTable::Path& path, std::string_view key);
  // Like FindLowerBound(), but faster if the result is `first` or the next. It is at least `first`.
  StatusOr<uint32_t> FindLowerBoundFrom(const AttributeTable::Path& path, uint32_t first,
                                        std::string_view key);
  // `ordinal` may be the end of a path.
  StatusOr<Entry> ReadEntry(uint32_t ordinal);
  // Returns the postings of the keys with ordinals in [`begin`, `end`).
  StatusOr<PostingRange> GetPostingRange(uint32_t begin, uint32_t end);

  // Returns the rows of a non-empty prefix of `range`, which must not be empty, and advances it.
  // They are valid until the next call.
  StatusOr<std::span<const uint32_t>> ReadPostings(PostingRange& range);

 private:
  const AttributeTable& table_;
  ColumnReader dictionary_;
  ColumnReader postings_;
  IoCounters io_;
};

}  // namespace nearwell
