// The .fvecs and .bvecs formats. Each vector is its dimension as an int32, followed by that many
// float32 or uint8 values.
#include "base/limits.h"
#include "client/readers/formats.h"

namespace nearwell::cli {
namespace {

template <typename Value>
class VecsReader final : public Reader {
 public:
  explicit VecsReader(Input input) : input_(std::move(input)) {}

  StatusOr<bool> Next(Row& row) override {
    row_index_ = row_count_++;
    uint32_t dimension = 0;
    ASSIGN_OR_RETURN(const size_t prefix_size,
                     input_.Read({reinterpret_cast<char*>(&dimension), sizeof dimension}));
    if (prefix_size == 0) return false;
    if (dimension == 0 || dimension > limits::kDimensions) {
      return Error(StatusCode::kDataLoss, "the vector has dimension {}; expected 1 to {}",
                   dimension, limits::kDimensions);
    }
    // The dimension is also the framing, so the rows after a wrong one cannot be located.
    if (row_index_ > 0 && dimension != values_.size()) {
      return Error(StatusCode::kDataLoss, "the vector has dimension {}, but row 0 has dimension {}",
                   dimension, values_.size());
    }
    values_.resize(dimension);
    const std::span bytes(reinterpret_cast<char*>(values_.data()), dimension * sizeof(Value));
    ASSIGN_OR_RETURN(const size_t size, input_.Read(bytes));
    if (size < bytes.size()) return absl::DataLossError("the file is truncated");
    row.vector.assign(values_.begin(), values_.end());
    return row.has_object = true;
  }

  uint64_t row_number() const override { return row_index_; }
  RowFormatter row_formatter() const override { return FormatRowIndex; }
  ReadProgress progress() const override { return input_.progress(); }

 private:
  Input input_;
  std::vector<Value> values_;
  uint64_t row_count_ = 0;
  uint64_t row_index_ = 0;
};

}  // namespace

template <typename Value>
OpenedReader OpenVecs(Input input, const ReadOptions& options) {
  RETURN_IF_ERROR(options.CheckColumnlessFormat(ObjectField::kVector));
  return std::make_unique<VecsReader<Value>>(std::move(input));
}

template OpenedReader OpenVecs<float>(Input, const ReadOptions&);
template OpenedReader OpenVecs<uint8_t>(Input, const ReadOptions&);

}  // namespace nearwell::cli
