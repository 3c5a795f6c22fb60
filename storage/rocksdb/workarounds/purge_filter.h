#pragma once

#include <rocksdb/compaction_filter.h>

#include <set>

#include "base/mutex.h"
#include "storage/rocksdb/column_families.h"

namespace nearwell {

// A compaction filter that drops the keys of dropped collections. DeleteRange would be simpler, but
// RocksDB 7.8 aborts on an I/O error in a compaction whose output a range deletion leaves empty.
// Thread-safe.
//
// No release up to RocksDB 9.10 is known to retire this.
class PurgeFilter final : public rocksdb::CompactionFilter {
 public:
  void Add(CollectionId collection) {
    const MutexLock lock(mutex_);
    purged_.insert(collection);
  }
  void Remove(CollectionId collection) {
    const MutexLock lock(mutex_);
    purged_.erase(collection);
  }

  const char* Name() const override { return "PurgeFilter"; }
  bool Filter(int /*level*/, const rocksdb::Slice& key, const rocksdb::Slice& /*value*/,
              std::string* /*new_value*/, bool* /*changed*/) const override {
    const MutexLock lock(mutex_);
    return purged_.contains(DecodeKeyInteger(key.ToStringView(), 0));
  }

 private:
  mutable Mutex mutex_;
  std::set<CollectionId> purged_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
