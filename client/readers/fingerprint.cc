#include "client/readers/fingerprint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <algorithm>

namespace nearwell::cli {
namespace {

bool IsDecimal(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

}  // namespace

std::string PackBits(std::string_view bits, char zero) {
  std::string bytes((bits.size() + 7) / 8, '\0');
  for (size_t i = 0; i < bits.size(); ++i) {
    bytes[i / 8] = static_cast<char>(bytes[i / 8] | (bits[i] != zero ? 1 : 0) << i % 8);
  }
  return absl::BytesToHexString(bytes);
}

bool IsHex(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isxdigit);
}

StatusOr<FingerprintDecoder> FingerprintDecoder::Create(std::span<const std::string> sample,
                                                        bool is_hex_format,
                                                        const ReadOptions& options) {
  FingerprintDecoder decoder;
  decoder.base_ = options.base.value_or(16);
  if (sample.empty()) return decoder;
  std::vector<size_t> lengths;
  bool has_hex_letter = false;
  for (const std::string& value : sample) {
    if (IsHex(value) || IsDecimal(value)) lengths.push_back(value.size());
    const bool is_binary_literal =
        value.starts_with("0b") && value.find_first_not_of("01", 2) == value.npos;
    has_hex_letter = has_hex_letter || (IsHex(value) && !IsDecimal(value) && !is_binary_literal);
  }
  // A few words, such as "face", are valid hex.
  if (2 * lengths.size() < sample.size()) {
    return options.MetricMismatchError(
        fmt::format("the file has values such as {}, which are not hex digits",
                    Quote(*std::ranges::find_if_not(sample, IsHex))));
  }
  if (!options.base && !is_hex_format && !has_hex_letter) {
    return InvalidArgument(
        "fingerprints such as {} have only decimal digits, so their base is ambiguous; give --base "
        "2, --base 10 or --base 16",
        Quote(sample[0]));
  }
  std::ranges::sort(lengths);
  decoder.digit_count_ = lengths[lengths.size() / 2];
  return decoder;
}

Status FingerprintDecoder::ConvertToHex(std::string& digits) const {
  if (base_ == 10) {
    // Databases store a 64-bit hash as a signed integer.
    uint64_t value = 0;
    if (int64_t negative = 0; absl::SimpleAtoi(digits, &negative)) {
      value = negative;
    } else if (!absl::SimpleAtoi(digits, &value)) {
      return InvalidArgument("the fingerprint is {}; expected a 64-bit integer", Quote(digits));
    }
    digits = fmt::format("{:016x}", value);
    return OkStatus();
  }
  if (digit_count_ != 0 && digits.size() != digit_count_) {
    return InvalidArgument("the fingerprint {} has {} digits; expected {}", Quote(digits),
                           digits.size(), digit_count_);
  }
  if (base_ == 16) return OkStatus();
  if (digits.find_first_not_of("01") != digits.npos) {
    return InvalidArgument("the fingerprint is {}; expected only 0s and 1s", Quote(digits));
  }
  digits = PackBits(digits, '0');
  return OkStatus();
}

}  // namespace nearwell::cli
