// NumPy's .npy format: a matrix with a vector or a fingerprint in each row, or a single row.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <regex>

#include "base/bytes.h"
#include "base/limits.h"
#include "client/readers/fingerprint.h"
#include "client/readers/formats.h"

namespace nearwell::cli {
namespace {

// Converts a little-endian value for each element of `row.vector`.
using Converter = Status (*)(const char* values, Row& row);

template <typename Number>
Status ConvertValues(const char* values, Row& row) {
  const std::span<float> coordinates = row.vector;
  for (size_t i = 0; i < coordinates.size(); ++i) {
    const auto value = LoadUnaligned<Number>(values + i * sizeof(Number));
    if constexpr (sizeof(Number) >= sizeof(float) && !std::is_same_v<Number, float>) {
      if (!row.SetCoordinate(i, static_cast<double>(value))) {
        return RoundedIntegerError(fmt::to_string(value));
      }
    } else {
      coordinates[i] = static_cast<float>(value);
    }
  }
  return OkStatus();
}

// IEEE binary16.
struct Half {
  uint16_t bits;

  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7FFFU;
    // Scaling moves the exponent to float32's bias, and deals with subnormals on the way.
    const float value = magnitude < 0x7C00 ? std::bit_cast<float>(magnitude << 13) * 0x1p112F
                                           : std::bit_cast<float>(0x7F800000 | magnitude << 13);
    return magnitude == bits ? value : -value;
  }
};

struct NumberType {
  std::string_view code;
  size_t bytes;
  Converter convert;
};

template <typename Number>
constexpr NumberType MakeType(std::string_view code) {
  return {code, sizeof(Number), ConvertValues<Number>};
}

constexpr std::array kNumberTypes = {
    MakeType<Half>("f2"),     MakeType<float>("f4"),    MakeType<double>("f8"),
    MakeType<int8_t>("i1"),   MakeType<int16_t>("i2"),  MakeType<int32_t>("i4"),
    MakeType<int64_t>("i8"),  MakeType<uint8_t>("u1"),  MakeType<uint16_t>("u2"),
    MakeType<uint32_t>("u4"), MakeType<uint64_t>("u8"), MakeType<uint8_t>("b1")};

struct NpyHeader {
  const NumberType* type = nullptr;
  bool big_endian = false;
  bool column_major = false;
  uint64_t row_count = 0;
  uint64_t dimension = 0;
};

StatusOr<std::string> ReadHeaderText(Input& input) {
  std::array<char, kNpyMagic.size() + 2> start{};
  RETURN_IF_ERROR(input.Read(start).status());
  if (!AsBytes(start).starts_with(kNpyMagic)) {
    return InvalidArgument("the file does not start with the .npy signature");
  }
  uint32_t length = 0;
  const size_t length_bytes = start[kNpyMagic.size()] == 1 ? 2 : 4;
  RETURN_IF_ERROR(input.Read({reinterpret_cast<char*>(&length), length_bytes}).status());
  constexpr uint32_t kMaxHeaderBytes = 10'000;  // NumPy's own limit.
  std::string text(std::min(length, kMaxHeaderBytes), '\0');
  ASSIGN_OR_RETURN(const size_t read, input.Read(text));
  if (read != length) return InvalidArgument("the .npy header is corrupt");
  return text;
}

StatusOr<NpyHeader> ReadHeader(Input& input) {
  ASSIGN_OR_RETURN(const std::string text, ReadHeaderText(input));
  NpyHeader header;
  std::smatch match;
  if (std::regex_search(text, match, std::regex(R"('descr' ?: ?'([<>|=])(\w{1,9})')"))) {
    header.big_endian = match[1] == ">";
    const auto* type = std::ranges::find(kNumberTypes, match.str(2), &NumberType::code);
    if (type != kNumberTypes.end()) header.type = type;
  }
  if (header.type == nullptr) {
    return InvalidArgument(
        "the array's values are not floats or integers (the header is {}); save them with "
        "astype('float32')",
        Quote(text));
  }
  if (!std::regex_search(text, match,
                         std::regex(R"('shape' ?: ?\((?:(\d{1,15}), ?)?(\d{1,15}),? ?\))"))) {
    return InvalidArgument(
        "the array's shape is not (rows, dimensions) (the header is {}); save it with "
        "reshape(len(a), -1)",
        Quote(text));
  }
  header.row_count = match[1].matched ? std::stoull(match[1]) : 1;
  header.dimension = std::stoull(match[2]);
  if (!std::regex_search(text, match, std::regex(R"('fortran_order' ?: ?(True|False))"))) {
    return InvalidArgument("the .npy header is corrupt: {}", Quote(text));
  }
  header.column_major = match[1] == "True";
  if (header.dimension == 0 || header.dimension > limits::kDimensions) {
    return InvalidArgument("the array's rows have {} dimensions; expected 1 to {}",
                           header.dimension, limits::kDimensions);
  }
  return header;
}

class NpyReader final : public Reader {
 public:
  NpyReader(Input input, NpyHeader header, ObjectField field)
      : input_(std::move(input)), header_(header), field_(field) {}

