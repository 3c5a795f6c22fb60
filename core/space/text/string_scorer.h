#pragma once

#include <string>
#include <vector>

#include "core/space/text/edit_quantizer.h"

namespace nearwell {

// The operations whose number is a metric's distance, if it is such a number.
enum class EditOperations : uint8_t { kNone, kLevenshtein, kDamerau };

// The base class of an EditQuantizer's scorers. It also bounds blocks for the `signature` index.
class StringScorer : public Scorer {
 public:
  explicit StringScorer(const EditQuantizer& quantizer) : quantizer_(quantizer) {}

  void Bind(std::span<const std::string_view> queries, uint32_t /*k*/) override {
    if (queries_.size() < queries.size()) queries_.resize(queries.size());
    for (size_t i = 0; i < queries.size(); ++i)
      quantizer_.Sketch(queries[i], queries_[i].code_points, queries_[i].sketch);
  }

  const SketchedString& query(uint32_t position) const { return queries_[position].sketch; }

  virtual EditOperations edit_operations() const = 0;
  // Returns the most by which the length of a string within `cutoff` differs from the query's.
  virtual double GetMaxLengthDifference(double cutoff) const { return cutoff; }
  // Writes a lower bound on the distance from a query to the strings of each of `summaries`.
  virtual void ComputeBlockBounds(uint32_t position, std::span<const StringSummary> summaries,
                                  float* bounds) const {
    ComputeSummaryBounds(summaries, query(position), bounds);
  }

 protected:
  struct Query {
    std::u32string code_points;
    SketchedString sketch;
  };

  // Calls scan_range(min_bound, max_bound) so as to cover the signature bounds up to
  // get_max_bound(), which may fall meanwhile. A kNN search that has no cutoff yet starts with
  // narrow ranges of the least bounds, to establish a tight one.
  template <typename GetMaxBound, typename ScanRange>
  static Status ScanByAscendingBound(const CandidateSet& candidates, GetMaxBound get_max_bound,
                                     ScanRange scan_range) {
    constexpr uint32_t kMaxOrderedBound = 64;
    const bool needs_cutoff = candidates.k() != kUnlimited && candidates.cutoff() == kInfinity;
    uint32_t min_bound = 0;
    for (uint32_t max_bound = 1;
         needs_cutoff && get_max_bound() > max_bound + 1 && max_bound < kMaxOrderedBound;
         max_bound += 1 + max_bound / 4)
      RETURN_IF_ERROR(scan_range(std::exchange(min_bound, max_bound + 1), max_bound));
    return scan_range(min_bound, get_max_bound());
  }

  const EditQuantizer& quantizer_;
  std::vector<Query> queries_;
};

}  // namespace nearwell
