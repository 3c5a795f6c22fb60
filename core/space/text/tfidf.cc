// 1 - cosine of tf-idf vectors, with weight = (count / largest count) x ln((N + 1) / n).
#include <algorithm>
#include <cmath>

#include "core/space/text/document_space.h"

namespace nearwell {
namespace {

// A document is stored as its counts over the largest, which do not depend on the statistics.
class TfIdfModel final : public TermModel {
 public:
  TfIdfModel(std::shared_ptr<const Analyzer> analyzer,
             std::shared_ptr<const TermStatistics> statistics)
      : analyzer_(std::move(analyzer)), idf_(std::move(statistics)) {}

  void Encode(std::string_view text, std::vector<WeightedTerm>& out) const override {
    analyzer_->CountTerms(text, out);
    if (out.empty()) return Normalise(out);
    double max_count = 0;
    for (const WeightedTerm& entry : out) max_count = std::max(max_count, double{entry.weight});
    for (WeightedTerm& entry : out) entry.weight /= max_count;
  }

  uint64_t statistics_id() const override { return idf_.statistics()->totals().checksum; }

  void WeighQuery(SparseQuery& query) const override {
    query.idfs.clear();
    for (WeightedTerm& entry : query.terms)
      entry.weight *= query.idfs.emplace_back(idf_.Get(entry.term));
  }

  // Returns the squared L2 norm.
  double ComputeNorm(SparseVector document) const override {
    double squared_norm = 0;
    for (const WeightedTerm& entry : document)
      squared_norm += Square(entry.weight * idf_.Get(entry.term));
    return squared_norm;
  }

  // Both documents take part in the same operations, so the result is exactly symmetric.
  double ComputeFromMatches(const SparseQuery& query, double squared_norm,
                            std::span<const TermMatch> matches) const override {
    // Below this distance, 1 - cosine has too few correct digits for the triangle inequality.
    constexpr double kMinDirectDistance = 1e-3;
    double dot_product = 0;
    for (const auto [index, weight] : matches)
      dot_product += query.terms[index].weight * (weight * query.idfs[index]);
    if (dot_product == squared_norm && dot_product == query.total_mass) return 0;
    const double distance = 1 - dot_product / std::sqrt(squared_norm * query.total_mass);
    return distance >= kMinDirectDistance ? std::sqrt(distance) : kNeedsTerms;
  }

  void ToPostingWeights(std::span<WeightedTerm> document) const override {
    ScaleToNorm(1, document);
  }
  const Idf* GetIdf() const override { return &idf_; }

 private:
  double ComputeFromTerms(const SparseQuery& query, SparseVector document) const override {
    std::vector<WeightedTerm> query_terms = query.terms;
    std::vector<WeightedTerm> weighted(std::from_range, document);
    for (WeightedTerm& entry : weighted) entry.weight *= idf_.Get(entry.term);
    Normalise(query_terms);
    Normalise(weighted);
    return SparseDistance(query_terms, weighted);
  }

  std::shared_ptr<const Analyzer> analyzer_;
  Idf idf_;
};

constexpr std::array kOptions = {kTokenizerOption, kNgramSizeOption, kLanguageOption,
                                 kFoldAccentsOption};

StatusOr<std::shared_ptr<const Space>> CreateTfIdfSpace(const SpaceSettings& settings) {
  ASSIGN_OR_RETURN(Analyzer analyzer, Analyzer::Create(settings.options));
  return DocumentSpace::Create({std::move(analyzer), [](auto shared_analyzer, auto statistics) {
                                  return std::make_shared<const TfIdfModel>(
                                      std::move(shared_analyzer), std::move(statistics));
                                }});
}

}  // namespace

extern const MetricType kTfIdfMetric = {.name = "tfidf",
                                        .kind = ObjectKind::kText,
                                        .options = kOptions,
                                        .missing_distance = 1,
                                        .similarity_offset = 1,
                                        .make = CreateTfIdfSpace};

}  // namespace nearwell