  // Rejects a file of the wrong size before any row is read, if its size can be known.
  Status Initialize() {
    if (header_.column_major) RETURN_IF_ERROR(input_.MakeSeekable());
    const std::optional<uint64_t> size = input_.remaining();
    if (size && (*size / row_bytes() != header_.row_count || *size % row_bytes() != 0)) {
      return InvalidArgument("the .npy header declares {} rows of {} bytes, but {} bytes follow",
                             header_.row_count, row_bytes(), *size);
    }
    return OkStatus();
  }

  StatusOr<bool> Next(Row& row) override {
    row_index_ = next_row_;
    if (next_row_ == header_.row_count) return CheckEnd();
    if (next_row_ == chunk_end_) RETURN_IF_ERROR(ReadChunk());
    const char* const values = &chunk_[(next_row_++ - chunk_begin_) * row_bytes()];
    if (field_ == ObjectField::kBits) {
      row.text = PackBits({values, header_.dimension}, '\0');
    } else {
      row.vector.resize(header_.dimension);
      RETURN_IF_ERROR(header_.type->convert(values, row));
    }
    return row.has_object = true;
  }

  uint64_t row_number() const override { return row_index_; }
  RowFormatter row_formatter() const override { return FormatRowIndex; }
  ReadProgress progress() const override {
    const uint64_t total = input_.progress().total_bytes;
    return {total / std::max<uint64_t>(header_.row_count, 1) * next_row_, total};
  }

 private:
  size_t row_bytes() const { return header_.dimension * header_.type->bytes; }

  // Reading past the last row also verifies the checksum of a compressed file.
  StatusOr<bool> CheckEnd() {
    if (header_.column_major) return false;
    std::array<char, 1> more{};
    ASSIGN_OR_RETURN(const size_t read, input_.Read(more));
    if (read == 0) return false;
    return absl::DataLossError("the file has more bytes than the .npy header declares");
  }

  // Loads the next rows into `chunk_`, in row-major and little-endian order.
  Status ReadChunk() {
    const size_t chunk_bytes = header_.column_major ? size_t{16} << 20 : size_t{512} << 10;
    const size_t rows = std::min(header_.row_count - next_row_, chunk_bytes / row_bytes());
    const size_t width = header_.type->bytes;
    chunk_begin_ = next_row_;
    chunk_end_ = next_row_ + rows;
    chunk_.resize(rows * row_bytes());
    if (header_.column_major) {
      std::vector<char> values(rows * width);
      for (size_t column = 0; column < header_.dimension; ++column) {
        RETURN_IF_ERROR(input_.ReadAt((column * header_.row_count + chunk_begin_) * width, values));
        for (size_t row = 0; row < rows; ++row) {
          std::copy_n(&values[row * width], width, &chunk_[row * row_bytes() + column * width]);
        }
      }
    } else {
      ASSIGN_OR_RETURN(const size_t read, input_.Read(chunk_));
      if (read < chunk_.size()) return absl::DataLossError("the file is truncated");
    }
    for (size_t i = 0; header_.big_endian && i < chunk_.size(); i += width) {
      std::ranges::reverse(std::span(chunk_).subspan(i, width));
    }
    return OkStatus();
  }

  Input input_;
  NpyHeader header_;
  ObjectField field_;
  std::vector<char> chunk_;
  uint64_t chunk_begin_ = 0;
  uint64_t chunk_end_ = 0;
  uint64_t next_row_ = 0;
  uint64_t row_index_ = 0;
};

}  // namespace

OpenedReader OpenNpy(Input input, const ReadOptions& options) {
  ASSIGN_OR_RETURN(const NpyHeader header, ReadHeader(input));
  const bool is_bits = options.field == ObjectField::kBits;
  if (is_bits && header.type->code != "b1") {
    return options.MetricMismatchError(
        "the array has a numeric dtype; save it with astype(bool), after unpackbits() if it is "
        "packed");
  }
  RETURN_IF_ERROR(
      options.CheckColumnlessFormat(is_bits ? ObjectField::kBits : ObjectField::kVector));
  auto reader = std::make_unique<NpyReader>(std::move(input), header, options.field);
  RETURN_IF_ERROR(reader->Initialize());
  return reader;
}

}  // namespace nearwell::cli
