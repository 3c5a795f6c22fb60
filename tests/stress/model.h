// Reference model of a collection's contents, with brute-force search.
#pragma once

#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/client.h"

namespace nearwell::stress {

using Random = std::mt19937_64;

inline constexpr int kGroupCount = 12;

struct Content {
  std::vector<float> vector;  // Small integers, so that distances are exact.
  std::string text;           // Used if `vector` is empty.
  std::string note;           // An attribute that is unique to this version.
  int group = 0;              // An attribute that filters select by.

  static Content Generate(v1::Metric metric, Random& random);
  static Content FromItem(const v1::Item& item);
  bool operator==(const Content&) const = default;
};

using Items = std::map<std::string, Content>;
using Hits = std::vector<std::pair<double, std::string>>;

// Exports `collection`. Returns nullopt if it does not exist.
StatusOr<std::optional<Items>> ReadItems(const Client& client, const std::string& collection);

// Generates a random kNN or range query.
v1::SearchRequest GenerateSearchRequest(const std::string& collection, v1::Metric metric,
                                        Random& random);
Hits BruteForce(const Items& items, const v1::SearchRequest& request);
Hits GetHits(const v1::SearchResponse& answer);

}  // namespace nearwell::stress
