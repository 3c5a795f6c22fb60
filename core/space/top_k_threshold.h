#pragma once

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"

namespace nearwell {

// Tracks the k-th smallest value added, in amortised constant time per value.
class TopKThreshold {
 public:
  void Reset(size_t k) {
    k_ = k;
    kth_ = kInfinity;
    values_.assign(k <= kMaxSorted ? k : 0, kInfinity);
    buckets_.clear();
    rebuild_size_ = k;
  }

  // Returns infinity until k values have been added. For k > kMaxSorted, the result may be a value
  // of slightly higher rank.
  double kth() const { return kth_; }

  // Adds `value` and returns whether it was less than kth().
  bool Add(double value) {
    if (value >= kth_) return false;
    if (k_ <= kMaxSorted) {
      AddToSorted(value);
    } else {
      AddToBuckets(value);
    }
    return true;
  }

 private:
  // A bucket of an equal-width histogram of `values_`.
  struct Bucket {
    size_t count = 0;
    double max_value = -kInfinity;
  };

  // The largest k for which a linear pass over a sorted array is cheap.
  static constexpr size_t kMaxSorted = 32;

  // Branch-free insertion into `values_`, which is in descending order. Each element keeps its
  // value, takes its successor's, or takes `value`.
  void AddToSorted(double value) {
    for (size_t i = 0; i + 1 < k_; ++i) {
      values_[i] = std::min(values_[i], std::max(values_[i + 1], value));
    }
    values_.back() = std::min(values_.back(), value);
    kth_ = values_.front();
  }

  void AddToBuckets(double value) {
    values_.push_back(value);
    if (values_.size() == rebuild_size_) return RebuildBuckets();
    if (buckets_.empty()) return;
    IncrementBucket(value);
    DropExcessBuckets();
  }

  void IncrementBucket(double value) {
    Bucket& bucket =
        buckets_[static_cast<size_t>(std::max((value - min_value_) * buckets_per_unit_, 0.0))];
    bucket = {bucket.count + 1, std::max(bucket.max_value, value)};
    ++bucketed_count_;
  }

  void DropExcessBuckets() {
    for (; bucketed_count_ - buckets_.back().count >= k_; buckets_.pop_back())
      bucketed_count_ -= buckets_.back().count;
    kth_ = buckets_.back().max_value;
  }

  // Discards the values that cannot be among the k smallest, and rebuilds the histogram over the
  // rest.
  void RebuildBuckets();

  size_t k_ = 0;
  double kth_ = kInfinity;
  std::vector<double> values_;

  std::vector<Bucket> buckets_;  // Ascending; the last contains the k-th smallest value.
  double min_value_ = 0;
  double buckets_per_unit_ = 0;
  size_t bucketed_count_ = 0;
  size_t rebuild_size_ = 0;
};

}  // namespace nearwell
