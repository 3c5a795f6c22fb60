#pragma once

#include "core/cluster/join.h"

namespace nearwell {

// Fails if the fields' option `columns` has the same names in different orders. A join
// compares vectors by position, and would swap their coordinates.
Status CheckColumnOrder(const JoinedField& a, const JoinedField& b);

}  // namespace nearwell
