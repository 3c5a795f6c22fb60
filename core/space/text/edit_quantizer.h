#pragma once

#include "core/space/space.h"
#include "core/space/text/folding.h"
#include "core/space/text/string_sketch.h"

namespace nearwell {

// Encodes strings as sketches over one Alphabet.
class EditQuantizer final : public Quantizer {
 public:
  // The result must be a StringScorer.
  using ScorerFactory = std::unique_ptr<Scorer> (*)(const EditQuantizer& quantizer);
  template <typename Derived>
  static std::unique_ptr<Scorer> CreateScorer(const EditQuantizer& quantizer) {
    return std::make_unique<Derived>(quantizer);
  }

  EditQuantizer(Folding folding, Alphabet alphabet, ScorerFactory create_scorer)
      : folding_(folding), alphabet_(std::move(alphabet)), create_scorer_(create_scorer) {}

  const Folding& folding() const { return folding_; }

  const Alphabet& alphabet() const { return alphabet_; }

  // Appends the symbols of `text` to `symbols`. `code_points` is a scratch buffer.
  void AppendSymbols(std::string_view text, std::u32string& code_points,
                     std::vector<uint8_t>& symbols) const {
    folding_.Apply(text, code_points);
    alphabet_.Encode(code_points, symbols);
  }

  // Writes the folded `text` to `code_points` and its sketch to `sketch`. Both outputs reuse their
  // capacity between calls.
  void Sketch(std::string_view text, std::u32string& code_points, SketchedString& sketch) const;

  uint32_t block_slots() const override { return StringBlock::kMaxStrings; }
  std::string EncodeBlock(Objects objects, std::span<std::string> details) const override;
  std::unique_ptr<Scorer> NewScorer() const override { return create_scorer_(*this); }
  std::string Serialize() const override;

 private:
  Folding folding_;
  Alphabet alphabet_;
  ScorerFactory create_scorer_;
};

}  // namespace nearwell
