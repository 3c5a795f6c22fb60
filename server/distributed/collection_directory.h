#pragma once

#include <string>
#include <vector>

#include "server/backend.h"
#include "server/distributed/shared_storage.h"

namespace nearwell::distributed {

// Maps the names of a cluster's collections to their heads. Each change is one transaction, and
// returns a conflict if the head that it was given is out of date. Thread-safe.
class CollectionDirectory {
 public:
  explicit CollectionDirectory(SharedStorage& storage) : storage_(storage) {}

  StatusOr<Head> Find(const std::string& name);
  // Returns the heads from `first_name` on, in order of name.
  StatusOr<std::vector<Head>> List(const std::string& first_name);
  Status CheckNameAvailable(const std::string& name);

  // Creates an empty collection, and returns the name of its head. With a `lease` that name is
  // hidden, and the collection is dropped with the lease unless it has been renamed.
  StatusOr<std::string> Create(const Schema& schema, ShardLayout layout, etcd::LeaseId lease = 0);
  Status Rename(const Head& head, const std::string& new_name, bool replace);
  // With `only_if_unchanged`, a write after `head` is a conflict too.
  Status Drop(const Head& head, bool only_if_unchanged);

 private:
  SharedStorage& storage_;
};

}  // namespace nearwell::distributed
