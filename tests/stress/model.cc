#include "tests/stress/model.h"

#include <algorithm>
#include <cmath>

#include "tests/support/test_dataset.h"

namespace nearwell::stress {

Content Content::Generate(v1::Metric metric, Random& random) {
  Content content;
  if (metric == v1::L2) {
    content.vector.resize(16);
    for (float& value : content.vector) value = static_cast<float>(random() % 8);
  } else {
    content.text.resize(3 + random() % 8);
    for (char& letter : content.text) letter = static_cast<char>('a' + random() % 5);
  }
  // The padding keeps RocksDB flushing and compacting continuously.
  content.note = std::to_string(random()) + std::string(random() % 2000, '.');
  content.group = static_cast<int>(random() % kGroupCount);
  return content;
}

Content Content::FromItem(const v1::Item& item) {
  return {{item.vector().begin(), item.vector().end()},
          item.text(),
          item.attributes().fields().at("note").string_value(),
          static_cast<int>(item.attributes().fields().at("group").number_value())};
}

StatusOr<std::optional<Items>> ReadItems(const Client& client, const std::string& collection) {
  Items items;
  const Status status = client.Export(collection, [&](const v1::Item& item) {
    if (items.emplace(item.id(), Content::FromItem(item)).second) return OkStatus();
    return Error(StatusCode::kDataLoss, "{} holds {} twice", collection, item.id());
  });
  if (absl::IsNotFound(status)) return std::nullopt;
  RETURN_IF_ERROR(status);
  return items;
}

v1::SearchRequest GenerateSearchRequest(const std::string& collection, v1::Metric metric,
                                        Random& random) {
  const Content query = Content::Generate(metric, random);
  v1::SearchRequest request;
  request.set_collection(collection);
  request.mutable_vector()->Add(query.vector.begin(), query.vector.end());
  if (query.vector.empty()) request.set_text(query.text);
  if (random() % 2 == 0) {
    request.set_k(1 + random() % 30);
  } else {
    request.set_radius(static_cast<double>(metric == v1::L2 ? 8 + random() % 5 : random() % 6));
  }
  return request;
}

Hits BruteForce(const Items& items, const v1::SearchRequest& request) {
  Hits hits;
  for (const auto& [id, content] : items) {
    double squared_distance = 0;
    for (int i = 0; i < request.vector_size(); ++i) {
      squared_distance += std::pow(request.vector(i) - content.vector[i], 2);
    }
    const double distance =
        request.has_text() ? static_cast<double>(ReferenceLevenshtein(request.text(), content.text))
                           : std::sqrt(squared_distance);
    if (!request.has_radius() || distance <= request.radius()) hits.emplace_back(distance, id);
  }
  std::ranges::sort(hits);
  if (request.has_k() && hits.size() > request.k()) hits.resize(request.k());
  return hits;
}

Hits GetHits(const v1::SearchResponse& answer) {
  Hits hits;
  for (const v1::Hit& hit : answer.hits()) hits.emplace_back(hit.distance(), hit.id());
  return hits;
}

}  // namespace nearwell::stress
