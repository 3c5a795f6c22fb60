#pragma once

#include <map>

#include "server/backend.h"
#include "server/distributed/scatter.h"

namespace nearwell::distributed {

// A collection as one call reads it through the nodes that hold its shards. Thread-safe.
//
// Each read is at one position of the log: that of the head which the call began with or, if some
// node has moved on from it, a later one.
class RoutedCollection final : public SearchTarget, public CollectionReader {
 public:
  RoutedCollection(Call& call, Head head, std::shared_ptr<Replica> replica, Scatter& scatter,
                   Searcher& searcher);

  CollectionId id() const override { return replica_->id(); }
  const Schema& schema() const override { return replica_->schema(); }
  // Returns a partial snapshot with no items.
  std::shared_ptr<const Snapshot> snapshot() const override { return empty_snapshot_; }
  Status Get(std::span<const std::string_view> ids, RecordVisitor visitor) const override;
  StatusOr<ResolvedItem> Resolve(std::string_view id) override;

  CollectionReader& collection() override { return *this; }
  StatusOr<SearchResults> Search(const ResolvedQuery& query, const SearchOptions& options,
                                 const ReplyFormat& format, CheckCancelled check_cancelled,
                                 MemoryReservation& reservation) override {
    return SearchBatch({&query, 1}, options, format, check_cancelled, reservation);
  }
  StatusOr<SearchResults> SearchBatch(std::span<const ResolvedQuery> queries,
                                      const SearchOptions& options, const ReplyFormat& format,
                                      CheckCancelled check_cancelled,
                                      MemoryReservation& reservation) override;

  Status Count(const v1::CountRequest& request, v1::CountResponse& reply) const;
  StatusOr<v1::Collection> Describe() const;
  // Returns a view of all shards on this node, for the reads that cannot be divided.
  StatusOr<std::shared_ptr<PinnedView>> OpenWholeView() const;

 private:
  // Runs `read` at the current head, and after a conflict again at a later one.
  Status ReadWithRetry(absl::FunctionRef<Status(const Head&)> read) const;
  // Returns a view of all shards as of `head` or later.
  StatusOr<std::shared_ptr<PinnedView>> OpenWholeViewAt(const Head& head) const;
  Status GetAt(const Head& head, std::span<const std::string_view> ids,
               RecordVisitor visitor) const;
  // Returns UNAVAILABLE unless the item of each query by id is still the same at `head`.
  Status CheckResolvedIds(const Head& head, std::span<const ResolvedQuery> queries) const;
  StatusOr<SearchResults> SearchShards(const Head& head, std::span<const ResolvedQuery> queries,
                                       const SearchOptions& options, const ReplyFormat& format,
                                       MemoryReservation& reservation) const;
  StatusOr<SearchResults> SearchWholeView(const Head& head, std::vector<ResolvedQuery> queries,
                                          const SearchOptions& options, const ReplyFormat& format,
                                          MemoryReservation& reservation) const;

  // The origin of a query by id.
  struct ResolvedId {
    std::string id;
    uint64_t position;
  };

  Call& call_;
  const std::shared_ptr<Replica> replica_;
  Scatter& scatter_;
  Searcher& searcher_;
  const std::shared_ptr<const Snapshot> empty_snapshot_;
  mutable Mutex mutex_;
  mutable std::shared_ptr<const Head> head_ ABSL_GUARDED_BY(mutex_);
  std::map<Sequence, ResolvedId> resolved_ids_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::distributed
