#include "core/collection/state.h"

#include <absl/cleanup/cleanup.h>

#include "core/collection/manifest.h"

namespace nearwell {
namespace {

using Lifecycle = CollectionVersion::Lifecycle;

void SetFilesObsolete(const Snapshot& snapshot, bool obsolete) {
  for (const SegmentView& view : snapshot.segments) view.segment->file->set_obsolete(obsolete);
}

void StageConfigChange(const CollectionVersion& base, const CollectionVersion& next,
                       Store::Batch& batch) {
  if (next.lifecycle == Lifecycle::kCommitted &&
      (base.lifecycle != Lifecycle::kCommitted || next.config != base.config ||
       next.snapshot.dimensions != base.snapshot.dimensions)) {
    batch.PutConfig(next.config->Serialize(next.snapshot.dimensions));
  }
}

}  // namespace

void CollectionState::Initialize(CollectionVersion version) {
  const MutexLock lock(update_mutex_);
  Publish(std::make_shared<const CollectionVersion>(std::move(version)));
}

std::shared_ptr<const CollectionVersion> CollectionState::current() const {
  const MutexLock lock(current_mutex_);
  return current_;
}

std::shared_ptr<const Snapshot> CollectionState::snapshot() const {
  const MutexLock lock(current_mutex_);
  return {current_, &current_->snapshot};
}

Status CollectionState::Update(absl::FunctionRef<Status(Transaction&)> edit) {
  // These outlive the lock, because destroying an obsolete segment erases its pages.
  std::shared_ptr<const CollectionVersion> base;
  std::shared_ptr<CollectionVersion> next;
  const MutexLock lock(update_mutex_);
  RETURN_IF_ERROR(CheckNotDropped());
  base = current();
  next = std::make_shared<CollectionVersion>(*base);
  Store::Batch batch(*resources.store, id);
  Transaction transaction{*next, batch};
  RETURN_IF_ERROR(edit(transaction));
  StageConfigChange(*base, *next, batch);
  if (transaction.changes_manifest)
    batch.PutManifest(Manifest::Create(next->snapshot.segments, next->sealed_end).Serialize());
  committing_ = true;
  const absl::Cleanup end_commit = [this] { committing_ = false; };
  // If the commit fails, new pages are erased. If the manifest nevertheless reached the disk and
  // the process exits before the rollback, recovery rebuilds them.
  if (!batch.empty()) RETURN_IF_ERROR(resources.store->Commit(batch));

  // Nothing below can fail, so memory never disagrees with the store.
  const bool is_dropped = next->lifecycle == Lifecycle::kDropped;
  if (transaction.changes_manifest || is_dropped) {
    SetFilesObsolete(base->snapshot, true);
    SetFilesObsolete(next->snapshot, is_dropped);
  }
  Publish(next);
  return OkStatus();
}

Status CollectionState::ReadBetweenUpdates(absl::FunctionRef<Status()> read) {
  const MutexLock lock(update_mutex_);
  return read();
}

void CollectionState::Publish(std::shared_ptr<const CollectionVersion> version) noexcept {
  dropped_ = version->lifecycle == Lifecycle::kDropped;
  size_t tail_bytes = 0;
  for (const SegmentView& view : version->snapshot.segments)
    tail_bytes += view.segment->file->resident_bytes() + view.update_bytes();
  tail_.SetBytes(dropped_ ? 0 : tail_bytes);
  const MutexLock lock(current_mutex_);
  current_.swap(version);
}

std::string CollectionState::name() const { return current()->config->name; }

Status CollectionState::CheckNotDropped() const {
  return dropped_ ? MakeDroppedError(name()) : OkStatus();
}

Status MakeDroppedError(std::string_view collection_name) {
  return WithReason(
      reason::kCollectionNotFound,
      Error(StatusCode::kNotFound, "collection {} has been dropped", Quote(collection_name)));
}

const Segment* FindLargestSealedSegment(std::span<const SegmentView> segments) {
  const Segment* largest = nullptr;
  for (const SegmentView& view : segments) {
    const Segment& segment = *view.segment;
    if (segment.sealed() && (largest == nullptr || segment.size > largest->size)) {
      largest = &segment;
    }
  }
  return largest;
}

StatusOr<DeletedItems> MarkDeleted(std::span<const Sequence> sequences, Snapshot& snapshot) {
  Deleter deleter(snapshot);
  DeletedItems deleted;
  for (const Sequence sequence : sequences) {
    ASSIGN_OR_RETURN(const std::optional<ItemRef> item, snapshot.Find(sequence));
    if (item) {
      deleter.Delete(deleted.items.emplace_back(*item));
    } else {
      deleted.missing_sequences.push_back(sequence);
    }
  }
  return deleted;
}

}  // namespace nearwell
