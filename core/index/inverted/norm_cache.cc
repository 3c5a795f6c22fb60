#include "core/index/inverted/norm_cache.h"

#include <algorithm>
#include <cmath>

namespace nearwell {
namespace {

// The logarithm of a document frequency is rounded up to a multiple of this.
constexpr double kIdfStep = 1.0 / 32;

float ToInverseNorm(double squared_norm) {
  // The margin covers the rounding errors of all updates, and no idf is less than the minimum.
  constexpr double kRoundingMargin = 1e-6;
  constexpr double kMinIdf = 1e-12;
  return static_cast<float>(1 /
                            std::sqrt(std::max(squared_norm - kRoundingMargin, Square(kMinIdf))));
}

}  // namespace

StatusOr<NormCache::InverseNorms> NormCache::GetInverseNorms(const TermIndex& index,
                                                             uint32_t slot_count, const Idf& idf,
                                                             IoCounters& io) {
  const TermStatistics& statistics = *idf.statistics();
  const uint64_t statistics_id = statistics.totals().checksum;
  const MutexLock lock(mutex_);
  for (Version* const version : {&current_, &previous_}) {
    if (version->inverse_norms && version->statistics_id == statistics_id)
      return version->inverse_norms;
  }
  // After a failure, `statistics_` stays null.
  const std::shared_ptr<const TermStatistics> from = std::exchange(statistics_, nullptr);
  std::optional<std::vector<Term>> changed_terms;
  if (from && idf.max_idf() >= max_idf_ && idf.max_idf() <= max_idf_ + 2 * kIdfStep)
    changed_terms = from->ListChangedTerms(statistics);
  InverseNorms inverse_norms;
  if (changed_terms) {
    ASSIGN_OR_RETURN(inverse_norms, Update(index, *changed_terms, *from, statistics, io));
  } else {
    RETURN_IF_ERROR(Recompute(index, slot_count, idf, io));
    inverse_norms = std::make_shared<const std::vector<float>>(
        std::from_range, squared_norms_ | std::views::transform(ToInverseNorm));
  }
  previous_ = std::exchange(current_, {statistics_id, inverse_norms});
  statistics_ = idf.statistics();
  return inverse_norms;
}

Status NormCache::Recompute(const TermIndex& index, uint32_t slot_count, const Idf& idf,
                            IoCounters& io) {
  // The margin keeps alternating inserts and deletes from causing further recomputations.
  max_idf_ = idf.max_idf() - kIdfStep / 2;
  squared_norms_.assign(slot_count, 0);
  double* const sums = squared_norms_.data();
  ASSIGN_OR_RETURN(const std::vector<Term> terms, index.dictionary.ListTerms(io));
  for (uint32_t term_id = 0; term_id < terms.size(); ++term_id) {
    const double factor = ComputeSquaredIdf(*idf.statistics(), terms[term_id]);
    ASSIGN_OR_RETURN(const PinnedSlice row, index.postings.Get(term_id, io));
    PostingList(row.bytes()).ForEach([&](uint32_t slot, double weight) {
      sums[slot] += factor * Square(weight);
    });
  }
  return OkStatus();
}

StatusOr<NormCache::InverseNorms> NormCache::Update(const TermIndex& index,
                                                    std::span<const Term> changed_terms,
                                                    const TermStatistics& from,
                                                    const TermStatistics& to, IoCounters& io) {
  // Each term's weight is the change in its squared idf.
  std::vector<WeightedTerm> changes;
  for (const Term term : changed_terms) {
    if (const double change = ComputeSquaredIdf(to, term) - ComputeSquaredIdf(from, term);
        change != 0) {
      changes.push_back({term, change});
    }
  }
  ASSIGN_OR_RETURN(const std::vector<Dictionary::Entry> entries,
                   index.dictionary.Find(changes, io));
  if (entries.empty()) return current_.inverse_norms;
  auto inverse_norms = std::make_shared<std::vector<float>>(*current_.inverse_norms);
  double* const sums = squared_norms_.data();
  for (const Dictionary::Entry& entry : entries) {
    ASSIGN_OR_RETURN(const PinnedSlice row, index.postings.Get(entry.term_id, io));
    PostingList(row.bytes()).ForEach([&](uint32_t slot, double weight) {
      sums[slot] += changes[entry.term_index].weight * Square(weight);
      (*inverse_norms)[slot] = ToInverseNorm(sums[slot]);
    });
  }
  return inverse_norms;
}

double NormCache::ComputeSquaredIdf(const TermStatistics& statistics, Term term) const {
  const double logarithm = kIdfStep * std::ceil(statistics.Find(term).logarithm / kIdfStep);
  return Square(std::max(max_idf_ - logarithm, 0.0));
}

}  // namespace nearwell
