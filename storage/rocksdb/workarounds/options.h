#pragma once

#include <rocksdb/options.h>

namespace nearwell {

// RocksDB's default logger aborts the process when the disk is full. RocksDB's errors reach the
// server log without it. Retired by RocksDB 8.2 (pull request 11314).
struct NullLogger final : rocksdb::Logger {
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// A `write_buffer_size` that no memtable reaches, so that only `db_write_buffer_size` triggers a
// flush. If a flush triggered by one memtable hits an I/O error, RocksDB leaks a column family
// reference and aborts on close. Retired by RocksDB 8.11 (pull request 12176).
inline constexpr size_t kUnreachableBufferBytes = size_t{1} << 30;

}  // namespace nearwell
