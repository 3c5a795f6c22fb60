// Minus the inner product of sparse vectors. An object is an array of SparseEntry.
#pragma once

#include <span>
#include <vector>

#include "core/space/space.h"

namespace nearwell {

// An object's entries are in ascending order of `index`.
struct SparseEntry {
  uint32_t index;
  float value;
};

// Returns the object with these entries, which may be in any order.
StatusOr<std::string> EncodeSparseEntries(std::span<const uint32_t> indices,
                                          std::span<const float> values);

// Metric units map the reported distances to the non-negative numbers, and 0 to exactly 1. These
// are exact inverses for all but the smallest positive inner products. Elsewhere they round to
// either side.
double SparseDotToMetric(double reported);
double SparseDotFromMetric(double metric);

// Computes distances from the originals.
class SparseDotScorer final : public Scorer {
 public:
  void Bind(std::span<const std::string_view> queries, uint32_t k) override;
  Status Scan(const Block& block, std::span<QueryContext* const> contexts) override;
  // `block` may be any block, and `positions` are then relative to it.
  Status ScoreSlots(const Block& block, std::span<const uint32_t> positions,
                    QueryContext& context) override;

  std::span<const SparseEntry> GetQuery(uint32_t query) const {
    return AsSpan<SparseEntry>(queries_[query]);
  }

 private:
  static constexpr size_t kFilterSize = 8192;

  std::vector<std::string_view> queries_;
  std::vector<uint32_t> positions_;
  // Flags the indices of one query, modulo the size.
  std::array<uint8_t, kFilterSize> index_filter_{};
  std::vector<SparseEntry> shared_entries_;
};

// There is nothing to encode, since an original is as compact as any sketch.
class SparseDotQuantizer final : public Quantizer {
 public:
  uint32_t block_slots() const override { return 256; }
  bool has_sketches() const override { return false; }
  RandomAccessCosts random_access() const override { return {.cost = 64, .min_slots = 0}; }
  std::string EncodeBlock(Objects /*objects*/, std::span<std::string> /*details*/) const override {
    return {};
  }
  std::unique_ptr<Scorer> NewScorer() const override { return std::make_unique<SparseDotScorer>(); }
  std::string Serialize() const override { return {}; }
};

}  // namespace nearwell
