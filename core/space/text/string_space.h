// The Space of every metric that compares strings by their code points.
#pragma once

#include <array>

#include "base/limits.h"
#include "core/space/text/analyzer.h"
#include "core/space/text/edit_quantizer.h"

namespace nearwell {

inline constexpr OptionSpec kFoldCaseOption = {.name = "fold_case",
                                               .type = OptionSpec::Type::kBoolean,
                                               .default_value = 0,
                                               .changes_distances = true};
inline constexpr std::array kStringOptions = {kFoldCaseOption, kFoldAccentsOption};

struct StringMetric {
  // Both texts are folded.
  double (*compute_distance)(std::u32string_view a, std::u32string_view b);
  EditQuantizer::ScorerFactory create_scorer;
  size_t max_code_points = limits::kEditCodePoints;
  bool counts_edits = true;  // Whether distances are integers.
};

std::shared_ptr<const Space> MakeStringSpace(StringMetric metric, const Options& options);

}  // namespace nearwell
