// The interfaces through which calls use a collection, whether it is local or distributed.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <string>

#include "core/collection/resources.h"
#include "core/collection/schema.h"
#include "core/collection/write.h"

namespace nearwell {

// What a query needs in order to be validated and resolved.
class CollectionReader {
 public:
  // Holds a stored object and a snapshot in which its item is live.
  struct ResolvedItem {
    std::shared_ptr<const Snapshot> snapshot;
    std::string object;  // As in its record.
    Sequence sequence = 0;
  };

  virtual ~CollectionReader() = default;

  virtual CollectionId id() const = 0;
  virtual const Schema& schema() const = 0;
  // Returns a snapshot that contains every write acknowledged before the reader was obtained. It is
  // partial if other nodes hold some of the items.
  virtual std::shared_ptr<const Snapshot> snapshot() const = 0;

  // Calls `visitor` for each of `ids` that exists, in the order of `ids`.
  virtual Status Get(std::span<const std::string_view> ids, RecordVisitor visitor) const = 0;
  // Returns the item with `id`, or NOT_FOUND. The default suits a snapshot() that never changes.
  virtual StatusOr<ResolvedItem> Resolve(std::string_view id);
};

// A reader whose snapshot() has all of its items on this node.
class CollectionView : public CollectionReader {
 public:
  virtual std::shared_ptr<const CollectionConfig> config() const = 0;
  virtual ComputeResources& resources() const = 0;
  FilterCache& filters() const { return resources().filters; }

  // Views with equal ids and equal keys may answer one another's searches.
  virtual std::string GetSharingKey() const { return {}; }

  // Calls `visitor` for every item of one consistent read snapshot, oldest first.
  virtual Status Export(RecordVisitor visitor) const = 0;
  // Returns a snapshot for a workload of one search per item, which may justify a seal first.
  virtual StatusOr<std::shared_ptr<const Snapshot>> GetIndexedSnapshot(
      const TaskContext& context) = 0;
};

class CollectionWriter {
 public:
  virtual ~CollectionWriter() = default;

  virtual const Schema& schema() const = 0;
  // Applies `write`, and returns once it is durable and visible. It first stalls if sealing has
  // fallen behind. Nothing is stored if `context` is cancelled before the write begins.
  virtual StatusOr<WriteResult> Apply(const Write& write, const TaskContext& context) = 0;
};

// These give both modes the same errors.
Status MakeItemNotFoundError(std::string_view id);
Status MakeCollectionNotFoundError(std::string_view name);
Status MakeCollectionExistsError(std::string_view name);
Status MakeCollectionNotEmptyError(std::string_view name, uint64_t item_count);

}  // namespace nearwell
