#pragma once

#include <array>
#include <map>
#include <string>

#include "nearwell/v1/nearwell.pb.h"

namespace nearwell::cli {

// Averages the explanations of the answers for `search --explain`.
class MeanExplanation {
 public:
  void Add(const v1::SearchResponse& answer);
  std::string Describe() const;

 private:
  struct Pages {
    double pages = 0;
    double seeks = 0;
    double disk_pages = 0;
  };

  struct ClauseSums {
    double searches = 0;
    double examined = 0;
    double measured = 0;
    double micros = 0;
  };

  v1::Explanation last_;
  std::map<std::string, ClauseSums> clauses_;  // Keyed by field.
  // These are sums over the answers.
  double answers_ = 0;
  double nodes_ = 0;
  double visited_ = 0;
  double pruned_ = 0;
  double examined_ = 0;
  double measured_ = 0;
  std::array<Pages, 5> pages_;  // By kind, and then of all kinds.
};

}  // namespace nearwell::cli
