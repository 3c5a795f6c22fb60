#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "core/attributes/attribute_table.h"
#include "core/filter/predicate.h"
#include "core/filter/slot_set.h"
#include "core/runtime/task_context.h"

namespace nearwell {

// Finds the rows of one AttributeTable that match a leaf, through the index if its path has one.
// The arguments must outlive it. Not thread-safe.
class TableMatcher {
 public:
  TableMatcher(const AttributeTable& table, const Predicate& leaf, const TaskContext& context);

  // Looks up the leaf's keys, and returns the work of FindAll() in units of one posting. It may
  // return early with any value above `max_cost`.
  StatusOr<size_t> EstimateCost(size_t max_cost);

  StatusOr<SlotSet> FindAll();
  // Returns some matching row that `is_eligible` accepts, or nullopt.
  StatusOr<std::optional<uint32_t>> FindAny(absl::FunctionRef<bool(uint32_t row)> is_eligible);

  // Returns whether the encoded `attributes` match `leaf`. `key` is scratch.
  static bool Matches(std::string_view attributes, const Predicate& leaf, std::string& key);

  // The work of testing one row's attributes, and one key of the dictionary.
  static constexpr size_t kRowCost = 128;
  static constexpr size_t kKeyCost = 16;

 private:
  using PostingRange = AttributeIndexReader::PostingRange;
  // Each returns false to end the iteration.
  using RangeVisitor = absl::FunctionRef<StatusOr<bool>(PostingRange)>;
  using RowVisitor = absl::FunctionRef<bool(uint32_t)>;

  enum class Method : uint8_t { kNoMatch, kIndex, kScan };

  // Sets `posting_ranges_` and `posting_count_`, unless they are set.
  Status LookUpPostings();
  // Visits the postings of the matching keys.
  Status ForEachPostingRange(RangeVisitor visit);
  StatusOr<SlotSet> ReadRows(std::span<const PostingRange> ranges, size_t posting_count);
  Status ScanRows(RowVisitor visit);

  const AttributeTable& table_;
  const Predicate& leaf_;
  const TaskContext& context_;
  const AttributeTable::Path* const path_;
  Method method_ = Method::kScan;
  AttributeIndexReader index_{table_};
  std::optional<absl::InlinedVector<PostingRange, 2>> posting_ranges_;
  size_t posting_count_ = 0;
};

}  // namespace nearwell
