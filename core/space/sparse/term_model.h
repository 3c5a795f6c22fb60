#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "core/space/sparse/term_statistics.h"

namespace nearwell {

// A query, with its terms weighted under the current statistics.
struct SparseQuery {
  std::vector<WeightedTerm> terms;  // Sorted by term.
  std::vector<double> idfs;         // Parallel to `terms`, or empty unless TermModel::GetIdf().
  bool is_cosine = true;  // Otherwise the similarity is a weighted mean of scores up to 1.
  double total_mass = 0;

  // A term's mass is its share of the query.
  double GetMass(double weight) const { return is_cosine ? weight * weight : weight; }
  // Returns an upper bound on the similarity of a document whose shared terms have this `mass`.
  double BoundSimilarity(double mass) const {
    return is_cosine ? std::sqrt(mass / total_mass) : mass / total_mass;
  }
};

// A term that a query and a document share.
struct TermMatch {
  uint32_t query_index;
  double document_weight;
};

// The inverse document frequency ln((N + 1) / n), where a term that no document has counts as
// having n = 1.
class Idf {
 public:
  explicit Idf(std::shared_ptr<const TermStatistics> statistics)
      : statistics_(std::move(statistics)),
        max_idf_(std::log(
            static_cast<double>(std::max<int64_t>(statistics_->totals().document_count, 1) + 1))) {}

  const std::shared_ptr<const TermStatistics>& statistics() const { return statistics_; }
  double max_idf() const { return max_idf_; }
  double Get(Term term) const { return max_idf_ - statistics_->Find(term).logarithm; }

 private:
  std::shared_ptr<const TermStatistics> statistics_;
  double max_idf_;
};

// Defines a sparse metric under one version of its statistics. The distance is 1 - a similarity
// between 0 and 1, which is 0 unless the texts share a term. Immutable.
class TermModel {
 public:
  static constexpr double kNeedsTerms = -1;

  virtual ~TermModel() = default;

  // Replaces `out` with the stored form of `text`, sorted by term. Its terms do not depend on the
  // statistics, nor do its weights unless has_expiring_weights().
  virtual void Encode(std::string_view text, std::vector<WeightedTerm>& out) const = 0;
  virtual bool has_expiring_weights() const { return false; }
  // Returns equal values for models under equal statistics, and 0 if there are none.
  virtual uint64_t statistics_id() const = 0;

  // Completes `query`, whose terms are a result of Encode().
  virtual void WeighQuery(SparseQuery& query) const = 0;

  // Returns the part of a distance that depends on the whole document, and not on the query.
  virtual double ComputeNorm(SparseVector /*document*/) const { return 1; }
  // Returns sqrt(1 - similarity). `matches` is in term order, and is not empty.
  double ComputeDistance(const SparseQuery& query, SparseVector document, double norm,
                         std::span<const TermMatch> matches) const {
    const double distance = ComputeFromMatches(query, norm, matches);
    return distance != kNeedsTerms ? distance : ComputeFromTerms(query, document);
  }
  // Returns the result of ComputeDistance(), or kNeedsTerms if that needs the document's other
  // terms.
  virtual double ComputeFromMatches(const SparseQuery& /*query*/, double /*norm*/,
                                    std::span<const TermMatch> /*matches*/) const {
    return kNeedsTerms;
  }

  // Replaces the weights of a result of Encode() with those of its postings. The similarity is then
  // the sum of their products with the query's normalized weights, but for the two cases below.
  virtual void ToPostingWeights(std::span<WeightedTerm> /*document*/) const {}
  // If this is not null, a document's posting weights must be multiplied by it and normalized.
  virtual const Idf* GetIdf() const { return nullptr; }
  // If this changes by some ratio, every posting weight changes by a ratio between that and 1.
  virtual double mean_length() const { return 1; }

 private:
  virtual double ComputeFromTerms(const SparseQuery& query, SparseVector document) const {
    return SparseDistance(query.terms, document);
  }
};

}  // namespace nearwell
