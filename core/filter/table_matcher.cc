#include "core/filter/table_matcher.h"

namespace nearwell {
namespace {

// Cancellation is checked after this many rows or keys.
constexpr uint32_t kCheckInterval = 16'384;

}  // namespace

TableMatcher::TableMatcher(const AttributeTable& table, const Predicate& leaf,
                           const TaskContext& context)
    : table_(table), leaf_(leaf), context_(context), path_(table.FindPath(leaf.path)) {
  if (path_ == nullptr ? table.lists_all_paths() : (path_->types & leaf.GetTypes()) == 0) {
    method_ = Method::kNoMatch;
  } else if (path_ != nullptr && path_->is_indexed != 0) {
    method_ = Method::kIndex;
  }
}

bool TableMatcher::Matches(std::string_view attributes, const Predicate& leaf, std::string& key) {
  bool matches = false;
  ForEachKey(attributes, leaf.path, key,
             [&](std::string_view value_key) { matches = matches || leaf.Accepts(value_key); });
  return matches;
}

StatusOr<size_t> TableMatcher::EstimateCost(size_t max_cost) {
  if (method_ != Method::kIndex)
    return method_ == Method::kScan ? kRowCost * table_.row_count() : 0;
  size_t lookup_cost = 0;
  for (const KeyRange& range : leaf_.ranges) {
    const size_t type = std::to_underlying(GetType(range.begin));
    const size_t key_count = path_->first_keys[type + 1] - path_->first_keys[type];
    lookup_cost += kKeyCost * (range.test ? key_count : std::bit_width(key_count));
  }
  if (lookup_cost > max_cost) return lookup_cost;
  RETURN_IF_ERROR(LookUpPostings());
  return posting_count_;
}

StatusOr<SlotSet> TableMatcher::FindAll() {
  const uint32_t row_count = table_.row_count();
  if (method_ != Method::kIndex) {
    std::vector<uint32_t> rows;
    RETURN_IF_ERROR(ScanRows([&](uint32_t row) {
      rows.push_back(row);
      return true;
    }));
    return SlotSet::FromList(row_count, std::move(rows));
  }
  RETURN_IF_ERROR(LookUpPostings());
  if (path_->is_dense == 0 || path_->is_single_valued == 0 || 2 * posting_count_ <= row_count)
    return ReadRows(*posting_ranges_, posting_count_);

  // Each row has exactly one posting, so it is cheaper to remove those that do not match.
  ASSIGN_OR_RETURN(PostingRange remaining,
                   index_.GetPostingRange(path_->first_keys.front(), path_->first_keys.back()));
  std::vector<PostingRange> gaps;
  for (const PostingRange range : *posting_ranges_)
    gaps.push_back({std::exchange(remaining.begin, range.end), range.begin});
  gaps.push_back(remaining);
  ASSIGN_OR_RETURN(const SlotSet other_rows, ReadRows(gaps, row_count - posting_count_));
  SlotSet rows = SlotSet::CreateFull(row_count);
  rows.Subtract(other_rows);
  return rows;
}

StatusOr<std::optional<uint32_t>> TableMatcher::FindAny(RowVisitor is_eligible) {
  std::optional<uint32_t> found;
  const auto visit_row = [&](uint32_t row) {
    if (is_eligible(row)) found = row;
    return !found;
  };
  const auto visit_range = [&](PostingRange range) -> StatusOr<bool> {
    while (!found && range.begin < range.end) {
      ASSIGN_OR_RETURN(const std::span<const uint32_t> rows, index_.ReadPostings(range));
      if (!std::ranges::all_of(rows, visit_row)) break;
    }
    return !found;
  };
  RETURN_IF_ERROR(method_ == Method::kIndex ? ForEachPostingRange(visit_range)
                                            : ScanRows(visit_row));
  return found;
}

Status TableMatcher::LookUpPostings() {
  if (posting_ranges_) return OkStatus();
  return ForEachPostingRange([&, &ranges = posting_ranges_.emplace()](PostingRange range) {
    posting_count_ += range.end - range.begin;
    if (!ranges.empty() && ranges.back().end == range.begin) {
      ranges.back().end = range.end;
    } else {
      ranges.push_back(range);
    }
    return true;
  });
}

Status TableMatcher::ForEachPostingRange(RangeVisitor visit) {
  for (const KeyRange& range : leaf_.ranges) {
    if ((path_->types & ToMask(GetType(range.begin))) == 0) continue;
    ASSIGN_OR_RETURN(const uint32_t begin, index_.FindLowerBound(*path_, range.begin));
    ASSIGN_OR_RETURN(const uint32_t end, index_.FindLowerBoundFrom(*path_, begin, range.end));
    for (uint32_t ordinal = begin, next = begin; ordinal < end; ordinal = next) {
      next = range.test ? ordinal + 1 : end;
      if (range.test) {
        if (next % kCheckInterval == 0) RETURN_IF_ERROR(context_.Check());
        ASSIGN_OR_RETURN(const AttributeIndexReader::Entry entry, index_.ReadEntry(ordinal));
        if (!range.test(entry.key)) continue;
      }
      ASSIGN_OR_RETURN(const PostingRange postings, index_.GetPostingRange(ordinal, next));
      ASSIGN_OR_RETURN(const bool continues, visit(postings));
      if (!continues) return OkStatus();
    }
  }
  return OkStatus();
}

StatusOr<SlotSet> TableMatcher::ReadRows(std::span<const PostingRange> ranges,
                                         size_t posting_count) {
  const uint32_t row_count = table_.row_count();
  std::optional<Bitmap> bitmap;
  if (!SlotSet::PrefersList(row_count, posting_count)) bitmap.emplace(row_count);
  std::vector<uint32_t> list;
  for (PostingRange range : ranges) {
    while (range.begin < range.end) {
      ASSIGN_OR_RETURN(const std::span<const uint32_t> rows, index_.ReadPostings(range));
      bitmap ? bitmap->InsertAll(rows) : list.append_range(rows);
    }
  }
  return bitmap ? SlotSet::FromBitmap(row_count, *std::move(bitmap))
                : SlotSet::FromList(row_count, std::move(list));
}

Status TableMatcher::ScanRows(RowVisitor visit) {
  ColumnReader reader;
  IoCounters io;
  std::string key;
  for (uint32_t row = 0; method_ == Method::kScan && row < table_.row_count(); ++row) {
    if (row % kCheckInterval == 0) RETURN_IF_ERROR(context_.Check());
    ASSIGN_OR_RETURN(const std::string_view attributes, reader.Get(table_.rows(), row, io));
    if (Matches(attributes, leaf_, key) && !visit(row)) break;
  }
  return OkStatus();
}

}  // namespace nearwell
