#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <vector>

#include "base/mutex.h"

namespace nearwell {

class Collection;

// Tracks the memory of every open collection's tail, so that the largest can be sealed first.
// Thread-safe.
class TailRegistry {
 public:
  // RAII registration of one collection's tail.
  class Entry {
   public:
    explicit Entry(TailRegistry& registry);
    ~Entry();
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    void SetOwner(std::weak_ptr<Collection> owner);
    size_t bytes() const { return bytes_; }
    void SetBytes(size_t bytes) { registry_.total_bytes_ += bytes - bytes_.exchange(bytes); }

   private:
    friend TailRegistry;

    TailRegistry& registry_;
    std::list<Entry*>::iterator position_;
    std::weak_ptr<Collection> owner_;  // Guarded by the registry's mutex.
    std::atomic<size_t> bytes_ = 0;
  };

  size_t total_bytes() const { return total_bytes_; }

  // Returns the collections whose tails are of at least average size, largest first.
  std::vector<std::weak_ptr<Collection>> ListLargest() const;

 private:
  mutable Mutex mutex_;
  std::list<Entry*> entries_ ABSL_GUARDED_BY(mutex_);
  std::atomic<size_t> total_bytes_ = 0;
};

}  // namespace nearwell
