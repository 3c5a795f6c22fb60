// Searches for a linearization of a history, by the algorithm of Wing and Gong with Lowe's
// memoization of visited configurations.
#pragma once

#include <vector>

#include "base/status.h"
#include "tests/stress/history/operation.h"

namespace nearwell::history {

// Returns OK if `operations` have an order that agrees with their intervals, and in which the
// sequential model gives their results from `initial_state`. Every operation must be in that order.
// One of unknown outcome must take effect, with any result.
//
// Returns DATA_LOSS, with the operations at which the longest valid prefix ends, if there is no
// such order, and RESOURCE_EXHAUSTED if the search is too large to decide.
Status CheckLinearizable(const State& initial_state, std::vector<Operation> operations);

}  // namespace nearwell::history
