#include "core/space/sparse/sparse_space.h"

#include "core/space/sparse/term_matcher.h"

namespace nearwell {

class SparseSpace::Update final : public StatisticsUpdate {
 public:
  explicit Update(const SparseSpace& base) : base_(base), changes_(base.counts_terms()) {}

  void Add(std::string_view detail) override { changes_.Add(AsSpan<WeightedTerm>(detail), 1); }
  void Remove(std::string_view detail) override { changes_.Add(AsSpan<WeightedTerm>(detail), -1); }
  std::string Serialize() const override { return changes_.Serialize(); }
  Status AddSerialized(std::string_view bytes) override { return changes_.AddSerialized(bytes); }
  std::shared_ptr<const Space> Finish() const override { return base_.WithChanges(changes_); }

 private:
  const SparseSpace& base_;
  TermChanges changes_;
};

double SparseSpace::Distance(std::string_view a, std::string_view b) const {
  const std::shared_ptr<const SparseQuantizer> quantizer = GetCurrentQuantizer();
  SparseQuery query;
  quantizer->EncodeQuery(a, query);
  std::vector<WeightedTerm> document;
  quantizer->model().Encode(b, document);
  TermMatcher matcher;
  matcher.Reset(query.terms);
  const std::span<const TermMatch> matches = matcher.Match(document);
  return matches.empty() ? 1
                         : FromMetric(quantizer->model().ComputeDistance(
                               query, document, quantizer->model().ComputeNorm(document), matches));
}

ContentHash SparseSpace::HashContent(std::string_view object) const {
  std::vector<WeightedTerm> vector;
  GetCurrentQuantizer()->model().Encode(object, vector);
  return HashBytes(AsBytes(vector));
}

std::unique_ptr<StatisticsUpdate> SparseSpace::BeginStatisticsUpdate() const {
  return std::make_unique<Update>(*this);
}

}  // namespace nearwell
