#include "core/space/text/document_space.h"

#include "base/limits.h"

namespace nearwell {

std::shared_ptr<const Space> DocumentSpace::Create(Definition definition) {
  return Create(std::make_shared<const Definition>(std::move(definition)), {}, nullptr);
}

std::shared_ptr<const Space> DocumentSpace::Create(
    const std::shared_ptr<const Definition>& definition, TermStatistics statistics,
    std::shared_ptr<const Quantizer> stored_quantizer) {
  auto shared_statistics = std::make_shared<const TermStatistics>(std::move(statistics));
  auto quantizer = std::make_shared<const SparseQuantizer>(
      definition->create_model({definition, &definition->analyzer}, shared_statistics));
  auto space =
      std::make_shared<DocumentSpace>(stored_quantizer ? std::move(stored_quantizer) : quantizer);
  space->definition_ = definition;
  space->statistics_ = std::move(shared_statistics);
  space->current_quantizer_ = std::move(quantizer);
  return space;
}

StatusOr<uint32_t> DocumentSpace::Check(std::string_view object) const {
  if (object.size() <= limits::kDocumentBytes) return 0;
  return InvalidArgument("the document has {} bytes; the limit is {}", object.size(),
                         limits::kDocumentBytes);
}

bool DocumentSpace::IsBlank(std::string_view object) const {
  // Most documents have a term before their first few spaces, and no word spans a space.
  constexpr size_t kPrefixBytes = 24;
  std::vector<Term> terms;
  definition_->analyzer.Analyze(object.substr(0, object.find(' ', kPrefixBytes)), terms);
  if (terms.empty()) definition_->analyzer.Analyze(object, terms);
  return terms.empty();
}

std::shared_ptr<const Space> DocumentSpace::WithChanges(const TermChanges& changes) const {
  return Create(definition_, statistics_->Apply(changes), CreateUntrainedQuantizer(0));
}

}  // namespace nearwell
