#include "core/space/text/edit_quantizer.h"

namespace nearwell {

void EditQuantizer::Sketch(std::string_view text, std::u32string& code_points,
                           SketchedString& sketch) const {
  folding_.Apply(text, code_points);
  sketch.symbols.clear();
  sketch.exact = alphabet_.Encode(code_points, sketch.symbols);
  sketch.letters = alphabet_.ComputeLetterSignature(sketch.symbols);
  sketch.pairs = ComputePairSignature(sketch.symbols);
}

std::string EditQuantizer::EncodeBlock(Objects objects, std::span<std::string> /*details*/) const {
  std::u32string code_points;
  std::vector<uint8_t> symbols;
  std::vector<uint32_t> offsets = {0};
  for (const std::string_view text : objects) {
    AppendSymbols(text, code_points, symbols);
    offsets.push_back(static_cast<uint32_t>(symbols.size()));
  }
  return StringBlock::Encode(alphabet_, symbols, offsets);
}

std::string EditQuantizer::Serialize() const {
  ByteWriter writer;
  alphabet_.Write(writer);
  return writer.Finish();
}

}  // namespace nearwell
