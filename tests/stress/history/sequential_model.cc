#include "tests/stress/history/sequential_model.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace nearwell::history {
namespace {

std::vector<Entry> SelectEntries(const State& state, const Filter& filter) {
  std::vector<Entry> entries;
  for (int key = 0; key < kKeyCount; ++key) {
    if (filter.Matches(key, state[key])) entries.push_back({key, state[key]});
  }
  return entries;
}

std::vector<Entry> LookUpEntries(const State& state, const std::vector<int>& keys) {
  std::vector<Entry> entries;
  for (const int key : keys) {
    if (state[key].exists()) entries.push_back({key, state[key]});
  }
  return entries;
}

Result ApplyWrite(const Request& request, State& state) {
  const std::vector<Entry> listed = LookUpEntries(state, request.keys);
  const std::vector<Entry> matches =
      request.filter ? SelectEntries(state, *request.filter) : std::vector<Entry>();
  const auto fails_condition = [&](const Entry& entry) {
    return request.condition && !request.condition->test(GetColor(entry.version.attribute_tag));
  };
  if (std::ranges::any_of(listed, fails_condition) ||
      std::ranges::any_of(matches, fails_condition)) {
    return {.condition_failed = true};
  }
  const bool is_upsert = request.kind == RequestKind::kUpsert;
  const std::vector<Entry>& targets = is_upsert || request.filter ? matches : listed;
  for (const Entry& target : targets) {
    state[target.key] = request.kind == RequestKind::kUpdate
                            ? Version{target.version.object_tag, request.tag}
                            : Version{};
  }
  if (is_upsert) {
    for (const int key : request.keys) state[key] = {request.tag, request.tag};
  }
  return {.count = std::ssize(targets)};
}

std::vector<Entry> ComputeL2Distances(const Content& query, const State& state) {
  std::vector<Entry> entries = SelectEntries(state, {});
  for (Entry& entry : entries) {
    const Content item = GenerateContent(entry.version.object_tag, entry.key);
    double squared_distance = 0;
    for (int i = 0; i < kDimension; ++i) {
      squared_distance += std::pow(item.vector[i] - query.vector[i], 2);
    }
    entry.distance = std::sqrt(squared_distance);
  }
  return entries;
}

// Returns the items that share a term with `query`. The statistics cover all items of `state`.
std::vector<Entry> ComputeBm25Distances(const Content& query, const State& state) {
  constexpr double kK1 = 1.2;
  constexpr double kB = 0.75;
  const std::vector<Entry> entries = SelectEntries(state, {});
  const auto item_count = static_cast<double>(entries.size());
  std::vector<std::vector<int>> documents;
  double mean_length = 0;
  for (const Entry& entry : entries) {
    documents.push_back(GenerateContent(entry.version.object_tag, entry.key).terms);
    mean_length += static_cast<double>(documents.back().size()) / item_count;
  }
  std::vector<double> scores(entries.size());
  double max_score = 0;
  for (const int term : query.terms) {
    const auto document_frequency = static_cast<double>(std::ranges::count_if(
        documents, [&](const auto& terms) { return std::ranges::contains(terms, term); }));
    if (document_frequency == 0) continue;
    const double weight =
        std::log(1 + (item_count - document_frequency + 0.5) / (document_frequency + 0.5));
    max_score += weight;
    for (size_t i = 0; i < documents.size(); ++i) {
      const auto frequency = static_cast<double>(std::ranges::count(documents[i], term));
      const double relative_length = static_cast<double>(documents[i].size()) / mean_length;
      scores[i] += weight * frequency / (frequency + kK1 * (1 - kB + kB * relative_length));
    }
  }
  std::vector<Entry> hits;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (scores[i] > 0) {
      hits.push_back({entries[i].key, entries[i].version, 1 - scores[i] / max_score});
    }
  }
  return hits;
}

// Returns every hit of the search `request`, regardless of its `max_hits`, nearest first.
std::vector<Entry> RankEntries(const Request& request, const State& state) {
  const Content query = GenerateQuery(request.tag);
  std::vector<Entry> hits = request.kind == RequestKind::kVectorSearch
                                ? ComputeL2Distances(query, state)
                                : ComputeBm25Distances(query, state);
  const Filter filter = request.filter.value_or(Filter());
  std::erase_if(hits, [&](const Entry& hit) { return !filter.Matches(hit.key, hit.version); });
  std::ranges::sort(hits, {}, [](const Entry& hit) { return std::tuple(hit.distance, hit.key); });
  return hits;
}

bool IsSameDistance(const Entry& a, const Entry& b) {
  return std::abs(a.distance - b.distance) <= 1e-6;
}

bool AreCorrectHits(const Request& request, const State& state, const std::vector<Entry>& hits) {
  std::vector<Entry> ranking = RankEntries(request, state);
  if (hits.size() != std::min<size_t>(request.max_hits, ranking.size())) return false;
  auto expected = ranking.begin();
  for (const Entry& hit : hits) {
    if (request.kind == RequestKind::kTextSearch) {
      const auto tied = std::ranges::find(expected, ranking.end(), hit.key, &Entry::key);
      if (tied != ranking.end() && IsSameDistance(*tied, *expected)) std::iter_swap(tied, expected);
    }
    if (hit.key != expected->key || hit.version != expected->version ||
        !IsSameDistance(hit, *expected)) {
      return false;
    }
    ++expected;
  }
  return true;
}

}  // namespace

Result ApplyRequest(const Request& request, State& state) {
  switch (request.kind) {
    case RequestKind::kUpsert:
    case RequestKind::kUpdate:
    case RequestKind::kDelete:
      return ApplyWrite(request, state);
    case RequestKind::kGet:
      return {.entries = LookUpEntries(state, request.keys)};
    case RequestKind::kExport:
      return {.entries = SelectEntries(state, request.filter.value_or(Filter()))};
    case RequestKind::kCount:
      return {.count = std::ssize(SelectEntries(state, request.filter.value_or(Filter())))};
    case RequestKind::kVectorSearch:
    case RequestKind::kTextSearch:
      break;
  }
  std::vector<Entry> hits = RankEntries(request, state);
  if (hits.size() > request.max_hits) hits.resize(request.max_hits);
  return {.entries = std::move(hits)};
}

bool IsCorrectResult(const Request& request, const State& state, const Result& result) {
  if (request.kind == RequestKind::kVectorSearch || request.kind == RequestKind::kTextSearch) {
    return AreCorrectHits(request, state, result.entries);
  }
  State next_state = state;
  return ApplyRequest(request, next_state) == result;
}

}  // namespace nearwell::history
