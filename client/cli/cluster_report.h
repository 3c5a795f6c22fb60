#pragma once

#include <random>
#include <string>
#include <vector>

#include "client/cli/comparison.h"

namespace nearwell::cli {

// Renders a clustering as one self-contained HTML page, with no scripts or external links.
class ClusterReport {
 public:
  explicit ClusterReport(const Comparison& comparison) : comparison_(comparison) {}

  // Members must be added in the server's order. Only a sample of them is kept.
  void Add(const v1::Member& member);

  std::string RenderPage(const std::string& filter, const v1::ClusterSummary& summary,
                         bool auto_selected) const;

 private:
  // A reservoir sample of a stream of members.
  struct Sample {
    uint64_t seen_count = 0;
    std::vector<v1::Member> members;
    std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): keeps pages reproducible.

    void Add(const v1::Member& member, size_t max_size);
    std::string RenderList() const;
    // Returns a row for each member. With `marks_differences`, it marks the words that not all
    // have.
    std::string RenderRecords(std::span<const std::string> fields, bool marks_differences) const;
  };

  std::string RenderSample(const Sample& sample, bool is_cluster) const;
  std::string RenderSizeChart() const;
  std::string RenderClusterTable() const;

  const Comparison& comparison_;
  std::vector<uint32_t> cluster_sizes_;
  std::vector<Sample> cluster_samples_;
  Sample outliers_;
};

}  // namespace nearwell::cli
