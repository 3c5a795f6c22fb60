// The postings of one term, which are one row of a column.
//
// A row has a header, then a summary of each window of slots unless the term is rare, and then
// either its Postings in slot order or, for a frequent term, a weight byte for every slot.
//
// Postings may carry the codes of a WeightCodebook. A code replaces the low byte of a Posting's
// weight. In a dense row, the codes follow as a second byte for every slot.
#pragma once

#include <bit>
#include <span>
#include <string>

#include "base/bytes.h"

namespace nearwell {

// The sums of this many documents fit in the L1 cache.
inline constexpr uint32_t kWindowSize = 8192;

struct Posting {
  uint32_t slot;
  float weight;

  uint8_t code() const { return static_cast<uint8_t>(std::bit_cast<uint32_t>(weight)); }
  void set_code(uint8_t code) {
    weight = std::bit_cast<float>((std::bit_cast<uint32_t>(weight) & ~0xFFU) | code);
  }
};

// A code changes the weight of its Posting by less than this share.
inline constexpr double kMaxCodeError = 0x1p-15;

// `postings` must not be empty.
std::string EncodePostings(std::span<const Posting> postings, uint32_t slot_count, bool has_codes);

// A view of a row of EncodePostings().
class PostingList {
 public:
  // The postings of one window, which are empty for a dense row, and their largest weight.
  struct Window {
    std::span<const Posting> postings;
    float max_weight;
  };

  explicit PostingList(std::string_view row);

  bool is_dense() const { return step_ > 0; }
  // A dense row stores each weight as a multiple of this, rounded up.
  float step() const { return step_; }
  const uint8_t* column() const { return AsSpan<uint8_t>(payload_).data(); }
  // The codes of a dense row that has them. Slots without the term have code 0.
  const uint8_t* code_column() const { return column() + payload_.size(); }
  size_t bytes() const { return payload_.size(); }

  // Windows must be read in ascending order.
  Window ReadWindow(uint32_t window) {
    const std::span<const Posting> postings = AsSpan<Posting>(payload_);
    if (!summaries_.empty()) {
      const uint32_t begin = window == 0 ? 0 : summaries_[window - 1].end;
      return {postings.subspan(begin, summaries_[window].end - begin),
              summaries_[window].max_weight};
    }
    const uint32_t first_slot = window * kWindowSize;
    while (position_ < postings.size() && postings[position_].slot < first_slot) ++position_;
    const size_t begin = position_;
    float max_weight = 0;
    for (; position_ < postings.size() && postings[position_].slot - first_slot < kWindowSize;
         ++position_) {
      max_weight = std::max(max_weight, postings[position_].weight);
    }
    return {postings.subspan(begin, position_ - begin), max_weight};
  }
  void Rewind() { position_ = 0; }

  // Calls visit(slot, weight) for each posting. A dense row's weights are rounded down.
  template <typename Visitor>
  void ForEach(Visitor visit) const {
    if (!is_dense()) {
      for (const Posting& posting : AsSpan<Posting>(payload_)) visit(posting.slot, posting.weight);
      return;
    }
    for (uint32_t slot = 0; slot < payload_.size(); ++slot) {
      if (column()[slot] > 0) visit(slot, step_ * static_cast<float>(column()[slot] - 1));
    }
  }

 private:
  friend std::string EncodePostings(std::span<const Posting> postings, uint32_t slot_count,
                                    bool has_codes);

  struct Header {
    float step;  // 0 unless the row is dense.
    uint32_t summary_count : 31;
    uint32_t has_code_column : 1;
  };
  struct WindowSummary {
    uint32_t end;  // The number of Postings in this window and the earlier ones.
    float max_weight;
  };

  float step_;
  std::span<const WindowSummary> summaries_;
  std::string_view payload_;
  size_t position_ = 0;
};

}  // namespace nearwell
