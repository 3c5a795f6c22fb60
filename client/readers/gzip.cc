#include "client/readers/gzip.h"

#include <zlib.h>

#include <array>

namespace nearwell::cli {
namespace {

class GzipSource final : public ByteSource {
 public:
  explicit GzipSource(Input input) : input_(std::move(input)) {
    constexpr int kGzipWrapperOnly = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapperOnly) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }
  GzipSource(const GzipSource&) = delete;
  GzipSource& operator=(const GzipSource&) = delete;

  StatusOr<size_t> Read(std::span<char> buffer) override {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = buffer.size();
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        stream_.next_in = reinterpret_cast<Bytef*>(compressed_.data());
        ASSIGN_OR_RETURN(stream_.avail_in, input_.Read(compressed_));
        if (stream_.avail_in == 0 && CanEndHere()) break;
      }
      if (!in_member_) StartMember();
      const int code = inflate(&stream_, Z_NO_FLUSH);
      if (code == Z_BUF_ERROR) return absl::DataLossError("the gzip data is truncated");
      if (code != Z_OK && code != Z_STREAM_END) {
        return Error(StatusCode::kDataLoss, "the gzip data is corrupt: {}",
                     stream_.msg != nullptr ? stream_.msg : zError(code));
      }
      in_member_ = code == Z_OK;
    }
    return buffer.size() - stream_.avail_out;
  }

  ReadProgress progress() const override { return input_.progress(); }

 private:
  void StartMember() {
    inflateReset(&stream_);
    subfield_id_ = {};
    header_ = {};
    header_.extra = subfield_id_.data();
    header_.extra_max = subfield_id_.size();
    inflateGetHeader(&stream_, &header_);
  }

  // bgzip marks each member with the extra subfield "BC", and ends a file with an empty member.
  bool CanEndHere() const {
    return !in_member_ &&
           (subfield_id_ != std::array<Bytef, 2>{'B', 'C'} || stream_.total_out == 0);
  }

  Input input_;
  std::array<char, size_t{64} << 10> compressed_;
  z_stream stream_{};
  gz_header header_{};
  std::array<Bytef, 2> subfield_id_{};
  bool in_member_ = false;
};

}  // namespace

Input DecompressGzip(Input input) { return Input(std::make_unique<GzipSource>(std::move(input))); }

}  // namespace nearwell::cli
