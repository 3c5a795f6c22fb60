#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>
#include <vector>

#include "core/query/ordering.h"
#include "core/query/search_options.h"

namespace nearwell {

// Applies `tie_break` and `group_by` to answers, exactly.
//
// The result is that of taking every item in order of distance, tie-break and id, and skipping one
// that has a value whose group is full. A search finds a prefix of that order. While it yields too
// few hits, the search is repeated without the full groups and the hits so far.
class HitArranger {
 public:
  // Searches the given snapshot for the current query.
  using SearchFunction = absl::FunctionRef<StatusOr<Answer>(const Snapshot&, SearchParams)>;

  static StatusOr<HitArranger> Create(const SearchOptions& options, SearchParams params,
                                      AttributeResolver& resolver);

  // Returns the parameters of the search whose answer Arrange() takes.
  SearchParams GetFirstSearchParams() const { return GetSearchParams(params_.k); }

  Status Arrange(const Snapshot& snapshot, SearchFunction search, const TaskContext& context,
                 Answer& answer) const;

 private:
  using GroupSizes = std::map<std::string, uint32_t>;  // Keyed by sort key.

  HitArranger(SearchParams params, uint32_t group_size)
      : params_(params), group_size_(group_size) {}

  // Returns the parameters of a search that is likely to yield `hit_count` hits.
  SearchParams GetSearchParams(uint64_t hit_count) const;
  // Sorts each run of equal distances by the tie-break.
  Status BreakTies(const Snapshot& snapshot, std::span<Hit> hits) const;
  // Moves to `accepted` those of `hits` whose groups have room, until it has k.
  Status AcceptHits(const Snapshot& snapshot, std::span<const Hit> hits, GroupSizes& group_sizes,
                    std::vector<Hit>& accepted) const;
  StatusOr<Snapshot> ExcludeDecidedItems(Snapshot snapshot, const GroupSizes& group_sizes,
                                         std::span<const Hit> accepted,
                                         const TaskContext& context) const;

  SearchParams params_;
  uint32_t group_size_;
  std::optional<AttributePath> group_by_;
  std::optional<Ordering> tie_break_;
};

}  // namespace nearwell
