#pragma once

#include <functional>
#include <memory>

#include "core/space/sparse/sparse_space.h"
#include "core/space/text/analyzer.h"

namespace nearwell {

// The Space of a metric on analyzed documents, whose statistics are document frequencies.
class DocumentSpace final : public SparseSpace {
 public:
  // What all versions of the space share.
  struct Definition {
    Analyzer analyzer;
    // The model may refer to the analyzer, which it must keep alive.
    std::function<std::shared_ptr<const TermModel>(std::shared_ptr<const Analyzer>,
                                                   std::shared_ptr<const TermStatistics>)>
        create_model;
  };

  // Returns the space of an empty collection.
  static std::shared_ptr<const Space> Create(Definition definition);

  StatusOr<uint32_t> Check(std::string_view object) const override;
  bool IsBlank(std::string_view object) const override;
  double default_radius() const override { return std::nextafter(disjoint_distance(), 0.0); }
  size_t build_weight() const override { return 2; }
  bool has_statistics() const override { return true; }
  size_t statistics_bytes() const override { return statistics_->memory_bytes(); }

 private:
  // If `stored_quantizer` is null, the statistics must be empty.
  static std::shared_ptr<const Space> Create(const std::shared_ptr<const Definition>& definition,
                                             TermStatistics statistics,
                                             std::shared_ptr<const Quantizer> stored_quantizer);
  using SparseSpace::SparseSpace;

  std::shared_ptr<const SparseQuantizer> GetCurrentQuantizer() const override {
    return current_quantizer_;
  }
  bool counts_terms() const override { return true; }
  std::shared_ptr<const Space> WithChanges(const TermChanges& changes) const override;

  std::shared_ptr<const Definition> definition_;
  std::shared_ptr<const TermStatistics> statistics_;
  std::shared_ptr<const SparseQuantizer> current_quantizer_;
};

}  // namespace nearwell
