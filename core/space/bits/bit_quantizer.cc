#include "core/space/bits/bit_quantizer.h"

#include <algorithm>
#include <bit>

#include "core/space/bits/bit_scorer.h"

namespace nearwell {
namespace {

// Transposes a matrix of 8 x 8 bits, whose rows are the bytes of `matrix`.
uint64_t TransposeBits(uint64_t matrix) {
  const auto swap_bits = [&](uint64_t mask, int shift) {
    const uint64_t changes = (matrix ^ matrix >> shift) & mask;
    matrix ^= changes ^ changes << shift;
  };
  swap_bits(0x00AA00AA00AA00AA, 7);
  swap_bits(0x0000CCCC0000CCCC, 14);
  swap_bits(0x00000000F0F0F0F0, 28);
  return matrix;
}

// Returns a column for each bit of a row. The number of `rows` must be a multiple of 8.
std::string SliceRows(std::string_view rows, size_t row_bytes) {
  const size_t column_bytes = rows.size() / row_bytes / 8;
  std::string columns(rows.size(), '\0');
  char* const output = columns.data();
  for (size_t byte = 0; byte < row_bytes; ++byte) {
    for (size_t group = 0; group < column_bytes; ++group) {
      uint64_t matrix = 0;
      for (size_t i = 0; i < 8; ++i)
        matrix |= uint64_t{static_cast<uint8_t>(rows[(8 * group + i) * row_bytes + byte])} << 8 * i;
      matrix = TransposeBits(matrix);
      for (size_t i = 0; i < 8; ++i)
        output[(8 * byte + i) * column_bytes + group] = static_cast<char>(matrix >> 8 * i);
    }
  }
  return columns;
}

}  // namespace

BitBlock::BitBlock(const Block& block) {
  const auto header = LoadUnaligned<Header>(block.sketches.data());
  const auto get_columns = [](const void* bytes) {
    return bytes == nullptr ? nullptr : static_cast<const uint8_t*>(bytes) + kCacheLineBytes;
  };
  sketches = {.columns = get_columns(block.sketches.data()),
              .column_bytes = static_cast<uint32_t>(DivideRoundingUp(block.count, 8)),
              .bit_count = header.sketch_bit_count,
              .deficit_bit_count = header.deficit_bit_count,
              .max_weight = header.max_sketch_weight,
              .next_columns = get_columns(block.next)};
  weights = AsSpan<uint32_t>(block.sketches).last(block.count);
  max_weight = header.max_weight;
}

std::vector<uint64_t> BitQuantizer::Fold(std::string_view bits) const {
  std::vector<uint64_t> folded(shape_.words);
  if (!folds()) {
    bits.copy(reinterpret_cast<char*>(folded.data()), shape_.bytes);
    return folded;
  }
  for (size_t i = 0; i * sizeof(uint64_t) < bits.size(); ++i) {
    uint64_t word = 0;
    bits.copy(reinterpret_cast<char*>(&word), sizeof(word), i * sizeof(word));
    folded[i % folded.size()] ^= word;
  }
  return folded;
}

uint32_t BitQuantizer::block_slots() const {
  // Long columns are faster to read from memory, but a batch shares a block in the L2 cache.
  const uint32_t lines_per_column = shape_.words <= 4 ? 8 : shape_.words <= 32 ? 3 : 1;
  return lines_per_column * 8 * kCacheLineBytes;
}

std::string BitQuantizer::EncodeBlock(Objects objects, std::span<std::string> /*details*/) const {
  // A row is a sketch and then its deficit.
  const size_t row_words = shape_.words + 1;
  std::vector<uint64_t> rows(RoundUp(objects.size(), 8) * row_words);
  std::vector<uint32_t> weights;
  std::vector<uint32_t> sketch_weights;
  for (size_t i = 0; i < objects.size(); ++i) {
    const std::vector<uint64_t> sketch = Fold(objects[i]);
    std::ranges::copy(sketch, &rows[i * row_words]);
    weights.push_back(CountBits(objects[i]));
    sketch_weights.push_back(CountBits(AsBytes(sketch)));
  }
  const auto [min_weight, max_weight] = std::ranges::minmax(sketch_weights);
  for (size_t i = 0; i < objects.size(); ++i)
    rows[i * row_words + shape_.words] = max_weight - sketch_weights[i];

  const BitBlock::Header header = {std::ranges::max(weights), max_weight, 64 * shape_.words,
                                   static_cast<uint32_t>(std::bit_width(max_weight - min_weight))};
  std::string columns = SliceRows(AsBytes(rows), row_words * sizeof(uint64_t));
  const size_t used_bytes =
      (header.sketch_bit_count + header.deficit_bit_count) * DivideRoundingUp(objects.size(), 8);
  columns.resize(RoundUp(used_bytes, sizeof(uint32_t)) + kCacheLineBytes);
  return PadToCacheLine(header).append(columns).append(AsBytes(weights));
}

std::unique_ptr<Scorer> BitQuantizer::NewScorer() const {
  return std::make_unique<BitScorer>(*this);
}

}  // namespace nearwell
