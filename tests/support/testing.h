// Helpers for every test.
#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "base/bytes.h"
#include "base/status.h"

namespace nearwell {

// Throws on an error status, so that a failure in a helper ends the whole test.
inline void ValueOrThrow(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T ValueOrThrow(StatusOr<T> result) {
  ValueOrThrow(result.status());
  return *std::move(result);
}

inline Status GetStatus(const Status& status) { return status; }
template <typename T>
Status GetStatus(const StatusOr<T>& result) {
  return result.status();
}

MATCHER_P2(FailsWith, code, text, "") {
  const Status status = GetStatus(arg);
  *result_listener << status;
  return status.code() == code && GetStatusMessage(status).contains(text);
}

inline auto IsInvalid(const std::string& text) {
  return FailsWith(StatusCode::kInvalidArgument, text);
}

class TempDirectory {
 public:
  TempDirectory() {
    std::string name = std::filesystem::temp_directory_path() / "nearwell-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
    path_ = name;
  }
  ~TempDirectory() { std::filesystem::remove_all(path_); }
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }

  size_t bytes() const {
    size_t total = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      std::error_code error;
      if (const size_t size = entry.file_size(error); !error) total += size;
    }
    return total;
  }

 private:
  std::filesystem::path path_;
};

// Polls `condition` until it holds. Returns false after a timeout of 60 seconds.
template <typename Condition>
bool WaitUntil(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

inline std::string EncodeFloats(const std::vector<float>& values) {
  return std::string(AsBytes(values));
}

}  // namespace nearwell
