#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "core/space/top_k_threshold.h"

namespace nearwell {

inline constexpr uint32_t kUnlimited = UINT32_MAX;

// Identifies an item within a snapshot.
struct ItemRef {
  uint32_t segment;
  uint32_t slot;

  auto operator<=>(const ItemRef&) const = default;
};

struct Interval {
  double lower;
  double upper;
};

// An item whose distance lies in [lower, upper]. If lower == upper, the distance is exact, and
// Space::FromMetric() must map it to exactly the result of Space::Distance().
struct Candidate {
  double lower;
  double upper;
  ItemRef item;
};

// The candidates for the k nearest items within a radius, in metric units. Upper bounds reduce the
// cutoff as exact distances would, so reading originals can be deferred until the search ends and
// few candidates remain.
class CandidateSet {
 public:
  // Offer() multiplies upper bounds by `upper_bound_factor`; see Distortion.
  void Reset(uint32_t k, double radius, double upper_bound_factor = 1) {
    upper_bound_factor_ = upper_bound_factor;
    k_ = k;
    cutoff_ = radius;
    upper_bounds_.Reset(k);
    candidates_.clear();
  }

  uint32_t k() const { return k_; }

  // Returns the inclusive upper bound on the distance of any hit.
  double cutoff() const { return cutoff_; }

  // Adds `candidate` unless its lower bound exceeds the cutoff. Each item must be offered at most
  // once.
  void Offer(Candidate candidate) {
    candidate.upper =
        upper_bound_factor_ < kInfinity ? candidate.upper * upper_bound_factor_ : kInfinity;
    OfferUnscaled(candidate);
  }
  // As Offer(), for bounds that allow for any distortion.
  void OfferUnscaled(const Candidate& candidate) {
    if (candidate.lower > cutoff_) return;
    candidates_.push_back(candidate);
    if (k_ != kUnlimited && upper_bounds_.Add(candidate.upper)) TightenCutoff(upper_bounds_.kth());
  }

  void OfferExact(double distance, ItemRef item) { Offer({distance, distance, item}); }

  void TightenCutoff(double cutoff) { cutoff_ = std::min(cutoff_, cutoff); }

  size_t size() const { return candidates_.size(); }
  std::span<const Candidate> candidates() const { return candidates_; }

  // Returns the candidates whose lower bound is within the cutoff. The caller removes those that it
  // has processed.
  std::vector<Candidate>& GetRemainingCandidates() {
    if (k_ != kUnlimited) {
      std::erase_if(candidates_, [&](const Candidate& c) { return c.lower > cutoff_; });
    }
    return candidates_;
  }

 private:
  uint32_t k_ = kUnlimited;
  double cutoff_ = kInfinity;
  double upper_bound_factor_ = 1;
  TopKThreshold upper_bounds_;
  std::vector<Candidate> candidates_;
};

}  // namespace nearwell
