#pragma once

#include <limits>

#include "base/aligned.h"
#include "base/arithmetic.h"
#include "base/bytes.h"

namespace nearwell {

// The lanes of the widest SIMD vector. Arrays that kernels read are padded to a multiple of it.
inline constexpr size_t kLanes = 16;

// Returns a bound on the error of a float32 sum of `terms` products, relative to the sum of their
// magnitudes. It includes a margin for a few more operations.
constexpr float SummationError(size_t terms) {
  return static_cast<float>(terms + 16) * std::numeric_limits<float>::epsilon();
}

// A non-owning, strided view of rows of floats.
struct Rows {
  const float* data;
  size_t count;
  size_t stride;

  const float* operator[](size_t row) const { return data + row * stride; }
  Rows Slice(size_t begin, size_t end) const { return {(*this)[begin], end - begin, stride}; }
};

// A matrix packed into panels of kLanes columns, so that a row is compared with every column at the
// speed of a matrix product.
class PanelMatrix {
 public:
  PanelMatrix() = default;

  static PanelMatrix FromRows(const float* values, size_t rows, size_t columns);
  // Builds a matrix whose column i is the first `rows` values of columns[i].
  static PanelMatrix FromColumns(Rows columns, size_t rows);

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  size_t padded_columns() const { return RoundUp(columns_, kLanes); }
  float at(size_t row, size_t column) const { return values_[Offset(row, column)]; }
  const float* panels() const { return values_.data(); }

  // Each writes padded_columns() values to `out` per row of `left`: its dot products with the
  // columns, or its squared distances to them (summed from differences). Padding columns are zero.
  void Multiply(Rows left, float* out) const;
  void SquaredDistances(Rows left, float* out) const;

  // Returns a copy with only the first `columns` columns.
  PanelMatrix TruncateColumns(size_t columns) const;

  void Write(ByteWriter& writer) const;
  static StatusOr<PanelMatrix> Read(ByteReader& reader);

 private:
  template <typename Entry>
  static PanelMatrix Generate(size_t rows, size_t columns, Entry entry);

  size_t Offset(size_t row, size_t column) const {
    return (column / kLanes * rows_ + row) * kLanes + column % kLanes;
  }

  size_t rows_ = 0;
  size_t columns_ = 0;
  AlignedVector<float> values_;
};

}  // namespace nearwell
