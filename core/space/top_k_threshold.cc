#include "core/space/top_k_threshold.h"

#include <cmath>

namespace nearwell {

void TopKThreshold::RebuildBuckets() {
  size_t kept_count = 0;
  for (const double value : values_) {
    values_[kept_count] = value;
    kept_count += value <= kth_ ? 1 : 0;
  }
  values_.resize(kept_count);
  // Ties or an outlier have overfilled the last bucket, so select the k smallest exactly.
  if (kept_count > k_ + k_ / 8) {
    std::ranges::nth_element(values_, values_.begin() + static_cast<ptrdiff_t>(k_));
    values_.resize(k_);
  }

  constexpr size_t kMaxBuckets = 1024;
  buckets_.assign(std::min(2 * k_, kMaxBuckets), {});
  const auto [low, high] = std::ranges::minmax(values_);
  min_value_ = low;
  buckets_per_unit_ = static_cast<double>(buckets_.size() - 1) / (high - low);
  if (!std::isfinite(buckets_per_unit_)) buckets_per_unit_ = 0;
  bucketed_count_ = 0;
  for (const double value : values_) IncrementBucket(value);
  DropExcessBuckets();
  rebuild_size_ = values_.size() + k_;
}

}  // namespace nearwell
