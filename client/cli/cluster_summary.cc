#include "client/cli/cluster_summary.h"

#include "client/cli/text.h"

namespace nearwell::cli {

std::string_view GetParameterName(const v1::Level& level) { return level.has_k() ? "k" : "radius"; }

double GetParameterValue(const v1::Level& level) {
  return level.has_k() ? level.k() : level.radius();
}

// Radii are printed in full, so that giving them back gives the same clusters.
std::string DescribeGraph(const v1::ClusterSummary& summary, bool chosen) {
  std::string text = chosen ? "Chose" : "With";
  if (summary.has_k()) text += fmt::format(" -k {}", summary.k());
  if (summary.has_radius()) text += fmt::format(" --radius {}", summary.radius());
  text += fmt::format(" --min-size {}", summary.min_size());
  if (summary.intrinsic_dimension() > 0) {
    text += fmt::format(", for an intrinsic dimension of {:.1f}", summary.intrinsic_dimension());
  }
  return text + ".";
}

std::string DescribeOutcome(const v1::ClusterSummary& summary) {
  const v1::Level& result = *summary.levels().rbegin();
  std::string text = fmt::format("{}: {} and {}.", FormatCount(summary.items(), "item"),
                                 FormatCount(result.clusters(), "cluster"),
                                 FormatCount(result.outliers(), "outlier"));
  if (result.clusters() == 0) return text;
  text +=
      fmt::format(" The largest cluster has {} ({:.1f}%).", FormatCount(result.largest(), "item"),
                  100.0 * result.largest() / summary.items());
  if (const v1::Level& split = summary.split(); summary.has_split()) {
    text +=
        fmt::format(" It splits at {} {}, where the largest has {}.",
                    split.has_k() ? "-k" : "--radius", GetParameterValue(split), split.largest());
  }
  return text;
}

}  // namespace nearwell::cli
