// Levenshtein distance over code points.
#include "core/space/text/edit_scorer.h"
#include "core/space/text/string_space.h"

namespace nearwell {

extern const MetricType kEditMetric = {
    .name = "edit",
    .kind = ObjectKind::kText,
    .options = kStringOptions,
    .make = [](const SpaceSettings& settings) -> StatusOr<std::shared_ptr<const Space>> {
      const auto compute_distance = [](std::u32string_view a, std::u32string_view b) -> double {
        return Levenshtein(a, b, UINT32_MAX);
      };
      return MakeStringSpace({compute_distance, EditQuantizer::CreateScorer<EditScorer>},
                             settings.options);
    }};

}  // namespace nearwell
