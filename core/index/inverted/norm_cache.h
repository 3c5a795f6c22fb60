#pragma once

#include <memory>
#include <vector>

#include "base/mutex.h"
#include "core/index/inverted/term_index.h"
#include "core/space/sparse/term_model.h"

namespace nearwell {

// Bounds the tf-idf norms of a segment's documents under any version of the statistics.
// Thread-safe.
//
// A norm depends on the idf of all of a document's terms. The cache holds the squared norms under
// idfs that are rounded down by a few percent. Moving to another version revisits only the postings
// of the terms whose rounded idf has changed.
class NormCache {
 public:
  using InverseNorms = std::shared_ptr<const std::vector<float>>;
  // This covers the squared norms and two versions of their inverses.
  static constexpr size_t kBytesPerDocument = sizeof(double) + 2 * sizeof(float);

  // The share by which a bound usually exceeds the true inverse norm, at most.
  static constexpr double kTypicalError = 0.04;

  // Returns an upper bound on 1 / the norm of each of the `slot_count` documents of `index`.
  StatusOr<InverseNorms> GetInverseNorms(const TermIndex& index, uint32_t slot_count,
                                         const Idf& idf, IoCounters& io);

 private:
  struct Version {
    uint64_t statistics_id = 0;
    InverseNorms inverse_norms;
  };

  Status Recompute(const TermIndex& index, uint32_t slot_count, const Idf& idf, IoCounters& io)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  StatusOr<InverseNorms> Update(const TermIndex& index, std::span<const Term> changed_terms,
                                const TermStatistics& from, const TermStatistics& to,
                                IoCounters& io) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  double ComputeSquaredIdf(const TermStatistics& statistics, Term term) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  // The statistics of `squared_norms_` and `current_`, or null if those are not valid.
  std::shared_ptr<const TermStatistics> statistics_ ABSL_GUARDED_BY(mutex_);
  double max_idf_ ABSL_GUARDED_BY(mutex_) = 0;  // A lower bound on that of `statistics_`.
  std::vector<double> squared_norms_ ABSL_GUARDED_BY(mutex_);
  Version current_ ABSL_GUARDED_BY(mutex_);
  // A join may use an old version while searches use the newest.
  Version previous_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
