#include "storage/rocksdb/collection_blocks.h"

#include <rocksdb/table.h>

#include <optional>
#include <utility>

#include "storage/rocksdb/column_families.h"

namespace nearwell {
namespace {

class CollectionBlockPolicy final : public rocksdb::FlushBlockPolicy {
 public:
  explicit CollectionBlockPolicy(rocksdb::FlushBlockPolicy* size_policy)
      : size_policy_(size_policy) {}

  bool Update(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    const CollectionId collection = DecodeKeyInteger(key.ToStringView(), 0);
    return std::exchange(previous_, collection).value_or(collection) != collection ||
           size_policy_->Update(key, value);
  }

 private:
  std::unique_ptr<rocksdb::FlushBlockPolicy> size_policy_;
  std::optional<CollectionId> previous_;
};

struct CollectionBlockPolicyFactory final : rocksdb::FlushBlockPolicyFactory {
  const char* Name() const override { return "CollectionBlockPolicyFactory"; }

  rocksdb::FlushBlockPolicy* NewFlushBlockPolicy(
      const rocksdb::BlockBasedTableOptions& options,
      const rocksdb::BlockBuilder& block) const override {
    return new CollectionBlockPolicy(rocksdb::FlushBlockBySizePolicyFactory::NewFlushBlockPolicy(
        options.block_size, options.block_size_deviation, block));
  }
};

}  // namespace

std::shared_ptr<rocksdb::FlushBlockPolicyFactory> NewCollectionBlockPolicy() {
  return std::make_shared<CollectionBlockPolicyFactory>();
}

}  // namespace nearwell
