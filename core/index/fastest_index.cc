#include <algorithm>

#include "core/index/gnat/trial.h"
#include "core/index/index_type.h"

namespace nearwell {

extern const IndexType kGnatIndex;

StatusOr<const IndexType*> SelectFastestIndex(const IndexInput& input) {
  // Up to this size, ranking blocks takes as long as scanning all of them.
  constexpr size_t kMaxScanItems = 2048;
  if (input.objects.size() <= std::min<size_t>(kMaxScanItems, 2 * input.quantizer.block_slots())) {
    return &kScanIndex;
  }
  // An index specialised for the quantizer is faster than the generic metric indexes.
  for (const IndexType* type : GetIndexTypes()) {
    if (type->supports != AnyQuantizer && type->supports(input.quantizer)) return type;
  }
  ASSIGN_OR_RETURN(const bool gnat_is_faster, GnatBeatsScan(input));
  return gnat_is_faster ? &kGnatIndex : &kScanIndex;
}

}  // namespace nearwell
