#include "core/query/listing.h"

#include <algorithm>
#include <queue>

#include "core/filter/table_matcher.h"

namespace nearwell {
namespace {

// Finds, in one segment, a small superset of the first `count` matches after a position. It walks
// the segment's ids or an attribute's dictionary in order.
class CandidateFinder {
 public:
  CandidateFinder(const SegmentView& view, const SlotSet& matches, const Ordering& ordering,
                  const std::optional<ListPosition>& after, size_t count,
                  const TaskContext& context)
      : view_(view),
        matches_(matches),
        ordering_(ordering),
        after_(after),
        count_(count),
        context_(context) {}

  StatusOr<SlotSet> Find() {
    const AttributeTable::Path* const path = view_.segment->attributes.FindPath(ordering_.path);
    if (IsSparse(matches_)) return matches_;
    if (ordering_.path.empty()) {
      RETURN_IF_ERROR(AddFirstById(matches_, after_.has_value(), ordering_.is_descending));
    } else if (path != nullptr && path->is_single_valued != 0) {
      RETURN_IF_ERROR(WalkDictionary(*path));
      AddUpdatedSlots();
    } else {
      return matches_;
    }
    return SlotSet::FromList(matches_.slot_count(), std::move(slots_));
  }

 private:
  // A walk passes about count * slot_count / size slots, which must be fewer than `slots` has.
  bool IsSparse(const SlotSet& slots) const {
    return uint64_t{slots.size()} * slots.size() <= count_ * slots.slot_count();
  }

  // Adds at least the first `count_` of `slots` in order of id, optionally after the position's id.
  Status AddFirstById(SlotSet slots, bool is_after_position, bool is_descending = false) {
    if (IsSparse(slots)) {
      slots_.append_range(std::move(slots).ToList());
      return OkStatus();
    }
    IdOrderReader ids(*view_.segment);
    uint32_t begin = 0;
    uint32_t end = slots.slot_count();
    if (is_after_position) {
      ASSIGN_OR_RETURN(const uint32_t rank,
                       ids.FindLowerBound(is_descending ? after_->id : after_->id + '\0'));
      (is_descending ? end : begin) = rank;
    }
    for (const size_t limit = slots_.size() + count_; begin < end && slots_.size() < limit;) {
      ASSIGN_OR_RETURN(const uint32_t slot, ids.ReadSlot(is_descending ? --end : begin++));
      if (slots.Contains(slot)) slots_.push_back(slot);
    }
    return OkStatus();
  }

  // Adds the first slots by the values in the segment's own table.
  Status WalkDictionary(const AttributeTable::Path& path) {
    AttributeIndexReader index(view_.segment->attributes);
    const bool is_past_values = after_ && after_->sort_key.empty();
    uint32_t begin = path.first_keys.front();
    uint32_t end = is_past_values ? begin : path.first_keys[std::to_underlying(ValueType::kList)];
    if (after_ && !is_past_values && ordering_.is_descending) {
      ASSIGN_OR_RETURN(end, index.FindLowerBound(path, GetSuccessor(after_->sort_key)));
    } else if (after_ && !is_past_values) {
      ASSIGN_OR_RETURN(begin, index.FindLowerBound(path, after_->sort_key));
    }
    // The items of the position's own key may precede it, so they do not count.
    size_t uncounted_size = 0;
    for (std::string sort_key; begin < end;) {
      const uint32_t ordinal = ordering_.is_descending ? --end : begin++;
      ASSIGN_OR_RETURN(const AttributeIndexReader::Entry entry, index.ReadEntry(ordinal));
      if (GetSortKey(entry.key) != sort_key && slots_.size() >= uncounted_size + count_)
        return OkStatus();
      sort_key = GetSortKey(entry.key);
      const bool is_position_key = after_ && sort_key == after_->sort_key;
      ASSIGN_OR_RETURN(SlotSet slots, ReadPostings(index, ordinal));
      RETURN_IF_ERROR(AddFirstById(KeepCurrent(std::move(slots)), is_position_key));
      if (is_position_key) uncounted_size = slots_.size();
    }
    const Predicate has_value =
        Predicate::CreateLeaf(ordering_.path, static_cast<TypeMask>(ToMask(ValueType::kList) - 1));
    ASSIGN_OR_RETURN(const SlotSet with_value,
                     TableMatcher(view_.segment->attributes, has_value, context_).FindAll());
    SlotSet without_value = matches_;
    without_value.Subtract(with_value);
    return AddFirstById(KeepCurrent(std::move(without_value)), is_past_values);
  }

  StatusOr<SlotSet> ReadPostings(AttributeIndexReader& index, uint32_t ordinal) const {
    std::vector<uint32_t> slots;
    ASSIGN_OR_RETURN(auto range, index.GetPostingRange(ordinal, ordinal + 1));
    while (range.begin < range.end) {
      ASSIGN_OR_RETURN(const std::span<const uint32_t> postings, index.ReadPostings(range));
      slots.append_range(postings);
    }
    return SlotSet::FromList(matches_.slot_count(), std::move(slots));
  }

