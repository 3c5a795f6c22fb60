#include "core/cluster/stemmer.h"

#include <cmath>
#include <optional>

#include "core/cluster/range_explorer.h"
#include "core/cluster/spelling_index.h"
#include "core/space/text/folding.h"

namespace nearwell {
namespace {

// The stored word whose class is assigned to a query word, if any.
using Anchor = std::optional<Node>;

// Returns the candidate nearest to `word`. Ties are broken by text, so the result does not depend
// on ids.
StatusOr<Anchor> FindNearestWord(std::string_view word, std::span<const Node> candidates,
                                 const ItemOrdinalMap& vocabulary) {
  if (candidates.size() == 1) return candidates.front();
  Anchor nearest;
  std::pair<double, std::string> best = {kInfinity, {}};
  for (const Node candidate : candidates) {
    ASSIGN_OR_RETURN(const PinnedSlice text, vocabulary.ReadObject(candidate));
    std::pair key(vocabulary.space().Distance(word, text.bytes()), std::string(text.bytes()));
    if (key >= best) continue;
    best = std::move(key);
    nearest = candidate;
  }
  return nearest;
}

// Returns each word's anchor. In order of preference, that is the word itself, a word one edit
// away, one within `radius`, or one two edits away.
StatusOr<std::vector<Anchor>> FindAnchors(Objects words, const ItemOrdinalMap& vocabulary,
                                          double radius, FilterCache& cache,
                                          const TaskContext& task) {
  BulkSearch search(task);
  std::vector<Anchor> anchors(words.size());
  std::vector<uint32_t> unknown_words;
  std::vector<Node> tied;
  RETURN_IF_ERROR(search.SearchObjects(
      words, vocabulary.snapshot(), {.radius = radius},
      [&](size_t i, std::span<const Hit> hits) -> Status {
        if (hits.empty() || hits.front().distance > 0)
          unknown_words.push_back(static_cast<uint32_t>(i));
        tied.clear();
        for (const Hit& hit : hits) {
          if (hit.distance == hits.front().distance) tied.push_back(vocabulary.ToNode(hit.item));
        }
        ASSIGN_OR_RETURN(anchors[i], FindNearestWord(words[i], tied, vocabulary));
        return OkStatus();
      }));
  if (unknown_words.empty()) return anchors;

  RETURN_IF_ERROR(task.BeginStage("spelling"));
  ASSIGN_OR_RETURN(const SpellingIndex spelling_index,
                   SpellingIndex::Create(vocabulary, cache, task));
  RETURN_IF_ERROR(spelling_index.SuggestCorrections(
      Select(words, unknown_words), search,
      [&](size_t i, std::span<const Node> one_edit, std::span<const Node> two_edits) -> Status {
        Anchor& anchor = anchors[unknown_words[i]];
        if (anchor && one_edit.empty()) return OkStatus();
        ASSIGN_OR_RETURN(anchor,
                         FindNearestWord(words[unknown_words[i]],
                                         one_edit.empty() ? two_edits : one_edit, vocabulary));
        return OkStatus();
      }));
  return anchors;
}

}  // namespace

Status CheckStemmable(const MetricType& metric) {
  if (metric.name == "morph") return OkStatus();
  return InvalidArgument("the metric is {}; stemming requires morph", metric.name);
}

Status Stem(Objects words, const ItemOrdinalMap& vocabulary, double radius,
            ComputeResources& resources, const TaskContext& task,
            absl::FunctionRef<Status(std::string_view, std::string_view)> visit) {
  if (std::isnan(radius) || radius < 0 || radius >= 1) {
    return InvalidArgument("radius is {}; expected 0 or more, and below 1", radius);
  }
  RETURN_IF_ERROR(task.BeginStage("matching"));
  ASSIGN_OR_RETURN(const std::vector<Anchor> anchors,
                   FindAnchors(words, vocabulary, radius, resources.filters, task));
  std::vector<Node> seeds;
  for (const Anchor anchor : anchors) {
    if (anchor) seeds.push_back(*anchor);
  }
  RETURN_IF_ERROR(task.BeginStage("exploring"));
  MemoryReservation memory(resources.task_memory);
  RangeExplorer classes(vocabulary, radius, memory, task);
  RETURN_IF_ERROR(classes.Explore(seeds));

  absl::flat_hash_map<Node, std::pair<size_t, std::string>> shortest;  // Keyed by root.
  for (const Node node : classes.discovered()) {
    ASSIGN_OR_RETURN(const PinnedSlice text, vocabulary.ReadObject(node));
    const std::pair word(CountCodePoints(text.bytes()), std::string(text.bytes()));
    auto& best = shortest.try_emplace(classes.FindRoot(node), word).first->second;
    best = std::min(best, word);
  }
  for (size_t i = 0; i < words.size(); ++i) {
    const Anchor anchor = anchors[i];
    RETURN_IF_ERROR(
        visit(words[i], anchor ? shortest.at(classes.FindRoot(*anchor)).second : words[i]));
  }
  return OkStatus();
}

}  // namespace nearwell
