// For sparse metrics, an object's detail is its complete stored form, and blocks are empty.
#pragma once

#include <vector>

#include "core/space/space.h"
#include "core/space/sparse/term_model.h"

namespace nearwell {

class SparseQuantizer final : public Quantizer {
 public:
  explicit SparseQuantizer(std::shared_ptr<const TermModel> model) : model_(std::move(model)) {}

  const TermModel& model() const { return *model_; }
  void EncodeQuery(std::string_view text, SparseQuery& query) const;

  uint32_t block_slots() const override { return 64; }
  bool has_details() const override { return true; }
  bool has_sketches() const override { return false; }
  bool has_reusable_details() const override { return !model_->has_expiring_weights(); }
  RandomAccessCosts random_access() const override { return {.cost = 64, .min_slots = 0}; }
  uint64_t statistics_id() const override { return model_->statistics_id(); }
  std::string EncodeBlock(Objects objects, std::span<std::string> details) const override;
  std::string Summarise(Objects objects) const override;
  std::unique_ptr<Scorer> NewScorer() const override;
  // Returns the major version of ICU, since another may find other terms in the same text.
  std::string Serialize() const override;

 private:
  std::shared_ptr<const TermModel> model_;
};

}  // namespace nearwell
