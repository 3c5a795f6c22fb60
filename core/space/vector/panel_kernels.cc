// Register-tiled kernels for PanelMatrix.
#include "core/space/simd.h"
#include "core/space/vector/panel_matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/panel_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kLanes>;
using FloatVector = hn::Vec<Floats>;
constexpr size_t kWidth = hn::MaxLanes(Floats());

struct Product {
  static HWY_INLINE FloatVector Add(FloatVector a, FloatVector b, FloatVector sum) {
    return hn::MulAdd(a, b, sum);
  }
};

struct SquaredDifference {
  static HWY_INLINE FloatVector Add(FloatVector a, FloatVector b, FloatVector sum) {
    const FloatVector difference = hn::Sub(a, b);
    return hn::MulAdd(difference, difference, sum);
  }
};

// Computes the columns from `column` onwards in tiles of kRows x kVectors, then narrower tiles.
template <typename Term, size_t kRows, size_t kVectors>
void ComputeColumnTiles(const PanelMatrix& right, Rows left, size_t column, float* out) {
  const Floats d;
  const size_t depth = right.rows();
  const size_t columns = right.padded_columns();
  for (; column + kVectors * kWidth <= columns; column += kVectors * kWidth) {
    std::array<const float*, kVectors> panels;
    std::array<std::array<FloatVector, kVectors>, kRows> sums;
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t first = column + v * kWidth;
      panels[v] = right.panels() + first / kLanes * kLanes * depth + first % kLanes;
      for (size_t r = 0; r < kRows; ++r) sums[r][v] = hn::Zero(d);
    }
    for (size_t i = 0; i < depth; ++i) {
      for (size_t r = 0; r < kRows; ++r) {
        const FloatVector value = hn::Set(d, left[r][i]);
        for (size_t v = 0; v < kVectors; ++v) {
          sums[r][v] = Term::Add(value, hn::Load(d, panels[v] + i * kLanes), sums[r][v]);
        }
      }
    }
    for (size_t r = 0; r < kRows; ++r) {
      for (size_t v = 0; v < kVectors; ++v) {
        hn::StoreU(sums[r][v], d, out + r * columns + column + v * kWidth);
      }
    }
  }
  if constexpr (kVectors > 1)
    ComputeColumnTiles<Term, kRows, kVectors / 2>(right, left, column, out);
}

template <typename Term>
void ComputeRowTiles(const PanelMatrix& right, Rows left, float* out) {
  constexpr size_t kTileRows = 4;
  constexpr size_t kTileVectors = kWidth == kLanes ? 4 : 2;  // AVX-512 has twice the registers.
  const size_t columns = right.padded_columns();
  size_t row = 0;
  for (; row + kTileRows <= left.count; row += kTileRows) {
    ComputeColumnTiles<Term, kTileRows, kTileVectors>(right, left.Slice(row, row + kTileRows), 0,
                                                      out + row * columns);
  }
  for (; row < left.count; ++row) {
    ComputeColumnTiles<Term, 1, 8>(right, left.Slice(row, row + 1), 0, out + row * columns);
  }
}

void MultiplyPanels(const PanelMatrix& right, Rows left, float* out) {
  ComputeRowTiles<Product>(right, left, out);
}

void ComputePanelDistances(const PanelMatrix& right, Rows left, float* out) {
  ComputeRowTiles<SquaredDifference>(right, left, out);
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(MultiplyPanels);
void PanelMatrix::Multiply(Rows left, float* out) const {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(*this, left, out);
}

HWY_EXPORT(ComputePanelDistances);
void PanelMatrix::SquaredDistances(Rows left, float* out) const {
  HWY_DYNAMIC_DISPATCH(ComputePanelDistances)(*this, left, out);
}

}  // namespace nearwell
#endif
