#pragma once

#include <absl/functional/function_ref.h>

#include "core/index/inverted/term_index.h"
#include "core/search/index.h"

namespace nearwell {

// Expands a node of a search that takes `terms` in order, and scores each document at its first
// occurrence. The documents with no term come last. get_bound(i) bounds the distance of a document
// that has none of the first i terms.
Status ExpandInTermOrder(const TermIndex& index, std::span<const WeightedTerm> terms,
                         absl::FunctionRef<float(size_t)> get_bound, const Expansion& expansion);

}  // namespace nearwell
