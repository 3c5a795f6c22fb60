#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/status.h"

namespace nearwell::etcd {

using Revision = int64_t;
using LeaseId = int64_t;

struct KeyValue {
  std::string key;
  std::string value;
  Revision create_revision = 0;
  Revision mod_revision = 0;
  LeaseId lease = 0;
};

// The keys from `begin` up to but excluding `end`. An empty `end` selects only `begin`.
struct KeyRange {
  std::string begin;
  std::string end{};

  static KeyRange FromPrefix(const std::string& prefix);
};

struct RangeResult {
  Revision revision = 0;
  std::vector<KeyValue> entries;  // In order of key.
};

// A condition of a transaction. The revisions of a key that does not exist are 0.
struct Compare {
  enum class Kind : uint8_t { kModRevisionEquals, kCreateRevisionEquals, kValueIsLess };

  Kind kind;
  std::string key;
  Revision revision = 0;
  std::string value{};  // Compared bytewise. A key that does not exist fails the comparison.
};

struct Transaction {
  struct Put {
    std::string key;
    std::string value;
    LeaseId lease = 0;
  };

  std::vector<Compare> conditions{};
  // These are applied if every condition holds.
  std::vector<Put> puts{};
  std::vector<KeyRange> deletes{};
  // Otherwise these keys are read, at the same revision.
  std::vector<std::string> reads_on_failure{};
};

struct TransactionResult {
  bool succeeded = false;
  Revision revision = 0;
  std::vector<std::optional<KeyValue>> reads;  // Parallel to `reads_on_failure`, after a failure.
};

struct WatchEvent {
  bool is_delete = false;
  KeyValue entry;
};

// A client of etcd's v3 API. All reads are linearizable. Thread-safe.
//
// A call that fails in transit is sent again, to the next endpoint, for `retry_timeout`, and then
// gives UNAVAILABLE. An expired authentication token is renewed, and rejected credentials give
// PERMISSION_DENIED.
class Client {
 public:
  struct Settings {
    std::vector<std::string> endpoints{};  // HOST:PORT, optionally after http:// or https://.
    // Any of these PEM files enables TLS, as https:// does.
    std::filesystem::path ca{};
    std::filesystem::path certificate{};
    std::filesystem::path key{};
    std::string user{};
    std::string password{};
    std::chrono::milliseconds attempt_timeout{2000};
    std::chrono::milliseconds retry_timeout{10'000};
  };

  // Validates `settings`. It sends no request.
  static StatusOr<std::unique_ptr<Client>> Create(const Settings& settings);
  ~Client();

  StatusOr<std::optional<KeyValue>> Get(const std::string& key);
  // Reads all of `range` in pages at one revision: `revision`, or the latest if that is 0. Returns
  // OUT_OF_RANGE if the revision has been compacted.
  StatusOr<RangeResult> Range(const KeyRange& range, Revision revision = 0);

  // An earlier attempt may have succeeded although the result says otherwise, and after an error
  // the transaction may still take effect. So it must either be idempotent or invalidate its own
  // conditions, and `reads_on_failure` must show which happened. Returns NOT_FOUND if the lease of
  // a put has expired.
  StatusOr<TransactionResult> Commit(const Transaction& transaction);

  StatusOr<LeaseId> GrantLease(std::chrono::seconds time_to_live);
  // Makes one attempt on each endpoint at most. Returns NOT_FOUND if the lease has expired.
  Status RenewLease(LeaseId lease);
  // It is no error if the lease has expired.
  Status RevokeLease(LeaseId lease);

  // Calls `visit` with the changes to `range` after `revision`, in order and in whole revisions,
  // reconnecting as needed. Returns OK once `stop` is requested, and OUT_OF_RANGE if changes that
  // it has not delivered may have been compacted.
  Status Watch(const KeyRange& range, Revision revision, const std::stop_token& stop,
               absl::FunctionRef<void(std::span<const WatchEvent>)> visit);

  // Discards the history before `revision`. It is no error if that has already happened.
  Status Compact(Revision revision);

  // Makes current and later calls fail soon with CANCELLED, for a shutdown.
  void Cancel();
  // Returns the number of requests so far, retries included.
  uint64_t request_count() const;

 private:
  class Impl;

  explicit Client(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace nearwell::etcd
