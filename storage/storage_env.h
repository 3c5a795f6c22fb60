#pragma once

namespace rocksdb {
class Env;
}

namespace nearwell {

// The environment of a store's files. Null selects the real file system; tests substitute one that
// injects faults.
struct StorageEnv {
  rocksdb::Env* env = nullptr;
};

}  // namespace nearwell
