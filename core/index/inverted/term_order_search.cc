#include "core/index/inverted/term_order_search.h"

namespace nearwell {
namespace {

// Node kFirstTerm + i holds the documents whose first query term has rank i. The node after the
// last term holds the documents with no query term. Expanding a node adds the next one.
constexpr uint32_t kFirstTerm = FrontierEntry::kRoot + 1;

// Scores the unseen documents that contain terms[0], or all unseen documents if `terms` is empty.
Status ScoreTermDocuments(const TermIndex& index, std::span<const WeightedTerm> terms,
                          const Expansion& expansion) {
  const Block& segment_block = expansion.whole_segment;
  Bitmap& seen = expansion.seen();
  std::vector<uint32_t> slots;
  const auto add_if_unseen = [&](uint32_t slot, float /*weight*/) {
    if (!seen.Contains(slot) && !segment_block.Excludes(slot)) slots.push_back(slot);
  };
  ASSIGN_OR_RETURN(const std::vector<TermIndex::Match> matches,
                   index.Find(terms.first(terms.empty() ? 0 : 1), expansion.context.stats.io));
  for (uint32_t slot = 0; terms.empty() && slot < segment_block.count; ++slot)
    add_if_unseen(slot, 0);
  for (const TermIndex::Match& match : matches) match.list().ForEach(add_if_unseen);
  const size_t allowed_count = std::min<size_t>(slots.size(), expansion.remaining_quota());
  seen.InsertAll(slots);
  RETURN_IF_ERROR(expansion.scorer.ScoreSlots(segment_block, std::span(slots).first(allowed_count),
                                              expansion.context));
  RETURN_IF_ERROR(expansion.ConsumeQuota(allowed_count));
  return allowed_count < slots.size() ? QuotaExhaustedError() : OkStatus();
}

}  // namespace

Status ExpandInTermOrder(const TermIndex& index, std::span<const WeightedTerm> terms,
                         absl::FunctionRef<float(size_t)> get_bound, const Expansion& expansion) {
  size_t next = 0;
  if (expansion.node.id != FrontierEntry::kRoot) {
    next = expansion.node.id - kFirstTerm;
    RETURN_IF_ERROR(ScoreTermDocuments(index, terms.subspan(next), expansion));
    if (next++ == terms.size()) return OkStatus();
  }
  for (; next < terms.size(); ++next) {
    ASSIGN_OR_RETURN(const auto entries,
                     index.dictionary.Find(terms.subspan(next, 1), expansion.context.stats.io));
    if (!entries.empty()) break;
  }
  const float bound = get_bound(next);
  expansion.Add(bound, bound, static_cast<uint32_t>(kFirstTerm + next));
  return OkStatus();
}

}  // namespace nearwell
