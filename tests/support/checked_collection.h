#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/collection/catalog.h"
#include "core/search/search_executor.h"
#include "tests/support/testing.h"

namespace nearwell {

using Items = std::vector<std::pair<std::string, std::string>>;  // (id, object) pairs.
using HitList = std::vector<std::pair<double, std::string>>;     // (distance, id) pairs.

// Assigns consecutive ids to `objects`, starting at `first_id`.
Items AssignIds(const std::vector<std::string>& objects, size_t first_id = 0);

// Returns the value of attribute "n" that CheckedCollection::Put() stores for `id`.
inline double GetNumericAttribute(const std::string& id) {
  return static_cast<double>(std::hash<std::string>()(id) % 100'000);
}

// An on-disk collection paired with an in-memory map of its expected contents.
class CheckedCollection {
 public:
  // Disables time-based sealing, so that the test controls when the tail is sealed.
  static constexpr SealPolicy kNeverSeal = {UINT64_MAX, std::chrono::hours(1),
                                            std::chrono::hours(1)};

  explicit CheckedCollection(const CollectionConfig& config,
                             size_t memory_bytes = size_t{256} << 20,
                             SealPolicy seal_timing = kNeverSeal);

  void Put(const Items& items);
  // Applies `filter` to later searches. `predicate` is its reference implementation.
  void SetFilter(std::string filter, std::function<bool(const std::string& id)> predicate);
  void Delete(const std::vector<std::string>& ids);
  void Seal() { ValueOrThrow(collection_->BuildSegments(BuildGoal::kSeal)); }
  void Optimize() { ValueOrThrow(collection_->BuildSegments(BuildGoal::kOptimize)); }
  void Close();
  void Reopen();

  // Returns a snapshot with the filter applied, for a search of `query_count` queries.
  std::shared_ptr<const Snapshot> GetFilteredSnapshot(size_t query_count = 2,
                                                      SearchParams params = {}) const;
  std::vector<HitList> Search(const std::vector<std::string>& queries, SearchParams params);
  HitList Search(const std::string& query, SearchParams params) {
    return Search(std::vector{query}, params).front();
  }
  HitList BruteForce(const std::string& query, SearchParams params) const;
  // Returns the statistics of the first query of the last search.
  const Stats& stats() const { return answers_.front().stats; }

  // Compares every kind of query with brute force, one at a time and as a batch.
  void ExpectExact(const std::vector<std::string>& queries);
  // Runs kNN and range queries with increasing quotas. Checks that the work stays within the quota,
  // that results never get worse, and that they are exact below `certain_radius`.
  void ExpectQuotaGuarantees(const std::vector<std::string>& queries,
                             Ranking ranking = Ranking::kDefault);
  void ExpectSameItems() const;

  Catalog& catalog() { return *catalog_; }
  Collection& collection() { return *collection_; }
  const TempDirectory& directory() const { return directory_; }
  const std::map<std::string, std::string>& items() const { return items_; }

 private:
  std::shared_ptr<const Snapshot> GetPreparedSnapshot() const;

  TempDirectory directory_;
  Catalog::Settings settings_;
  std::string name_;
  Workers workers_{16};
  std::unique_ptr<Catalog> catalog_;
  std::shared_ptr<Collection> collection_;
  SearchExecutor executor_;
  std::vector<Answer> answers_;
  std::string filter_;
  std::function<bool(const std::string&)> predicate_;
  std::map<std::string, std::string> items_;
};

}  // namespace nearwell
