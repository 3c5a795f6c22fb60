#include "core/space/sparse/sparse_quantizer.h"

#include <absl/container/flat_hash_map.h>
#include <unicode/uvernum.h>

#include "core/space/sparse/sparse_scorer.h"

namespace nearwell {

void SparseQuantizer::EncodeQuery(std::string_view text, SparseQuery& query) const {
  model_->Encode(text, query.terms);
  model_->WeighQuery(query);
  query.total_mass = 0;
  for (const WeightedTerm& entry : query.terms) query.total_mass += query.GetMass(entry.weight);
}

std::string SparseQuantizer::EncodeBlock(Objects objects, std::span<std::string> details) const {
  std::vector<WeightedTerm> vector;
  for (size_t i = 0; i < objects.size(); ++i) {
    model_->Encode(objects[i], vector);
    details[i] = AsBytes(vector);
  }
  return {};
}

std::string SparseQuantizer::Summarise(Objects objects) const {
  absl::flat_hash_map<Term, double> sums;
  SparseQuery query;
  for (const std::string_view object : objects) {
    EncodeQuery(object, query);
    for (const WeightedTerm& entry : query.terms)
      sums[Term{entry.term}] += entry.weight / std::sqrt(query.total_mass);
  }
  std::vector<WeightedTerm> vector;
  for (const auto& [term, sum] : sums) vector.push_back({term, sum});
  SortByTerm(vector);
  Normalise(vector);
  return std::string(AsBytes(vector));
}

std::unique_ptr<Scorer> SparseQuantizer::NewScorer() const {
  return std::make_unique<SparseScorer>(*this);
}

std::string SparseQuantizer::Serialize() const { return "ICU " U_ICU_VERSION_SHORT; }

}  // namespace nearwell