  // Returns those of `slots` that match, and whose attributes are those of the segment's own table.
  SlotSet KeepCurrent(SlotSet slots) const {
    slots.Intersect(matches_);
    if (view_.updated_attributes) slots.Subtract(view_.updated_attributes->slots());
    return slots;
  }

  void AddUpdatedSlots() {
    if (!view_.updated_attributes) return;
    SlotSet updated = SlotSet::FromBitmap(matches_.slot_count(), view_.updated_attributes->slots());
    updated.Intersect(matches_);
    slots_.append_range(std::move(updated).ToList());
  }

  const SegmentView& view_;
  const SlotSet& matches_;
  const Ordering& ordering_;
  const std::optional<ListPosition>& after_;
  const size_t count_;
  const TaskContext& context_;
  std::vector<uint32_t> slots_;
};

}  // namespace

StatusOr<std::vector<ListedItem>> ListItems(const Snapshot& snapshot, const Selection& selection,
                                            const Ordering& ordering,
                                            const std::optional<ListPosition>& after, size_t count,
                                            MemoryReservation& reservation,
                                            const TaskContext& context) {
  const auto precedes = [&](const ListPosition& a, const ListPosition& b) {
    const std::strong_ordering order = ordering.Compare(a.sort_key, b.sort_key);
    return std::is_neq(order) ? std::is_lt(order) : a.id < b.id;
  };
  std::vector<ListedItem> heap;  // Its front is the last of the page so far.
  ListPosition position;
  const auto get_bytes = [](const ListPosition& held) {
    return held.sort_key.size() + held.id.size();
  };
  size_t held_bytes = 0;
  for (uint32_t segment = 0; segment < selection.size(); ++segment) {
    const SegmentView& view = snapshot.segments[segment];
    ASSIGN_OR_RETURN(
        const SlotSet candidates,
        CandidateFinder(view, selection[segment], ordering, after, count, context).Find());
    IdOrderReader ids(*view.segment);
    AttributeReader attribute_reader(view);
    size_t visited_count = 0;
    RETURN_IF_ERROR(candidates.ForEach([&](uint32_t slot) -> Status {
      if (visited_count++ % 4096 == 0) RETURN_IF_ERROR(context.Check());
      ItemView item;
      ASSIGN_OR_RETURN(item.id, ids.ReadId(slot));
      if (!ordering.path.empty()) {
        ASSIGN_OR_RETURN(item.attributes, attribute_reader.Read(slot));
      }
      position.id = item.id;
      ordering.ComputeSortKey(item, position.sort_key);
      if (after && !precedes(*after, position)) return OkStatus();
      if (heap.size() == count) {
        if (!precedes(position, heap.front().position)) return OkStatus();
        std::ranges::pop_heap(heap, precedes, &ListedItem::position);
        held_bytes -= get_bytes(heap.back().position);
        heap.pop_back();
      }
      held_bytes += get_bytes(position);
      if (held_bytes > reservation.bytes()) RETURN_IF_ERROR(reservation.GrowTo(held_bytes * 9 / 8));
      heap.push_back({position, {segment, slot}});
      std::ranges::push_heap(heap, precedes, &ListedItem::position);
      return OkStatus();
    }));
  }
  std::ranges::sort_heap(heap, precedes, &ListedItem::position);
  return heap;
}

// The segments of different shards overlap, so this merges them. It lists the items of a segment
// only once the merge has reached its range.
Status VisitInWriteOrder(const Snapshot& snapshot, const Selection& selection,
                         RecordVisitor visit) {
  // The sequences and slots that each segment has left, latest first.
  std::vector<std::optional<std::vector<std::pair<Sequence, uint32_t>>>> remaining(
      selection.size());
  // A lower bound on the next sequence of each segment.
  using Bound = std::pair<Sequence, uint32_t>;
  std::priority_queue<Bound, std::vector<Bound>, std::greater<>> bounds;
  for (uint32_t segment = 0; segment < selection.size(); ++segment)
    bounds.emplace(snapshot.segments[segment].segment->range.begin, segment);
  IoCounters io;
  while (!bounds.empty()) {
    const uint32_t segment = bounds.top().second;
    bounds.pop();
    auto& versions = remaining[segment];
    if (!versions) {
      auto& listed = versions.emplace();
      RETURN_IF_ERROR(selection[segment].ForEach([&](uint32_t slot) -> Status {
        ASSIGN_OR_RETURN(const Sequence sequence,
                         snapshot.segments[segment].segment->ReadSequence(slot));
        listed.emplace_back(sequence, slot);
        return OkStatus();
      }));
      std::ranges::sort(listed, std::greater());
    }
    for (; !versions->empty() && (bounds.empty() || versions->back().first <= bounds.top().first);
         versions->pop_back()) {
      const auto [sequence, slot] = versions->back();
      ASSIGN_OR_RETURN(const PinnedItem item, snapshot.ReadItem({segment, slot}, kAllFields, io));
      RETURN_IF_ERROR(visit({sequence, item.view()}));
    }
    versions->empty() ? versions.reset() : bounds.emplace(versions->back().first, segment);
  }
  return OkStatus();
}

}  // namespace nearwell
