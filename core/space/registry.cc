#include <array>

#include "base/registered.h"
#include "core/space/space.h"

namespace nearwell {

std::span<const MetricType* const> GetMetricTypes() {
  static constexpr std::array kTypes = {
      NEARWELL_REGISTERED(MetricType, kL2Metric),
      NEARWELL_REGISTERED(MetricType, kCosineMetric),
      NEARWELL_REGISTERED(MetricType, kMahalanobisMetric),
      NEARWELL_REGISTERED(MetricType, kL1Metric),
      NEARWELL_REGISTERED(MetricType, kEditMetric),
      NEARWELL_REGISTERED(MetricType, kHammingMetric),
      NEARWELL_REGISTERED(MetricType, kJaccardMetric),
      NEARWELL_REGISTERED(MetricType, kTfIdfMetric),
      NEARWELL_REGISTERED(MetricType, kMorphMetric),
      NEARWELL_REGISTERED(MetricType, kBm25Metric),
      NEARWELL_REGISTERED(MetricType, kHaversineMetric),
      NEARWELL_REGISTERED(MetricType, kDamerauMetric),
      NEARWELL_REGISTERED(MetricType, kJaroWinklerMetric),
      NEARWELL_REGISTERED(MetricType, kDotMetric),
      NEARWELL_REGISTERED(MetricType, kSparseDotMetric),
  };
  return kTypes;
}

}  // namespace nearwell
