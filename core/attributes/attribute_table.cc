#include "core/attributes/attribute_table.h"

#include <algorithm>
#include <ranges>

namespace nearwell {
namespace {

Status MalformedIndexError() { return MalformedError("attribute index"); }

}  // namespace

StatusOr<AttributeTable> AttributeTable::Open(ByteReader& directory, uint32_t row_count,
                                              const PageFile& file) {
  AttributeTable table;
  table.row_count_ = row_count;
  ASSIGN_OR_RETURN(table.rows_, Column::Open(directory, row_count, file, PageKind::kItem));
  table.lists_all_paths_ = directory.Get<uint8_t>() != 0;
  for (const PathStatistics& statistics : directory.GetArray<PathStatistics>()) {
    Path& path = table.paths_.emplace_back(statistics, AttributePath(directory.Get<uint8_t>()));
    for (std::string& name : path.names) name = directory.GetString();
  }
  if (table.paths_.empty()) return table;

  const auto key_count = directory.Get<uint32_t>();
  table.posting_count_ = directory.Get<uint32_t>();
  ASSIGN_OR_RETURN(table.dictionary_,
                   Column::Open(directory, key_count + 1, file, PageKind::kIndex));
  ASSIGN_OR_RETURN(table.postings_,
                   Column::Open(directory, table.posting_count_, file, PageKind::kIndex));
  table.samples_ = directory.GetString();
  table.sample_offsets_ = directory.GetArray<uint32_t>();
  const auto has_valid_keys = [&](const Path& path) {
    return std::ranges::is_sorted(path.first_keys) && path.first_keys.back() <= key_count;
  };
  if (!std::ranges::all_of(table.paths_, has_valid_keys) ||
      table.sample_offsets_.size() != DivideRoundingUp(key_count, kSampleInterval) + 1 ||
      !std::ranges::is_sorted(table.sample_offsets_) ||
      table.sample_offsets_.back() != table.samples_.size()) {
    return MalformedIndexError();
  }
  return table;
}

const AttributeTable::Path* AttributeTable::FindPath(const AttributePath& names) const {
  const auto found = std::ranges::lower_bound(paths_, names, {}, &Path::names);
  return found != paths_.end() && found->names == names ? &*found : nullptr;
}

StatusOr<uint32_t> AttributeIndexReader::FindLowerBound(const AttributeTable::Path& path,
                                                        std::string_view key) {
  constexpr uint32_t kInterval = AttributeTable::kSampleInterval;
  const auto type = static_cast<size_t>(GetType(key));
  if (type >= kValueTypes.size()) return path.first_keys.back();
  uint32_t low = path.first_keys[type];
  uint32_t high = path.first_keys[type + 1];
  if (key.size() == 1) return low;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    // The search probes sampled keys for as long as the range has any.
    const uint32_t previous_sample = middle / kInterval * kInterval;
    const uint32_t sample = previous_sample >= low ? previous_sample : previous_sample + kInterval;
    std::string_view probe;
    if (sample < high) {
      probe = table_.GetSample((middle = sample) / kInterval);
    } else {
      ASSIGN_OR_RETURN(const Entry entry, ReadEntry(middle));
      probe = entry.key;
    }
    if (probe < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

StatusOr<uint32_t> AttributeIndexReader::FindLowerBoundFrom(const AttributeTable::Path& path,
                                                            uint32_t first, std::string_view key) {
  for (const uint32_t ordinal : {first, first + 1}) {
    if (ordinal == path.first_keys.back()) return ordinal;
    ASSIGN_OR_RETURN(const Entry entry, ReadEntry(ordinal));
    if (entry.key >= key) return ordinal;
  }
  return FindLowerBound(path, key);
}

StatusOr<AttributeIndexReader::Entry> AttributeIndexReader::ReadEntry(uint32_t ordinal) {
  ASSIGN_OR_RETURN(const std::string_view bytes, dictionary_.Get(table_.dictionary_, ordinal, io_));
  if (bytes.size() < sizeof(uint32_t)) return MalformedIndexError();
  return Entry{LoadUnaligned<uint32_t>(bytes.data()), bytes.substr(sizeof(uint32_t))};
}

StatusOr<AttributeIndexReader::PostingRange> AttributeIndexReader::GetPostingRange(uint32_t begin,
                                                                                   uint32_t end) {
  ASSIGN_OR_RETURN(const Entry first, ReadEntry(begin));
  ASSIGN_OR_RETURN(const Entry last, ReadEntry(end));
  if (first.first_posting > last.first_posting || last.first_posting > table_.posting_count_)
    return MalformedIndexError();
  return PostingRange{first.first_posting, last.first_posting};
}

StatusOr<std::span<const uint32_t>> AttributeIndexReader::ReadPostings(PostingRange& range) {
  ASSIGN_OR_RETURN(const std::string_view bytes,
                   postings_.GetRun(table_.postings_, range.begin, range.end, io_));
  const std::span<const uint32_t> rows = AsSpan<uint32_t>(bytes);
  if (rows.empty()) return MalformedIndexError();
  range.begin += static_cast<uint32_t>(rows.size());
  return rows;
}

}  // namespace nearwell
