#include "core/cluster/spelling_index.h"

#include <algorithm>

#include "core/collection/record_buffer.h"
#include "core/collection/schema.h"
#include "core/collection/segment_format.h"
#include "core/space/text/folding.h"

namespace nearwell {
namespace {

// Words below these lengths have too many matches at that number of edits.
constexpr size_t kMinLengthForOneEdit = 4;
constexpr size_t kMinLengthForTwoEdits = 8;

StatusOr<std::shared_ptr<const Segment>> IndexSpellings(const FieldSegment& words,
                                                        const Space& space, PageCache& pages,
                                                        const TaskContext& task) {
  RecordBuffer buffer;
  IoCounters io;
  for (uint32_t slot = 0; slot < words.size; ++slot) {
    ASSIGN_OR_RETURN(const PinnedSlice word, words.objects.originals.Get(slot, io));
    buffer.Add({slot, {AsBytes(std::array{words.ToItemSlot(slot)}), word.bytes(), {}}});
  }
  const std::array fields = {FieldBuildOptions{&space, nullptr}};
  return BuildSegment({buffer.records(), {0, words.size}, fields}, PageWriter(pages), pages, task);
}

bool DiffersByTransposition(std::u32string_view a, std::u32string b) {
  const auto [a_mismatch, b_mismatch] = std::ranges::mismatch(a, b);
  if (b.end() - b_mismatch < 2) return false;
  std::iter_swap(b_mismatch, b_mismatch + 1);
  return a == b;
}

}  // namespace

StatusOr<SpellingIndex> SpellingIndex::Create(const ItemOrdinalMap& vocabulary, FilterCache& cache,
                                              const TaskContext& task) {
  CollectionConfig config = {.name = "spellings", .metric = "edit", .settings = {}};
  config.settings.options = {{"fold_case", "true"}, {"fold_accents", "true"}};
  ASSIGN_OR_RETURN(const Schema schema, Schema::Create(config));
  SpellingIndex spelling_index(vocabulary);
  spelling_index.spellings_ = schema.CreateEmptySnapshot();
  const uint32_t field = vocabulary.snapshot().field;
  for (const SegmentView& view : vocabulary.snapshot().segments) {
    ASSIGN_OR_RETURN(
        spelling_index.spellings_.segments.emplace_back().segment,
        cache.GetOrBuildDerivedSegment(
            view.segment, fmt::format("{} {}", config.name, field), [&](PageCache& pages) {
              return IndexSpellings(view.segment->fields[field], *schema.fields.front().space,
                                    pages, task.WithoutProgress());
            }));
  }
  return spelling_index;
}

Status SpellingIndex::SuggestCorrections(Objects words, BulkSearch& search, Visit visit) const {
  std::u32string word;
  std::u32string other;
  std::vector<Node> one_edit;
  std::vector<Node> two_edits;
  IoCounters io;
  const auto classify_hit = [&](const Hit& hit) -> Status {
    ASSIGN_OR_RETURN(const PinnedSlice id, spellings_.ReadId(hit.item, io));
    const ItemRef item = {hit.item.segment, LoadUnaligned<uint32_t>(id.bytes().data())};
    if (!vocabulary_.snapshot().segments[item.segment].IsLive(item.slot)) return OkStatus();
    ASSIGN_OR_RETURN(const PinnedSlice text, spellings_.ReadObject(hit.item, io));
    kFullFolding.Apply(text.bytes(), other);
    if (hit.distance < 2 || DiffersByTransposition(word, other)) {
      one_edit.push_back(vocabulary_.ToNode(item));
    } else if (word.size() >= kMinLengthForTwoEdits) {
      two_edits.push_back(vocabulary_.ToNode(item));
    }
    return OkStatus();
  };
  return search.SearchObjects(words, spellings_, {.radius = 2},
                              [&](size_t i, std::span<const Hit> hits) {
                                kFullFolding.Apply(words[i], word);
                                one_edit.clear();
                                two_edits.clear();
                                if (word.size() < kMinLengthForOneEdit) hits = {};
                                for (const Hit& hit : hits) RETURN_IF_ERROR(classify_hit(hit));
                                return visit(i, one_edit, two_edits);
                              });
}

}  // namespace nearwell
