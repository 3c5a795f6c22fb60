#pragma once

#include <memory>

#include "core/space/single_quantizer_space.h"
#include "core/space/sparse/sparse_quantizer.h"

namespace nearwell {

// A Space that a TermModel defines. Its segments hold a quantizer without statistics.
class SparseSpace : public SingleQuantizerSpace {
 public:
  using SingleQuantizerSpace::SingleQuantizerSpace;

  double Distance(std::string_view a, std::string_view b) const final;

  // In floating point, sqrt(x * x) == x, so neither conversion needs a rounding margin.
  double ToMetric(double reported) const final { return std::sqrt(reported); }
  double FromMetric(double metric) const final { return metric * metric; }
  double disjoint_distance() const final { return 1; }
  bool has_blanks() const final { return true; }

  ContentHash HashContent(std::string_view object) const final;

  std::shared_ptr<const Quantizer> ApplyStatistics(
      const std::shared_ptr<const Quantizer>& /*quantizer*/) const final {
    return GetCurrentQuantizer();
  }
  std::unique_ptr<StatisticsUpdate> BeginStatisticsUpdate() const final;

 private:
  class Update;

  // Returns the quantizer under this space's statistics.
  virtual std::shared_ptr<const SparseQuantizer> GetCurrentQuantizer() const = 0;
  // Returns whether the statistics include each term's document frequency.
  virtual bool counts_terms() const = 0;
  virtual std::shared_ptr<const Space> WithChanges(const TermChanges& changes) const = 0;
};

}  // namespace nearwell
