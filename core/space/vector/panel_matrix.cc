#include "core/space/vector/panel_matrix.h"

#include <algorithm>

namespace nearwell {

template <typename Entry>
PanelMatrix PanelMatrix::Generate(size_t rows, size_t columns, Entry entry) {
  PanelMatrix matrix;
  matrix.rows_ = rows;
  matrix.columns_ = columns;
  matrix.values_.resize(rows * matrix.padded_columns());
  for (size_t first = 0; first < columns; first += kLanes) {
    const size_t count = std::min(kLanes, columns - first);
    for (size_t row = 0; row < rows; ++row) {
      float* const lanes = &matrix.values_[matrix.Offset(row, first)];
      for (size_t lane = 0; lane < count; ++lane) lanes[lane] = entry(row, first + lane);
    }
  }
  return matrix;
}

PanelMatrix PanelMatrix::FromRows(const float* values, size_t rows, size_t columns) {
  return Generate(rows, columns,
                  [&](size_t row, size_t column) { return values[row * columns + column]; });
}

PanelMatrix PanelMatrix::FromColumns(Rows columns, size_t rows) {
  return Generate(rows, columns.count,
                  [&](size_t row, size_t column) { return columns[column][row]; });
}

PanelMatrix PanelMatrix::TruncateColumns(size_t columns) const {
  return Generate(rows_, columns,
                  [&](size_t row, size_t column) { return values_[Offset(row, column)]; });
}

void PanelMatrix::Write(ByteWriter& writer) const {
  writer.Put(static_cast<uint32_t>(rows_));
  writer.Put(static_cast<uint32_t>(columns_));
  writer.PutArray(values_);
}

StatusOr<PanelMatrix> PanelMatrix::Read(ByteReader& reader) {
  PanelMatrix matrix;
  matrix.rows_ = reader.Get<uint32_t>();
  matrix.columns_ = reader.Get<uint32_t>();
  matrix.values_ = reader.GetArray<float, AlignedAllocator<float>>();
  if (matrix.values_.size() == matrix.rows_ * matrix.padded_columns()) return matrix;
  return Error(StatusCode::kDataLoss, "a stored matrix is malformed");
}

}  // namespace nearwell
