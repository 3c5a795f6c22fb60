#pragma once

#include <future>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "storage/etcd/etcd_client.h"
#include "tests/services/service_processes.h"
#include "tests/support/testing.h"

namespace nearwell::etcd {

class EtcdTest : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto reason = GetSkipReason({"etcd"})) GTEST_SKIP() << *reason;
  }

  TempDirectory directory_;
};

inline std::unique_ptr<Client> CreateClient(const Client::Settings& settings) {
  return ValueOrThrow(Client::Create(settings));
}

inline Revision PutValue(Client& client, const std::string& key, const std::string& value) {
  return ValueOrThrow(client.Commit({.puts = {{key, value}}})).revision;
}

inline std::string GetValue(Client& client, const std::string& key) {
  return ValueOrThrow(client.Get(key)).value().value;
}

// Runs a watch on a thread, and records each event as "KEY=VALUE" or "KEY deleted".
class WatchRecorder {
 public:
  WatchRecorder(Client& client, const std::string& prefix, Revision revision)
      : result_(std::async(std::launch::async, [=, this, &client] {
          return client.Watch(KeyRange::FromPrefix(prefix), revision, stop_.get_token(),
                              [this](std::span<const WatchEvent> events) { Record(events); });
        })) {}
  ~WatchRecorder() { stop_.request_stop(); }

  // Returns the events so far, once there are at least `count` or the watch has ended.
  std::vector<std::string> WaitForEvents(size_t count) {
    WaitUntil([&] {
      return GetEvents().size() >= count ||
             result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    return GetEvents();
  }

  void RequestStop() { stop_.request_stop(); }
  Status WaitForResult() { return result_.get(); }

 private:
  void Record(std::span<const WatchEvent> events) {
    const MutexLock lock(mutex_);
    for (const auto& [is_delete, entry] : events) {
      events_.push_back(entry.key + (is_delete ? " deleted" : "=" + entry.value));
    }
  }

  std::vector<std::string> GetEvents() {
    const MutexLock lock(mutex_);
    return events_;
  }

  Mutex mutex_;
  std::vector<std::string> events_ ABSL_GUARDED_BY(mutex_);
  std::stop_source stop_;
  std::future<Status> result_;
};

}  // namespace nearwell::etcd
