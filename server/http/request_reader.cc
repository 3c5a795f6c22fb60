#include "server/http/request_reader.h"

#include "base/limits.h"
#include "base/text.h"
#include "server/http/json_parser.h"

namespace nearwell {

StatusOr<std::optional<std::string>> RequestReader::Read(Call& call) {
  const bool is_stream = method_.client_streaming();
  const bool is_incremental = is_stream && !method_.server_streaming();
  while (!is_incremental && !exchange_.IsBodyComplete()) RETURN_IF_ERROR(Receive(call));
  if (!is_stream) end_ = buffer_.size();
  while (is_stream && !ScanObject() && !exchange_.IsBodyComplete()) RETURN_IF_ERROR(Receive(call));

  std::string_view text = std::string_view(buffer_).substr(begin_, end_ - begin_);
  begin_ = end_;
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  ++request_count_;
  // An empty body is an empty request, or an empty stream.
  if (Trim(text).empty()) return is_stream ? std::nullopt : std::optional<std::string>("");
  StatusOr<std::string> wire = ConvertJsonToWire(text, *method_.input_type());
  if (!wire.ok())
    return is_stream ? AddContext(fmt::format("request {}", request_count_), wire.status())
                     : wire.status();

  if (exchange_.IsBodyComplete() && Trim(std::string_view(buffer_).substr(end_)).empty()) {
    std::string().swap(buffer_);
    begin_ = end_ = 0;
    RETURN_IF_ERROR(call.ReserveRequestBuffer(0));
  }
  return *std::move(wire);
}

Status RequestReader::Receive(Call& call) {
  // The text, the parser's index and strings, and the wire format are in memory together.
  constexpr size_t kMemoryFactor = 6;
  constexpr size_t kMinBufferBytes = size_t{16} << 10;
  buffer_.erase(0, begin_);
  end_ -= std::exchange(begin_, 0);
  if (buffer_.size() == reserved_bytes_) {
    const bool is_incremental = method_.client_streaming() && !method_.server_streaming();
    const std::optional<uint64_t> length =
        is_incremental ? std::nullopt : exchange_.GetContentLength();
    if (length.value_or(buffer_.size()) > limits::kRequestBytes) {
      return TooLargeError(
          fmt::format("the request exceeds {} MiB of JSON; split it into smaller requests",
                      limits::kRequestBytes >> 20));
    }
    // The byte beyond the limit reveals a request that exceeds it.
    reserved_bytes_ =
        length.value_or(std::clamp(2 * buffer_.size(), kMinBufferBytes, limits::kRequestBytes + 1));
    RETURN_IF_ERROR(call.ReserveRequestBuffer(kMemoryFactor * reserved_bytes_));
    buffer_.reserve(reserved_bytes_ + kJsonPaddingBytes);
  }
  // A body that keeps arriving is not stalled, but a trickle is.
  constexpr size_t kProgressBytes = size_t{64} << 10;
  const size_t previous_size = buffer_.size();
  RETURN_IF_ERROR(exchange_.ReadBody(reserved_bytes_ - previous_size, buffer_));
  if (buffer_.size() / kProgressBytes > previous_size / kProgressBytes) call.RecordActivity();
  return OkStatus();
}

bool RequestReader::ScanObject() {
  while (end_ < buffer_.size()) {
    const char c = buffer_[end_++];
    if (std::exchange(is_escaped_, false)) continue;
    if (c == '"') is_in_string_ = !is_in_string_;
    if (is_in_string_) {
      is_escaped_ = c == '\\';
    } else if (c == '{') {
      ++depth_;
    } else if (c == '}' && --depth_ <= 0) {
      return true;
    }
  }
  return false;
}

}  // namespace nearwell
