// Conversions between values and the bytes that store them. Numbers are little-endian.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/status.h"

namespace nearwell {

static_assert(std::endian::native == std::endian::little, "pages are scanned in place");

template <typename T>
concept TriviallyCopyable = std::is_trivially_copyable_v<T>;

template <typename Range>
std::string_view AsBytes(const Range& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())};
}

// Reinterprets `bytes`, which must be aligned for T, as an array of T.
template <TriviallyCopyable T>
std::span<const T> AsSpan(std::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <TriviallyCopyable T>
T LoadUnaligned(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

inline constexpr size_t kCacheLineBytes = 64;

// Returns the bytes of `header` zero-padded to a cache line, so that appended data is SIMD-aligned.
template <TriviallyCopyable T>
std::string PadToCacheLine(const T& header) {
  static_assert(sizeof(T) <= kCacheLineBytes);
  return std::string(AsBytes(std::span(&header, 1))).append(kCacheLineBytes - sizeof(T), '\0');
}

// Starts loading `bytes` into the processor's cache.
inline void Prefetch(std::string_view bytes) {
  for (size_t i = 0; i < bytes.size(); i += kCacheLineBytes) __builtin_prefetch(bytes.data() + i);
}

// Appends values to a string. Strings and arrays are preceded by a 32-bit count.
class ByteWriter {
 public:
  template <TriviallyCopyable T>
  void Put(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }

  template <typename Range>
  void PutArray(const Range& values) {
    Put(static_cast<uint32_t>(values.size()));
    bytes_.append(AsBytes(values));
  }

  std::string Finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Decodes the output of a ByteWriter. A read past the end returns zeros and makes Finish() fail.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : remaining_(bytes) {}

  template <TriviallyCopyable T>
  T Get() {
    const std::string_view bytes = ReadBytes(sizeof(T));
    return bytes.empty() ? T{} : LoadUnaligned<T>(bytes.data());
  }

  std::string_view GetString() { return ReadBytes(Get<uint32_t>()); }

  template <TriviallyCopyable T, typename Allocator = std::allocator<T>>
  std::vector<T, Allocator> GetArray() {
    const std::string_view bytes = ReadBytes(Get<uint32_t>() * sizeof(T));
    std::vector<T, Allocator> values(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
    return values;
  }

  std::string_view GetRemaining() { return ReadBytes(remaining_.size()); }

  bool ok() const { return ok_; }

  // Returns DATA_LOSS, naming `description`, unless exactly the whole input was consumed and
  // `consistent`, the result of the caller's own validation, is true.
  Status Finish(std::string_view description, bool consistent = true) const {
    if (ok_ && remaining_.empty() && consistent) return OkStatus();
    return MalformedError(description);
  }

 private:
  std::string_view ReadBytes(size_t size) {
    ok_ = ok_ && size <= remaining_.size();
    if (!ok_) return {};
    const std::string_view prefix = remaining_.substr(0, size);
    remaining_.remove_prefix(size);
    return prefix;
  }

  std::string_view remaining_;
  bool ok_ = true;
};

}  // namespace nearwell
