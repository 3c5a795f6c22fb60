#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "storage/etcd/etcd_client.h"

namespace nearwell::distributed {

// Reads keys from etcd, with one request for all the callers that wait for the same key. A caller
// never joins a request that is already in flight, so each read is still linearizable. Thread-safe.
class BatchedReader {
 public:
  using Result = StatusOr<std::optional<etcd::KeyValue>>;

  explicit BatchedReader(etcd::Client& client) : client_(client) {}

  Result Get(const std::string& key);

 private:
  struct Batch {
    std::optional<Result> result;
    CondVar wakeup;
  };

  struct Queue {
    bool is_in_flight = false;
    std::shared_ptr<Batch> next_batch;
  };

  etcd::Client& client_;
  Mutex mutex_;
  std::map<std::string, Queue> queues_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::distributed
