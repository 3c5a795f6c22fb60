// Limits the effect of a corrupt SST block to one collection.
#pragma once

#include <rocksdb/flush_block_policy.h>

#include <memory>

namespace nearwell {

// Returns a policy that ends a block when it is full, or when the collection id of the keys
// changes.
std::shared_ptr<rocksdb::FlushBlockPolicyFactory> NewCollectionBlockPolicy();

}  // namespace nearwell
