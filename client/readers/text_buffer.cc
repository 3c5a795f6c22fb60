#include "client/readers/text_buffer.h"

#include <simdjson.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cstring>

#include "client/readers/numbers.h"

namespace nearwell::cli {
namespace {

constexpr size_t kChunkBytes = size_t{256} << 10;

}  // namespace

Status ValidateText(std::string_view bytes) {
  if (simdjson::validate_utf8(bytes) && !bytes.contains('\0')) {
    return OkStatus();
  }
  return InvalidArgument(
      "the input is not UTF-8 text; set its encoding with --encoding, such as windows-1252 or "
      "utf-16le");
}

uint64_t CountLineEnds(std::string_view text) {
  uint64_t count = 0;
  for (size_t offset = 0; (offset = text.find('\n', offset)) != text.npos; ++offset) ++count;
  for (size_t offset = 0; (offset = text.find('\r', offset)) != text.npos;) {
    count += text.substr(++offset).starts_with('\n') ? 0 : 1;
  }
  return count;
}

StatusOr<TextBuffer> TextBuffer::Open(Input input, const std::optional<std::string>& encoding) {
  constexpr size_t kMaxSignatureBytes = 5;
  ASSIGN_OR_RETURN(const std::string_view start, input.Peek(kMaxSignatureBytes));
  UErrorCode code = U_ZERO_ERROR;
  const char* name =
      ucnv_detectUnicodeSignature(start.data(), static_cast<int32_t>(start.size()), nullptr, &code);
  if (name == nullptr && encoding) name = encoding->c_str();
  Converter converter(nullptr, ucnv_close);
  if (name != nullptr && ucnv_compareNames(name, "UTF-8") != 0) {
    converter.reset(ucnv_open(name, &code));
    ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &code);
    if (U_FAILURE(code)) {
      return InvalidArgument("--encoding is {}; expected a name such as windows-1252 or utf-16le",
                             Quote(name));
    }
  }
  TextBuffer buffer(std::move(input), std::move(converter));
  RETURN_IF_ERROR(buffer.Extend());
  if (buffer.text().starts_with(kByteOrderMark)) buffer.Consume(kByteOrderMark.size(), 0);
  return buffer;
}

StatusOr<TextBuffer> TextBuffer::Duplicate() {
  ASSIGN_OR_RETURN(Input input, input_.Duplicate());
  UErrorCode code = U_ZERO_ERROR;
  TextBuffer copy(
      std::move(input),
      Converter(converter_ ? ucnv_clone(converter_.get(), &code) : nullptr, ucnv_close));
  if (U_FAILURE(code)) return absl::InternalError(u_errorName(code));
  copy.buffer_ = text();
  copy.end_ = copy.buffer_.size();
  copy.at_end_ = at_end_;
  copy.line_ = line_;
  return copy;
}

Status TextBuffer::Extend() {
  if (text().size() > kMaxRowBytes) {
    return Error(StatusCode::kOutOfRange, "a row is longer than {} MiB, which is the limit",
                 kMaxRowBytes >> 20);
  }
  std::memmove(buffer_.data(), text().data(), text().size());
  end_ -= std::exchange(begin_, 0);
  const size_t request_size = std::max(kChunkBytes, std::min(end_, kMaxRowBytes / 4));
  ASSIGN_OR_RETURN(const size_t read,
                   converter_ ? ReadEncoded(request_size) : ReadPlain(request_size));
  buffer_[end_] = '\0';
  at_end_ = read < request_size;
  return OkStatus();
}

StatusOr<size_t> TextBuffer::ReadPlain(size_t bytes) {
  // The limit avoids a large allocation for each small file of a directory.
  bytes = std::min(bytes, input_.remaining().value_or(bytes));
  buffer_.resize(std::max(buffer_.size(), end_ + bytes));
  ASSIGN_OR_RETURN(const size_t read, input_.Read({&buffer_[end_], bytes}));
  end_ += read;
  return read;
}

StatusOr<size_t> TextBuffer::ReadEncoded(size_t bytes) {
  const size_t kept = end_;
  ASSIGN_OR_RETURN(const size_t read, ReadPlain(bytes));
  // A byte gives at most two units, and a few bytes may be left over from the last call.
  std::u16string units(2 * read + 64, u'\0');
  char16_t* target = units.data();
  const char* source = &buffer_[kept];
  UErrorCode code = U_ZERO_ERROR;
  ucnv_toUnicode(converter_.get(), &target, target + units.size(), &source, source + read, nullptr,
                 static_cast<UBool>(read < bytes), &code);
  buffer_.resize(kept);
  icu::UnicodeString(0, units.data(), static_cast<int32_t>(target - units.data()))
      .toUTF8String(buffer_);
  end_ = buffer_.size();
  if (U_SUCCESS(code)) return read;
  return Error(StatusCode::kDataLoss, "line {} is not valid in the file's encoding",
               line_ + CountLineEnds(text()));
}

StatusOr<std::optional<std::string_view>> TextBuffer::NextLine() {
  for (size_t length = 0;;) {
    const std::string_view rest = text();
    length += std::strcspn(rest.data() + length, "\r\n");
    if (length < rest.size() && rest[length] == '\0') {
      ++length;
    } else if (length + 1 >= rest.size() && !at_end_) {
      RETURN_IF_ERROR(Extend());
    } else if (rest.empty()) {
      return std::nullopt;
    } else {
      const size_t ending = rest.substr(length).starts_with("\r\n") ? 2 : 1;
      Consume(std::min(length + ending, rest.size()), 1);
      return rest.substr(0, length);
    }
  }
}

std::vector<std::string_view> TextBuffer::PeekLines(size_t max_count) const {
  std::vector<std::string_view> lines;
  for (std::string_view rest = text(); !rest.empty() && lines.size() < max_count;) {
    const size_t length = std::strcspn(rest.data(), "\r\n");
    if (length == rest.size() && !at_end_) break;
    if (const auto line = Trim(rest.substr(0, length)); !line.empty()) lines.push_back(line);
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return lines;
}

}  // namespace nearwell::cli
