#pragma once

#include <array>
#include <vector>

#include "core/space/text/bit_sliced.h"
#include "core/space/text/levenshtein.h"
#include "core/space/text/string_scorer.h"

namespace nearwell {

// Filters strings by signature, and computes the candidates' distances in SIMD batches. Every
// distance that it offers is exact.
class EditScorer final : public StringScorer {
 public:
  explicit EditScorer(const EditQuantizer& quantizer);

  void Bind(std::span<const std::string_view> queries, uint32_t k) override;
  Status Scan(const Block& block, std::span<QueryContext* const> contexts) override;
  Status ScoreSlots(const Block& segment, std::span<const uint32_t> slots,
                    QueryContext& context) override;
  Status Finish(QueryContext& context) override;
  EditOperations edit_operations() const override { return EditOperations::kLevenshtein; }

 private:
  // Buffers candidates of similar length until they fill a batch.
  struct Queue {
    LaneBatch batch;
    std::array<ItemRef, LaneBatch::kMaxLanes> items;
  };

  Status SwitchTo(const Block& block, QueryContext& context);
  Status ScanForCurrentQuery(const Block& block, const StringBlock& strings);
  Status ScanPlanes(const Block& block, const StringBlock& strings);
  // These three overwrite `positions`.
  Status ComputeDistances(const Block& block, const StringBlock& strings,
                          std::span<uint32_t> positions);
  Status ComputeEachDistance(const Block& block, const StringBlock& strings,
                             std::span<uint32_t> positions);
  Status ComputeBatchDistances(const Block& block, const StringBlock& strings,
                               std::span<uint32_t> positions);
  // Queues `string`, or compares it at once if it fits no lane. 63 bytes after it must be readable.
  Status ComputeDistance(const Block& block, Symbols string, uint32_t position);
  // Computes the distance to `string` without a batch, and offers it for each of `positions`, which
  // all hold that string.
  Status ComputeSharedDistance(const Block& block, Symbols string,
                               std::span<const uint32_t> positions);
  // Reports to the WorkCounter one comparison with a string of `length` symbols.
  Status CountComparison(size_t length) const;
  template <size_t kWidth>
  Status Enqueue(Queue& queue, Symbols string, ItemRef item);
  Status Flush(Queue& queue);
  Status FlushAll();
  // Offers `item`. `distance` is between symbol strings; if the query has a shared symbol, a
  // distance within the cutoff is recomputed from the original text.
  Status Offer(uint32_t distance, ItemRef item);
  uint32_t GetCutoff() const;

  std::vector<uint32_t> positions_;
  std::u32string original_code_points_;

  // All queued candidates belong to this query and this segment's column.
  QueryContext* context_ = nullptr;
  const Column* objects_ = nullptr;
  std::array<Queue, 3> queues_{};
};

}  // namespace nearwell
