// The upserts are taken in chunks. Each chunk is searched for in the items so far and in itself, in
// parallel. Its upserts are then decided in order, and those that are kept join the items.
#include "core/collection/near_duplicates.h"

#include <map>

#include "base/limits.h"
#include "core/collection/statistics.h"
#include "core/collection/tail.h"
#include "core/search/packed_fields.h"
#include "core/search/search_executor.h"

namespace nearwell {
namespace {

// A chunk of copies has the square of this many pairs.
constexpr size_t kChunkSize = 256;
constexpr size_t kQueriesPerTask = 64;

class NearDuplicateFinder {
 public:
  NearDuplicateFinder(CollectionVersion version, double radius, const Schema& schema,
                      ComputeResources& resources, const TaskContext& context)
      : version_(std::move(version)),
        radius_(radius),
        schema_(schema),
        cache_(resources.cache),
        context_(context) {
    // No existing segment is merged, so each item keeps its sequence and its deletion.
    version_.frozen_end = version_.next_sequence;
  }

  StatusOr<std::vector<NearDuplicate>> Run(std::span<const PendingUpsert> upserts) && {
    if (snapshot().space().has_statistics()) RETURN_IF_ERROR(AddToStatistics(upserts));
    RETURN_IF_ERROR(DeleteBlanks());
    for (const PendingUpsert& upsert : upserts) sequences_[upsert.item.id] = upsert.stored_sequence;
    for (size_t begin = 0; begin < upserts.size(); begin += kChunkSize)
      RETURN_IF_ERROR(
          DecideChunk(upserts.subspan(begin).first(std::min(kChunkSize, upserts.size() - begin))));
    return std::move(near_duplicates_);
  }

 private:
  struct Match {
    double distance;
    std::string id;

    auto operator<=>(const Match&) const = default;
  };

  Snapshot& snapshot() { return version_.snapshot; }

  static std::vector<Record> ToRecords(std::span<const PendingUpsert> upserts, Sequence first) {
    std::vector<Record> records;
    for (const PendingUpsert& upsert : upserts)
      records.push_back({first + records.size(), {upsert.item.id, upsert.item.object, {}}});
    return records;
  }

  // The statistics of a small collection say little about the upserts, so they are counted too.
  Status AddToStatistics(std::span<const PendingUpsert> upserts) {
    CollectionVersion extended = version_;
    const SequenceRange range = {version_.next_sequence, version_.next_sequence + upserts.size()};
    RETURN_IF_ERROR(
        AppendToTail(ToRecords(upserts, range.begin), range, schema_, cache_, extended));
    ASSIGN_OR_RETURN(const std::vector<ItemRef> items,
                     ListAppendedItems(extended.snapshot, upserts.size()));
    RETURN_IF_ERROR(UpdateStatistics(items, {}, extended.snapshot));
    snapshot().spaces = extended.snapshot.spaces;
    return extended.snapshot.PrepareSpace(snapshot().field, context_);
  }

  Status DeleteBlanks() {
    if (!snapshot().space().has_blanks()) return OkStatus();
    Deleter deleter(snapshot());
    for (uint32_t segment = 0; segment < snapshot().segments.size(); ++segment) {
      ASSIGN_OR_RETURN(const auto slots, snapshot().FindBlankSlots(segment, context_));
      for (const uint32_t slot : *slots) deleter.Delete({segment, slot});
    }
    return OkStatus();
  }

  StatusOr<std::vector<Answer>> Search(const Snapshot& items, Objects queries, uint32_t k) const {
    std::vector<Answer> answers(queries.size());
    RETURN_IF_ERROR(context_.TryForEachSlice(
        queries.size(), kQueriesPerTask, [&](size_t begin, size_t end) -> Status {
          for (SearchExecutor executor; begin < end;) {
            ASSIGN_OR_RETURN(const size_t count,
                             executor.Search(items, queries.subspan(begin, end - begin),
                                             {.k = k, .radius = radius_},
                                             std::span(answers).subspan(begin, end - begin),
                                             [&] { return context_.Check(); }));
            begin += count;
          }
          return OkStatus();
        }));
    return answers;
  }

  // Returns the first of `hits` that has another id than `id`, and is the current version of its
  // id.
  StatusOr<std::optional<Match>> FindMatch(const Snapshot& items, std::span<const Hit> hits,
                                           std::string_view id) const {
    IoCounters io;
    for (const Hit& hit : hits) {
      ASSIGN_OR_RETURN(const PinnedSlice hit_id, items.ReadId(hit.item, io));
      if (hit_id.bytes() == id) continue;
      if (const auto current = sequences_.find(hit_id.bytes()); current != sequences_.end()) {
        ASSIGN_OR_RETURN(const Sequence sequence,
                         items.GetSegment(hit.item).ReadSequence(hit.item.slot));
        if (current->second != sequence) continue;
      }
      return Match{hit.distance, std::string(hit_id.bytes())};
    }
    return std::nullopt;
  }

