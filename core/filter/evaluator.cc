#include "core/filter/evaluator.h"

#include "core/filter/table_matcher.h"

namespace nearwell {
namespace {

// Returns the slots whose ids are in the ranges of `leaf`.
StatusOr<SlotSet> MatchIds(const Segment& segment, const Predicate& leaf,
                           const TaskContext& context) {
  IdOrderReader ids(segment);
  std::vector<uint32_t> slots;
  for (const KeyRange& range : leaf.ranges) {
    if (GetType(range.begin) != ValueType::kString) continue;
    RETURN_IF_ERROR(context.Check());
    ASSIGN_OR_RETURN(uint32_t rank, ids.FindLowerBound(*GetText(range.begin)));
    ASSIGN_OR_RETURN(const uint32_t end, GetType(range.end) == ValueType::kString
                                             ? ids.FindLowerBound(*GetText(range.end))
                                             : segment.size);
    if (end - rank == segment.size && !range.test) return SlotSet::CreateFull(segment.size);
    for (; rank < end; ++rank) {
      ASSIGN_OR_RETURN(const uint32_t slot, ids.ReadSlot(rank));
      if (range.test) {
        ASSIGN_OR_RETURN(const std::string_view id, ids.ReadId(slot));
        if (!range.test(EncodePlainString(id))) continue;
      }
      slots.push_back(slot);
    }
  }
  return SlotSet::FromList(segment.size, std::move(slots));
}

// Reads the attributes of each of `candidates`, and returns those that match `leaf`.
StatusOr<SlotSet> TestCandidates(const SegmentView& view, const Predicate& leaf,
                                 const SlotSet& candidates) {
  AttributeReader reader(view);
  std::string key;
  std::vector<uint32_t> slots;
  RETURN_IF_ERROR(candidates.ForEach([&](uint32_t slot) -> Status {
    ASSIGN_OR_RETURN(const std::string_view attributes, reader.Read(slot));
    if (TableMatcher::Matches(attributes, leaf, key)) slots.push_back(slot);
    return OkStatus();
  }));
  return SlotSet::FromList(candidates.slot_count(), std::move(slots));
}

// Corrects `matches`, which come from the segment's own table, for the attributes in `updated`.
Status ApplyUpdates(const UpdatedAttributes& updated, const Predicate& leaf,
                    const TaskContext& context, SlotSet& matches) {
  matches.Subtract(updated.slots());
  std::vector<uint32_t> slots;
  for (const auto& [data, superseded_rows] : updated.layers()) {
    ASSIGN_OR_RETURN(SlotSet rows, TableMatcher(data->table, leaf, context).FindAll());
    rows.Subtract(*superseded_rows);
    for (const uint32_t row : std::move(rows).ToList()) slots.push_back(data->slots[row]);
  }
  matches.Unite(SlotSet::FromList(matches.slot_count(), std::move(slots)));
  return OkStatus();
}

StatusOr<SlotSet> MatchLeaf(const SegmentView& view, const Predicate& leaf,
                            const SlotSet& candidates, const TaskContext& context) {
  if (leaf.path.empty()) {
    ASSIGN_OR_RETURN(SlotSet matches, MatchIds(*view.segment, leaf, context));
    matches.Intersect(candidates);
    return matches;
  }
  TableMatcher matcher(view.segment->attributes, leaf, context);
  if (candidates.size() < candidates.slot_count() / 2) {
    const size_t test_cost = TableMatcher::kRowCost * candidates.size();
    ASSIGN_OR_RETURN(const size_t cost, matcher.EstimateCost(test_cost));
    if (cost > test_cost) return TestCandidates(view, leaf, candidates);
  }
  ASSIGN_OR_RETURN(SlotSet matches, matcher.FindAll());
  if (view.updated_attributes)
    RETURN_IF_ERROR(ApplyUpdates(*view.updated_attributes, leaf, context, matches));
  matches.Intersect(candidates);
  return matches;
}

// Returns true only if no item of `view` has two values at `path`.
bool IsSingleValued(const SegmentView& view, const AttributePath& path) {
  bool is_single_valued = true;
  view.ForEachAttributeTable([&](const AttributeTable& table) {
    const AttributeTable::Path* const listed = table.FindPath(path);
    is_single_valued &= listed == nullptr
                            ? table.lists_all_paths()
                            : listed->is_indexed != 0 && listed->is_single_valued != 0;
  });
  return is_single_valued || path.empty();
}

// Returns some live slot of `view` that matches `leaf`, or nullopt.
StatusOr<std::optional<uint32_t>> FindAnySlot(const SegmentView& view, const Predicate& leaf,
                                              const TaskContext& context) {
  const UpdatedAttributes* const updated = view.updated_attributes.get();
  const auto is_current = [&](uint32_t slot) {
    return view.IsLive(slot) && (updated == nullptr || !updated->slots().Contains(slot));
  };
  ASSIGN_OR_RETURN(const std::optional<uint32_t> slot,
                   TableMatcher(view.segment->attributes, leaf, context).FindAny(is_current));
  if (slot || updated == nullptr) return slot;
  for (const UpdatedAttributes::Layer& layer : updated->layers()) {
    const auto is_current_row = [&](uint32_t row) {
      return !layer.superseded_rows->Contains(row) && view.IsLive(layer.data->slots[row]);
    };
    ASSIGN_OR_RETURN(const std::optional<uint32_t> row,
                     TableMatcher(layer.data->table, leaf, context).FindAny(is_current_row));
    if (row) return layer.data->slots[*row];
  }
  return std::nullopt;
}

// Returns a superset of the live slots of `view` that takes no pass over a bitmap.
SlotSet GetListedSlots(const SegmentView& view) {
  return view.live_slots ? SlotSet::FromList(view.segment->size, *view.live_slots)
                         : SlotSet::CreateFull(view.segment->size);
}

}  // namespace

uint64_t CountItems(const Selection& selection) {
  uint64_t count = 0;
  for (const SlotSet& slots : selection) count += slots.size();
  return count;
}

Selection ToSelection(const Snapshot& snapshot, std::span<const ItemRef> items) {
  std::vector<std::vector<uint32_t>> slots(snapshot.segments.size());
  for (const ItemRef item : items) slots[item.segment].push_back(item.slot);
  Selection selection;
  for (const SegmentView& view : snapshot.segments)
    selection.push_back(SlotSet::FromList(view.segment->size, std::move(slots[selection.size()])));
  return selection;
}

StatusOr<Selection> FindMatches(const Snapshot& snapshot, const Predicate& predicate,
                                const TaskContext& context) {
  Selection selection;
  for (const SegmentView& view : snapshot.segments) {
    ASSIGN_OR_RETURN(SlotSet matches, FindMatches(view, predicate, context));
    selection.push_back(std::move(matches));
  }
  return selection;
}

SlotSet GetLiveSlots(const SegmentView& view) {
  SlotSet slots = GetListedSlots(view);
  if (view.deleted) slots.Subtract(*view.deleted);
  return slots;
}

StatusOr<SlotSet> FindMatchesAmong(const SegmentView& view, const Predicate& predicate,
                                   const SlotSet& candidates, const TaskContext& context) {
  if (candidates.size() == 0) return candidates;
  switch (predicate.kind) {
    case Predicate::Kind::kLeaf:
      return MatchLeaf(view, predicate, candidates, context);
    case Predicate::Kind::kNot: {
      ASSIGN_OR_RETURN(const SlotSet excluded,
                       FindMatchesAmong(view, predicate.operands.front(), candidates, context));
      SlotSet matches = candidates;
      matches.Subtract(excluded);
      return matches;
    }
    case Predicate::Kind::kInterval:
      if (IsSingleValued(view, predicate.path))
        return MatchLeaf(view, predicate, candidates, context);
      [[fallthrough]];
    default: {
      std::optional<SlotSet> matches;
      const bool is_conjunction = predicate.kind != Predicate::Kind::kOr;
      for (const Predicate& operand : predicate.operands) {
        RETURN_IF_ERROR(context.Check());
        ASSIGN_OR_RETURN(
            SlotSet operand_matches,
            FindMatchesAmong(view, operand, is_conjunction && matches ? *matches : candidates,
                             context));
        if (is_conjunction || !matches) {
          matches = std::move(operand_matches);
        } else {
          matches->Unite(std::move(operand_matches));
        }
      }
      return *std::move(matches);
    }
  }
}

StatusOr<SlotSet> FindMatches(const SegmentView& view, const Predicate& predicate,
                              const TaskContext& context) {
  ASSIGN_OR_RETURN(SlotSet matches,
                   FindMatchesAmong(view, predicate, GetListedSlots(view), context));
  if (view.deleted) matches.Subtract(*view.deleted);
  return matches;
}

StatusOr<std::optional<ItemRef>> FindAnyMatch(const Snapshot& snapshot, const Predicate& leaf,
                                              const TaskContext& context) {
  for (uint32_t segment = 0; segment < snapshot.segments.size(); ++segment) {
    ASSIGN_OR_RETURN(const std::optional<uint32_t> slot,
                     FindAnySlot(snapshot.segments[segment], leaf, context));
    if (slot) return ItemRef{segment, *slot};
  }
  return std::nullopt;
}

SegmentView RestrictView(SegmentView view, SlotSet live_slots, bool allows_list) {
  // Scoring this many slots costs no more than scanning one block.
  constexpr uint32_t kMinListLimit = 8;
  if (live_slots.size() == view.live()) return view;
  const Segment& segment = *view.segment;
  view.deleted.reset();
  view.live_slots.reset();
  if (allows_list &&
      live_slots.size() <= std::max(kMinListLimit, segment.size / segment.GetRandomAccessCost())) {
    view.live_slots = std::make_shared<const std::vector<uint32_t>>(std::move(live_slots).ToList());
  } else {
    Bitmap excluded = std::move(live_slots).ToBitmap();
    excluded.Invert();
    view.deleted = std::make_shared<const Bitmap>(std::move(excluded));
  }
  return view;
}

}  // namespace nearwell
