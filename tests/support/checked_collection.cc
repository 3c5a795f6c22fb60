#include "tests/support/checked_collection.h"

#include <google/protobuf/struct.pb.h>

#include <cmath>
#include <deque>
#include <ranges>
#include <set>

namespace nearwell {
namespace {

HitList TruncateHits(HitList sorted, SearchParams params) {
  std::erase_if(sorted, [&](const auto& hit) { return hit.first > params.radius; });
  sorted.resize(std::min<size_t>(sorted.size(), params.k));
  return sorted;
}

}  // namespace

Items AssignIds(const std::vector<std::string>& objects, size_t first_id) {
  Items items;
  for (const std::string& object : objects) items.emplace_back(std::to_string(first_id++), object);
  return items;
}

CheckedCollection::CheckedCollection(const CollectionConfig& config, size_t memory_bytes,
                                     SealPolicy seal_timing)
    : settings_{directory_.path(), memory_bytes, seal_timing},
      name_(config.name),
      catalog_(ValueOrThrow(Catalog::Open(settings_, workers_))),
      collection_(ValueOrThrow(catalog_->Create(config))) {}

void CheckedCollection::Put(const Items& items) {
  std::vector<ItemView> views;
  std::deque<std::string> attributes;
  for (const auto& [id, object] : items) {
    google::protobuf::Struct fields;
    (*fields.mutable_fields())["n"].set_number_value(GetNumericAttribute(id));
    views.push_back({id, object, attributes.emplace_back(fields.SerializeAsString())});
  }
  EXPECT_EQ(ValueOrThrow(collection_->Apply({.upserts = views})).stored_count, items.size());
  for (const auto& [id, object] : items) items_[id] = object;
}

void CheckedCollection::Delete(const std::vector<std::string>& ids) {
  const std::vector<std::string_view> views(std::from_range, ids);
  size_t existing_count = 0;
  for (const std::string& id : ids) existing_count += items_.erase(id);
  EXPECT_EQ(ValueOrThrow(collection_->Apply({.target_ids = views})).target_count, existing_count);
}

void CheckedCollection::SetFilter(std::string filter,
                                  std::function<bool(const std::string&)> predicate) {
  filter_ = std::move(filter);
  predicate_ = std::move(predicate);
}

void CheckedCollection::Close() {
  collection_.reset();
  catalog_.reset();
}

void CheckedCollection::Reopen() {
  Close();
  catalog_ = ValueOrThrow(Catalog::Open(settings_, workers_));
  collection_ = ValueOrThrow(catalog_->Find(name_));
}

std::shared_ptr<const Snapshot> CheckedCollection::GetPreparedSnapshot() const {
  std::shared_ptr<const Snapshot> snapshot = collection_->snapshot();
  ValueOrThrow(snapshot->PrepareSpace(0, {}));
  return snapshot;
}

std::shared_ptr<const Snapshot> CheckedCollection::GetFilteredSnapshot(size_t query_count,
                                                                       SearchParams params) const {
  Warnings warnings;
  return ValueOrThrow(collection_->filters().ApplyFilter(
      GetPreparedSnapshot(), filter_, FilterUsage::Create(query_count, params), warnings));
}

std::vector<HitList> CheckedCollection::Search(const std::vector<std::string>& queries,
                                               SearchParams params) {
  const auto snapshot = GetFilteredSnapshot(queries.size(), params);
  answers_.resize(queries.size());
  const std::vector<std::string_view> views(std::from_range, queries);
  for (size_t answered_count = 0; answered_count < views.size();) {
    answered_count +=
        ValueOrThrow(executor_.Search(*snapshot, Objects(views).subspan(answered_count), params,
                                      std::span(answers_).subspan(answered_count)));
  }
  std::vector<HitList> results;
  IoCounters io;
  for (const Answer& answer : answers_) {
    HitList& found = results.emplace_back();
    for (const Hit& hit : answer.hits) {
      found.emplace_back(hit.distance, ValueOrThrow(snapshot->ReadId(hit.item, io)).bytes());
    }
  }
  return results;
}

HitList CheckedCollection::BruteForce(const std::string& query, SearchParams params) const {
  const std::shared_ptr<const Space> space = GetPreparedSnapshot()->spaces[0];
  HitList results;
  for (const auto& [id, object] : items_) {
    if (filter_.empty() || predicate_(id)) results.emplace_back(space->Distance(query, object), id);
  }
  std::ranges::sort(results);
  return TruncateHits(std::move(results), params);
}

void CheckedCollection::ExpectExact(const std::vector<std::string>& queries) {
  std::vector<HitList> all_hits;
  all_hits.reserve(queries.size());
  for (const std::string& query : queries) all_hits.push_back(BruteForce(query, {}));
  // Using an actual distance as the radius puts items exactly on the boundary.
  const HitList& first = all_hits.front();
  const double radius = first.empty() ? 1 : first[std::min<size_t>(20, first.size() - 1)].first;
  for (const SearchParams& params :
       {SearchParams{.k = 1}, SearchParams{.k = 10}, SearchParams{.k = 300},
        SearchParams{.radius = 0}, SearchParams{.radius = radius},
        SearchParams{.radius = std::nextafter(radius, 0)}, SearchParams{7, radius}}) {
    SCOPED_TRACE(fmt::format("k {}, radius {}", params.k, params.radius));
    const std::vector<HitList> batch = Search(queries, params);
    for (size_t i = 0; i < queries.size(); ++i) {
      const HitList expected = TruncateHits(all_hits[i], params);
      ASSERT_EQ(Search(queries[i], params), expected) << "query " << i << " alone";
      ASSERT_EQ(batch[i], expected) << "query " << i << " in a batch";
    }
    if (params.k != kUnlimited) continue;
    const auto get_sorted_ids = [](const HitList& hits) {
      return std::multiset(std::from_range, std::views::values(hits));
    };
    ASSERT_EQ(get_sorted_ids(
                  Search(queries.front(), {.radius = params.radius, .needs_distances = false})),
              get_sorted_ids(batch.front()));
  }
}

void CheckedCollection::ExpectQuotaGuarantees(const std::vector<std::string>& queries,
                                              Ranking ranking) {
  // Results under a quota depend on the segment layout, so pending merges must finish first.
  ValueOrThrow(collection_->BuildSegments(BuildGoal::kMerge));
  std::vector<HitList> all_hits;
  for (const std::string& query : queries) all_hits.push_back(BruteForce(query, {}));
  const HitList& first = all_hits.front();
  for (SearchParams params :
       {SearchParams{.k = 10},
        SearchParams{
            .radius = first.empty() ? 1 : first[std::min<size_t>(20, first.size() - 1)].first}}) {
    params.ranking = ranking;
    std::vector<HitList> previous(queries.size());
    for (params.quota = 1; params.quota < 100'000; params.quota += 1 + params.quota / 2) {
      SCOPED_TRACE(fmt::format("k {}, radius {}, quota {}", params.k, params.radius, params.quota));
      const HitList single_result = Search(queries.back(), params);
      const std::vector<HitList> current = Search(queries, params);
      ASSERT_EQ(current.back(), single_result);
      for (size_t i = 0; i < queries.size(); ++i) {
        const HitList expected = TruncateHits(all_hits[i], params);
        const std::optional<double> certain_radius = answers_[i].certain_radius;
        ASSERT_LE(answers_[i].stats.examined, params.quota);
        ASSERT_TRUE(std::ranges::includes(all_hits[i], current[i]));
        const SearchParams proven_range = {
            .radius = certain_radius ? std::nextafter(*certain_radius, -kInfinity) : kInfinity};
        ASSERT_EQ(TruncateHits(current[i], proven_range), TruncateHits(expected, proven_range));
        ASSERT_GE(current[i].size(), previous[i].size());
        ASSERT_TRUE(std::equal(previous[i].begin(), previous[i].end(), current[i].begin(),
                               std::greater_equal<>()));
      }
      previous = current;
    }
    for (const Answer& answer : answers_) EXPECT_FALSE(answer.certain_radius);
  }
}

void CheckedCollection::ExpectSameItems() const {
  std::map<std::string, std::string> exported;
  ValueOrThrow(collection_->Export([&](const Record& record) {
    EXPECT_TRUE(exported.emplace(record.item.id, record.item.object).second) << record.item.id;
    return OkStatus();
  }));
  EXPECT_TRUE(exported == items_);
  EXPECT_EQ(collection_->snapshot()->CountItems(), items_.size());
}

}  // namespace nearwell
