#include "core/search/frontier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "base/arithmetic.h"

namespace nearwell {
namespace {

// Maps `value` to an unsigned integer with the same sort order.
uint32_t ToSortableBits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return bits ^ (static_cast<uint32_t>(std::bit_cast<int32_t>(bits) >> 31) | uint32_t{1} << 31);
}

// FindMinKey() uses independent accumulators for instruction-level parallelism. The size of `keys`
// must be a multiple of their number.
constexpr size_t kAccumulatorCount = 4;
uint64_t FindMinKey(std::span<const uint64_t> keys) {
  std::array<uint64_t, kAccumulatorCount> minimum;
  minimum.fill(UINT64_MAX);
  for (size_t i = 0; i < keys.size(); i += kAccumulatorCount) {
    for (size_t j = 0; j < kAccumulatorCount; ++j) minimum[j] = std::min(minimum[j], keys[i + j]);
  }
  return std::min(std::min(minimum[0], minimum[1]), std::min(minimum[2], minimum[3]));
}

}  // namespace

void Frontier::Clear() {
  entries_.clear();
  keys_.clear();
  winners_.clear();
  keyed_count_ = next_index_ = 0;
  last_prune_cutoff_ = kInfinity;
}

std::optional<FrontierEntry> Frontier::PopBest(double cutoff) {
  if (keyed_count_ < entries_.size()) AssignNewKeys();
  for (size_t miss_count = 1;; ++miss_count) {
    const Key best = FindMinKey(winners_);
    if (best == kRemoved) return std::nullopt;
    const size_t index = best & UINT32_MAX;
    keys_[index] = kRemoved;
    UpdateGroupWinner(index / kGroupSize);
    if (entries_[index].bound <= cutoff) return entries_[index];
    // Once consecutive misses have cost about as much as a full pass, prune all entries at once.
    if (miss_count * 2 * kGroupSize >= keyed_count_ && cutoff < last_prune_cutoff_) Prune(cutoff);
  }
}

void Frontier::RemoveSegment(uint32_t segment) {
  for (size_t i = 0; i < keyed_count_; ++i)
    keys_[i] |= Key{0} - (entries_[i].segment == segment ? 1 : 0);
  for (size_t group = 0; group < keys_.size() / kGroupSize; ++group) UpdateGroupWinner(group);
}

const FrontierEntry* Frontier::PeekBest() const {
  const Key best = FindMinKey(winners_);
  return best == kRemoved ? nullptr : &entries_[best & UINT32_MAX];
}

double Frontier::GetMinBound() const {
  auto minimum = static_cast<float>(kInfinity);
  for (size_t i = 0; i < entries_.size(); ++i) {
    minimum = std::min(minimum, IsRemoved(i) ? minimum : entries_[i].bound);
  }
  return minimum;
}

void Frontier::AssignNewKeys() {
  keys_.resize(RoundUp(entries_.size(), kGroupSize), kRemoved);
  winners_.resize(RoundUp(keys_.size() / kGroupSize, kAccumulatorCount), kRemoved);
  for (size_t i = keyed_count_; i < entries_.size(); ++i) {
    keys_[i] = Key{ToSortableBits(entries_[i].priority)} << 32 | i;
  }
  for (size_t group = keyed_count_ / kGroupSize; group < keys_.size() / kGroupSize; ++group)
    UpdateGroupWinner(group);
  keyed_count_ = entries_.size();
}

void Frontier::Prune(double cutoff) {
  for (size_t i = 0; i < keyed_count_; ++i)
    keys_[i] |= Key{0} - (entries_[i].bound > cutoff ? 1 : 0);
  for (size_t group = 0; group < keys_.size() / kGroupSize; ++group) UpdateGroupWinner(group);
  last_prune_cutoff_ = cutoff;
}

void Frontier::UpdateGroupWinner(size_t group) {
  winners_[group] = FindMinKey(std::span(keys_).subspan(group * kGroupSize, kGroupSize));
}

}  // namespace nearwell
