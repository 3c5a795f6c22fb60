#include "client/cli/explanation.h"

#include <cmath>
#include <ranges>

#include "client/cli/text.h"

namespace nearwell::cli {

void MeanExplanation::Add(const v1::SearchResponse& answer) {
  last_ = answer.explanation();
  ++answers_;
  nodes_ += last_.nodes_visited();
  visited_ += last_.blocks_visited();
  pruned_ += last_.blocks_pruned();
  examined_ += answer.stats().examined();
  measured_ += answer.stats().distances();
  const auto add = [](const auto& counts, Pages& sums) {
    sums = {sums.pages + counts.pages(), sums.seeks + counts.seeks(),
            sums.disk_pages + counts.disk_pages()};
  };
  add(last_.index(), pages_[0]);
  add(last_.sketches(), pages_[1]);
  add(last_.details(), pages_[2]);
  add(last_.originals(), pages_[3]);
  add(answer.stats(), pages_[4]);
  for (const v1::Explanation::ClauseWork& work : last_.clauses()) {
    ClauseSums& sums = clauses_[work.field()];
    sums = {sums.searches + work.searches(), sums.examined + work.stats().examined(),
            sums.measured + work.stats().distances(), sums.micros + work.stats().micros()};
  }
}

std::string MeanExplanation::Describe() const {
  const auto mean = [&](double sum) { return std::round(10 * sum / answers_) / 10; };
  std::string text = fmt::format(
      "Searched   {} in {}\n"
      "Nodes      {} visited\n"
      "Blocks     {} visited, {} pruned\n"
      "Distances  {} examined, {} measured in full\n\n"
      "             pages     seeks  from disk\n",
      FormatCount(last_.items(), "item"), FormatCount(last_.segments(), "segment"), mean(nodes_),
      mean(visited_), mean(pruned_), mean(examined_), mean(measured_));
  constexpr std::array kNames = {"index", "sketches", "details", "originals", "all"};
  for (const auto& [name, sums] : std::views::zip(kNames, pages_)) {
    text += fmt::format("{:9}{:9}{:10}{:11}\n", name, mean(sums.pages), mean(sums.seeks),
                        mean(sums.disk_pages));
  }
  if (!clauses_.empty()) text += '\n';
  for (const auto& [field, sums] : clauses_) {
    text += fmt::format("Clause {}: {} searches, {} examined, {} measured in full, {} us\n", field,
                        mean(sums.searches), mean(sums.examined), mean(sums.measured),
                        mean(sums.micros));
  }
  return answers_ > 1 ? fmt::format("The mean of {} queries:\n{}", answers_, text) : text;
}

}  // namespace nearwell::cli
