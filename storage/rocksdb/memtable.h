#pragma once

#include <rocksdb/memtablerep.h>

#include <memory>

namespace nearwell {

// Returns a factory of RocksDB's usual skip lists, with an inlined comparison of their entries. It
// suits only a column family with the default bytewise comparator.
//
// Where RocksDB has assertions on, as in Debian, each insertion compares about thirty entries, and
// its own comparison makes several indirect calls and updates a thread-local counter.
std::shared_ptr<rocksdb::MemTableRepFactory> CreateBytewiseMemTableFactory();

}  // namespace nearwell
