// The sequential specification of a collection, with searches by brute force.
#pragma once

#include "tests/stress/history/operation.h"

namespace nearwell::history {

// Applies `request` to `state`, and returns its result.
Result ApplyRequest(const Request& request, State& state);

// Returns whether `result` is a correct reply to `request` in `state`. Distances may differ from
// those of ApplyRequest() by rounding, which may also reorder the ties of a text search.
bool IsCorrectResult(const Request& request, const State& state, const Result& result);

}  // namespace nearwell::history
