#include "core/space/vector/sketch.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace nearwell {
namespace {

struct CoarseHeader {
  float step;
  float max_squared_norm;
  float error;
};

constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

// Returns the center of the bounding box of `points`, which minimizes the quantization step.
std::vector<float> ComputeBoxCenter(Rows points) {
  std::vector<float> low(points[0], points[0] + points.stride);
  std::vector<float> high = low;
  for (size_t row = 1; row < points.count; ++row) {
    for (size_t i = 0; i < points.stride; ++i) {
      low[i] = std::min(low[i], points[row][i]);
      high[i] = std::max(high[i], points[row][i]);
    }
  }
  for (size_t i = 0; i < points.stride; ++i) low[i] = (low[i] + high[i]) / 2;
  return low;
}

// Returns the mean of `points`, which minimizes the error of codes that have their own steps.
std::vector<float> ComputeMean(Rows points) {
  std::vector<float> mean(points.stride);
  for (size_t row = 0; row < points.count; ++row) {
    for (size_t i = 0; i < points.stride; ++i)
      mean[i] += points[row][i] / static_cast<float>(points.count);
  }
  return mean;
}

// Writes the unsigned `values` of one point to its code words, the first of which is at `out`.
void PackCode(const uint8_t* values, const CoarseBlock& layout, uint32_t* out) {
  for (size_t word = 0; word < layout.code_words(); ++word) {
    for (int shift = 0; shift < 8; shift += layout.bits, values += CoarseBlock::kQuad)
      out[word * kLanes] |= LoadUnaligned<uint32_t>(reinterpret_cast<const char*>(values)) << shift;
  }
}

float ComputeStep(float max_abs) { return std::max(max_abs / kMaxCode, kMinStep); }

}  // namespace

std::string CoarseSketches::Encode(const Points& points, size_t width, int bits) {
  const Rows rows = points.leading;
  const std::vector<float> origin = bits == 8 ? ComputeBoxCenter(rows) : ComputeMean(rows);
  std::vector<float> residuals(rows.count * rows.stride);
  for (size_t row = 0; row < rows.count; ++row) {
    std::transform(origin.begin(), origin.end(), rows[row], &residuals[row * rows.stride],
                   [](float center, float value) { return value - center; });
  }

  CoarseHeader header{
      .step = ComputeStep(FindMaxAbs(residuals)), .max_squared_norm = 0, .error = 0};
  CoarseBlock layout{};
  layout.width = width;
  layout.bits = layout.storage_bits = bits;
  std::vector<uint32_t> words(layout.GetWordIndex(RoundUp(rows.count, kLanes)));
  for (size_t row = rows.count; row % kLanes != 0; ++row)
    words[layout.GetWordIndex(row)] = std::bit_cast<uint32_t>(kFloatInfinity);
  std::vector<uint8_t> code(rows.stride);
  for (size_t row = 0; row < rows.count; ++row) {
    const std::span<const float> residual(&residuals[row * rows.stride], rows.stride);
    uint32_t* const point = &words[layout.GetWordIndex(row)];
    CodeSummary summary{};
    if (bits == 8) {
      summary = Quantize(residual, header.step, reinterpret_cast<int8_t*>(code.data()));
      for (uint8_t& value : code) value += CoarseBlock::kOffset;
    } else {
      summary = QuantizeToLevels(residual, width, bits, code.data());
      point[kLanes] = CodeScale::Create(summary).bits;
    }
    const float squared_norm = Square(summary.step) * static_cast<float>(summary.sum_of_squares);
    point[0] = std::bit_cast<uint32_t>(squared_norm);
    header.max_squared_norm = std::max(header.max_squared_norm, squared_norm);
    header.error =
        std::max(header.error, (bits == 8 ? summary.error : 0) + points.errors[row].leading);
    PackCode(code.data(), layout, point + CoarseBlock::CountHeaderWords(bits) * kLanes);
  }

  return PadToCacheLine(header).append(AsBytes(origin)).append(AsBytes(words));
}

CoarseSketches CoarseSketches::View(std::string_view bytes, size_t count, size_t width, int bits) {
  const auto header = LoadUnaligned<CoarseHeader>(bytes.data());
  const float* origin = AsSpan<float>(bytes.substr(kCacheLineBytes)).data();
  return {.codes = {.begin = 0,
                    .end = count,
                    .width = width,
                    .bits = bits,
                    .storage_bits = bits,
                    .step = header.step,
                    .max_squared_norm = header.max_squared_norm,
                    .origin = origin,
                    .words = reinterpret_cast<const uint32_t*>(origin + RoundUp(width, kLanes))},
          .error = header.error};
}

void EncodeFineSketches(const Points& points, std::span<std::string> sketches) {
  const Rows rows = points.full;
  for (size_t row = 0; row < rows.count; ++row) {
    char* const out = sketches[row].assign(FineSketchBytes(rows.stride), '\0').data();
    const std::span<const float> values(rows[row], rows.stride);
    CodeSummary summary = Quantize(values, ComputeStep(FindMaxAbs(values)),
                                   reinterpret_cast<int8_t*>(out + sizeof(CodeSummary)));
    for (char& value : std::span(out + sizeof(CodeSummary), rows.stride))
      value ^= static_cast<char>(CoarseBlock::kOffset);
    summary.error += points.errors[row].full;
    std::memcpy(out, &summary, sizeof(summary));
  }
}

template <typename Value>
void FineQuery::QueryCode<Value>::Assign(const Points& points, size_t row, float step) {
  code.assign(
      sizeof(Value) == 1 ? RoundUp(points.full.stride, kCacheLineBytes) : points.full.stride, 0);
  summary = Quantize({points.full[row], points.full.stride}, std::max(step, kMinStep), code.data());
  summary.error += points.errors[row].full;
  offset_dot = CoarseBlock::kOffset * std::accumulate(code.begin(), code.end(), uint32_t{0});
}

void FineQuery::Assign(const Points& points, size_t row) {
  // With a norm of this many steps, no dot product with an 8-bit code overflows 32 bits.
  constexpr float kNormInSteps = 32'000;
  precise_.Assign(points, row, points.norms[row] / kNormInSteps);
  fast_.Assign(points, row, FindMaxAbs({points.full[row], points.full.stride}) / kMaxShortCode);
}

void FineQuery::Filter(std::span<const uint8_t* const> codes, double cutoff,
                       std::vector<int32_t>& dots, std::vector<uint32_t>& survivors) const {
  dots.resize(std::max(dots.size(), codes.size()));
  ComputeDots(fast_.code, codes, dots.data());
  survivors.clear();
  const CodeSummary query = fast_.summary;
  for (uint32_t i = 0; i < codes.size(); ++i) {
    const auto item = LoadUnaligned<CodeSummary>(GetSketch(codes[i]));
    const auto dot = static_cast<int32_t>(dots[i] - fast_.offset_dot);
    if (ComputeSquaredDistance(query, item, dot) <= Square(cutoff + query.error + item.error))
      survivors.push_back(i);
  }
}

}  // namespace nearwell
