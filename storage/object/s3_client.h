#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"

namespace nearwell {

// Stores immutable objects under one prefix of an S3-compatible bucket. Keys are relative to that
// prefix, and none of their segments is empty, "." or "..". Thread-safe.
//
// Transient failures are retried with backoff for `retry_timeout`, and then give UNAVAILABLE.
// Rejected credentials give PERMISSION_DENIED, and a missing bucket or another wrong setting gives
// FAILED_PRECONDITION. No message contains a credential.
class S3Client {
 public:
  static constexpr size_t kMaxKeysPerRequest = 1000;

  struct Settings {
    std::string url{};       // s3://BUCKET/PREFIX
    std::string endpoint{};  // Empty selects the standard AWS_* variables, and then Amazon S3.
    std::chrono::milliseconds retry_timeout{20'000};
    // A larger object is uploaded in parts of at least this size.
    size_t part_bytes = size_t{16} << 20;
    // A request that transfers no byte for this long, connecting included, is retried.
    std::chrono::milliseconds stall_timeout{4000};
    // The size of a page of a listing, and of a batch of deletions.
    size_t keys_per_request = kMaxKeysPerRequest;
  };

  // Reads the credentials and the region from the AWS_* variables or files. It sends no request.
  static StatusOr<std::unique_ptr<S3Client>> Create(const Settings& settings);
  ~S3Client();

  // Returns once the store has verified the checksum of `bytes` and acknowledged them.
  Status Put(std::string_view key, std::string_view bytes);
  // Like Put(), for the first `size` bytes of the file `fd`. It holds few parts in memory at once.
  Status PutFile(std::string_view key, int fd, uint64_t size);
  // Fills `out` from `offset`. Returns NOT_FOUND if the object does not exist, and DATA_LOSS if it
  // is too short.
  Status Read(std::string_view key, uint64_t offset, std::span<char> out);
  // Visits the keys that start with `prefix`, in order, until `visit` returns false.
  Status List(std::string_view prefix, absl::FunctionRef<bool(std::string_view key)> visit);
  // Deletes any number of objects. A key that does not exist is no error.
  Status Delete(std::span<const std::string> keys);
  // Aborts each unfinished multipart upload whose key `is_abandoned` accepts.
  Status AbortUploads(absl::FunctionRef<bool(std::string_view key)> is_abandoned);

  // Makes current and later calls fail soon with CANCELLED, for a shutdown.
  void Cancel();
  // Returns the number of HTTP requests so far, retries included.
  uint64_t request_count() const;

 private:
  class Impl;

  explicit S3Client(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace nearwell