  Status DecideChunk(std::span<const PendingUpsert> upserts) {
    const std::vector<Record> records = ToRecords(upserts, version_.next_sequence);
    const auto get_object = [&](const Record& record) {
      return GetFieldObject(record.item.object, schema_.has_named_fields(), snapshot().field);
    };
    const auto is_blank = [&](const Record& record) {
      const FieldObject object = get_object(record);
      return !object || snapshot().space().IsBlank(*object);
    };
    std::vector<std::string_view> queries;
    std::vector<Record> comparable_records;
    // Each upsert of an existing id may make one hit ineligible.
    uint32_t k = 1;
    for (const Record& record : records) {
      k += sequences_[record.item.id] ? 1 : 0;
      if (is_blank(record)) continue;
      comparable_records.push_back(record);
      queries.push_back(get_object(record).value_or(""));
    }
    const SequenceRange range = {version_.next_sequence, version_.next_sequence + records.size()};
    CollectionVersion chunk = version_;
    chunk.frozen_end = range.begin;
    RETURN_IF_ERROR(AppendToTail(comparable_records, range, schema_, cache_, chunk));
    chunk.snapshot.segments = {chunk.snapshot.segments.back()};
    ASSIGN_OR_RETURN(const std::vector<Answer> earlier_answers, Search(snapshot(), queries, k));
    ASSIGN_OR_RETURN(const std::vector<Answer> chunk_answers,
                     Search(chunk.snapshot, queries, kUnlimited));

    std::vector<Record> kept_records;
    std::vector<Sequence> replaced_sequences;
    for (size_t i = 0, query = 0; i < records.size(); ++i) {
      const std::string_view id = records[i].item.id;
      if (!is_blank(records[i])) {
        ASSIGN_OR_RETURN(auto match, FindMatch(snapshot(), earlier_answers[query].hits, id));
        ASSIGN_OR_RETURN(auto chunk_match,
                         FindMatch(chunk.snapshot, chunk_answers[query++].hits, id));
        if (chunk_match && (!match || *chunk_match < *match)) match = std::move(chunk_match);
        if (match) {
          near_duplicates_.push_back({upserts[i].index, std::move(match->id), match->distance});
          continue;
        }
        kept_records.push_back(records[i]);
      }
      if (const auto replaced = std::exchange(sequences_[id], records[i].sequence))
        replaced_sequences.push_back(*replaced);
    }
    RETURN_IF_ERROR(AppendToTail(kept_records, range, schema_, cache_, version_));
    version_.next_sequence = range.end;
    return MarkDeleted(replaced_sequences, snapshot()).status();
  }

  CollectionVersion version_;
  const double radius_;
  const Schema& schema_;
  PageCache& cache_;
  const TaskContext& context_;
  // The current sequence of each id of the upserts.
  std::map<std::string_view, std::optional<Sequence>> sequences_;
  std::vector<NearDuplicate> near_duplicates_;
};

}  // namespace

StatusOr<std::vector<NearDuplicate>> FindNearDuplicates(CollectionVersion version,
                                                        std::span<const PendingUpsert> upserts,
                                                        double radius, const Schema& schema,
                                                        ComputeResources& resources,
                                                        TaskContext context) {
  // A single task runs on the calling thread, as a write does.
  context.workers = upserts.size() > kQueriesPerTask ? &resources.workers : nullptr;
  ASSIGN_OR_RETURN(
      std::vector<NearDuplicate> near_duplicates,
      NearDuplicateFinder(std::move(version), radius, schema, resources, context).Run(upserts));
  constexpr size_t kEntryOverheadBytes = 32;
  size_t reply_bytes = 0;
  for (const NearDuplicate& skipped : near_duplicates) {
    const PendingUpsert& upsert =
        *std::ranges::lower_bound(upserts, skipped.index, {}, &PendingUpsert::index);
    reply_bytes += kEntryOverheadBytes + upsert.item.id.size() + skipped.match_id.size();
  }
  if (reply_bytes <= limits::kReplyPayloadBytes) return near_duplicates;
  return TooLargeError(fmt::format(
      "unless_within would skip {} items, which is more than one reply can list; send fewer items",
      near_duplicates.size()));
}

}  // namespace nearwell
