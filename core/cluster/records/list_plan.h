// Chooses how deep each clause's lists go. The choice affects only speed.
//
// A row that is in no list is at least as far as the weighted sum of the frontiers. If that exceeds
// the radius, only listed rows can be hits. Deeper lists cost more to find and to visit, but leave
// fewer rows whose other distances must be computed.
#pragma once

#include <optional>
#include <vector>

#include "core/cluster/records/record_sample.h"

namespace nearwell {

// Describes one query's list of one clause. The bounds are weighted.
struct ListBounds {
  double nearest;   // No row is nearer than this.
  double frontier;  // No row outside the list is nearer than this.
  double row_count;
};

// Returns a bit for each of a minimal set of lists that together hold every row within `radius`, or
// nullopt if even all of them do not.
std::optional<FieldMask> ChooseEssentialLists(std::span<const ListBounds> lists, double radius);

inline double CountListedRows(std::span<const ListBounds> lists, FieldMask essential) {
  double count = 0;
  for (size_t i = 0; i < lists.size(); ++i)
    count += (essential >> i & 1) != 0 ? lists[i].row_count : 0;
  return count;
}

struct ListPlan {
  // Indexed by clause. One that the queries lack has its missing distance as its frontier.
  std::vector<ListDepth> depths;

  // Plans for the queries at `positions`, which all have the same fields.
  static ListPlan Create(const RecordIndex& index, const RecordQueries& queries,
                         std::span<const uint32_t> positions, const RecordSample& sample,
                         double radius);
};

// Returns the number of distinct objects that the queries at `positions` have in `field`.
size_t CountDistinctValues(const DistinctValues& field, std::span<const uint32_t> positions);

}  // namespace nearwell
