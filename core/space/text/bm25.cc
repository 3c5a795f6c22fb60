// 1 - a document's BM25 score, as a share of the score that the query could at most reach.
#include <algorithm>
#include <cmath>

#include "core/space/text/document_space.h"

namespace nearwell {
namespace {

constexpr OptionSpec kK1Option = {.name = "k1",
                                  .type = OptionSpec::Type::kNumber,
                                  .max_value = 100,
                                  .default_value = 1.2,
                                  .changes_distances = true};
constexpr OptionSpec kBOption = {.name = "b",
                                 .type = OptionSpec::Type::kNumber,
                                 .max_value = 1,
                                 .default_value = 0.75,
                                 .changes_distances = true};
constexpr std::array kOptions = {kTokenizerOption,   kNgramSizeOption, kLanguageOption,
                                 kFoldAccentsOption, kK1Option,        kBOption};

struct Bm25Params {
  double k1;
  double b;
};

// A document is stored as its counts.
class Bm25Model final : public TermModel {
 public:
  Bm25Model(Bm25Params params, std::shared_ptr<const Analyzer> analyzer,
            std::shared_ptr<const TermStatistics> statistics)
      : params_(params), analyzer_(std::move(analyzer)), statistics_(std::move(statistics)) {
    if (const DocumentTotals& totals = statistics_->totals(); totals.length > 0)
      mean_length_ =
          static_cast<double>(totals.length) / static_cast<double>(totals.document_count);
  }

  void Encode(std::string_view text, std::vector<WeightedTerm>& out) const override {
    analyzer_->CountTerms(text, out);
  }

  uint64_t statistics_id() const override { return statistics_->totals().checksum; }

  // The terms that no document has are removed.
  void WeighQuery(SparseQuery& query) const override {
    query.is_cosine = false;
    const auto document_count = static_cast<double>(statistics_->totals().document_count);
    for (WeightedTerm& entry : query.terms) {
      const auto frequency = static_cast<double>(statistics_->Find(entry.term).document_count);
      entry.weight *=
          frequency > 0 ? std::log1p((document_count - frequency + 0.5) / (frequency + 0.5)) : 0;
    }
    std::erase_if(query.terms, [](const WeightedTerm& entry) { return entry.weight == 0; });
  }

  // Returns the count at which a term of `document` scores half of its weight.
  double ComputeNorm(SparseVector document) const override {
    double length = 0;
    for (const WeightedTerm& entry : document) length += entry.weight;
    return params_.k1 * (1 - params_.b + params_.b * length / mean_length_);
  }

  double ComputeFromMatches(const SparseQuery& query, double half_saturation,
                            std::span<const TermMatch> matches) const override {
    double score = 0;
    for (const auto [index, count] : matches)
      score += query.terms[index].weight * (count / (count + half_saturation));
    return std::sqrt(std::max(1 - score / query.total_mass, 0.0));
  }

  void ToPostingWeights(std::span<WeightedTerm> document) const override {
    const double half_saturation = ComputeNorm(document);
    for (WeightedTerm& entry : document) entry.weight /= entry.weight + half_saturation;
  }

  double mean_length() const override { return mean_length_; }

 private:
  Bm25Params params_;
  std::shared_ptr<const Analyzer> analyzer_;
  std::shared_ptr<const TermStatistics> statistics_;
  double mean_length_ = 1;
};

StatusOr<std::shared_ptr<const Space>> CreateBm25Space(const SpaceSettings& settings) {
  const Bm25Params params = {kK1Option.GetValue(settings.options),
                             kBOption.GetValue(settings.options)};
  ASSIGN_OR_RETURN(Analyzer analyzer, Analyzer::Create(settings.options));
  return DocumentSpace::Create(
      {std::move(analyzer), [params](auto shared_analyzer, auto statistics) {
         return std::make_shared<const Bm25Model>(params, std::move(shared_analyzer),
                                                  std::move(statistics));
       }});
}

}  // namespace

extern const MetricType kBm25Metric = {.name = "bm25",
                                       .kind = ObjectKind::kText,
                                       .options = kOptions,
                                       .traits = {.is_metric = false, .is_symmetric = false},
                                       .missing_distance = 1,
                                       .similarity_offset = 1,
                                       .make = CreateBm25Space};

}  // namespace nearwell
