#include "core/query/counting.h"

#include <absl/container/flat_hash_map.h>

#include "core/filter/resolver.h"
#include "core/filter/table_matcher.h"

namespace nearwell {
namespace {

class GroupCounter {
 public:
  GroupCounter(const AttributePath& path, MemoryReservation& reservation,
               const TaskContext& context)
      : path_(path), reservation_(reservation), context_(context) {}

  // Counts the items of `view` in `slots`.
  Status AddSegment(const SegmentView& view, const SlotSet& slots) {
    const AttributeTable& table = view.segment->attributes;
    const AttributeTable::Path* const path = table.FindPath(path_);
    if (path == nullptr || path->is_indexed == 0 || path->is_single_valued == 0)
      return AddRows(view, slots);
    const size_t key_count = path->first_keys.back() - path->first_keys.front();
    if (slots.size() * TableMatcher::kRowCost <
        table.row_count() + key_count * TableMatcher::kKeyCost)
      return AddRows(view, slots);
    if (!view.updated_attributes) return AddPostings(table, *path, slots);

    SlotSet unchanged_slots = slots;
    unchanged_slots.Subtract(view.updated_attributes->slots());
    SlotSet updated_slots = slots;
    updated_slots.Subtract(unchanged_slots);
    RETURN_IF_ERROR(AddPostings(table, *path, unchanged_slots));
    return AddRows(view, updated_slots);
  }

  std::vector<GroupCount> Finish() && {
    std::vector<GroupCount> counts;
    for (auto& [sort_key, group] : groups_) counts.push_back({std::move(group.key), group.count});
    if (valueless_count_ > 0) counts.push_back({"", valueless_count_});
    std::ranges::sort(counts, [](const GroupCount& a, const GroupCount& b) {
      return std::tuple(b.count, a.key.empty(), std::string_view(a.key)) <
             std::tuple(a.count, b.key.empty(), std::string_view(b.key));
    });
    return counts;
  }

 private:
  struct Group {
    std::string key;  // Of several spellings of one value, the smallest.
    uint64_t count = 0;
    uint64_t last_row = 0;  // The last row counted, which may have the value twice.
  };

  Status AddRows(const SegmentView& view, const SlotSet& slots) {
    AttributeReader reader(view);
    return slots.ForEach([&](uint32_t slot) -> Status {
      ASSIGN_OR_RETURN(const std::string_view attributes, reader.Read(slot));
      ++row_count_;
      bool has_value = false;
      ForEachKey(attributes, path_, scratch_, [&](std::string_view key) {
        if (!IsScalar(GetType(key))) return;
        has_value = true;
        Group& group = FindOrAddGroup(key);
        group.count += std::exchange(group.last_row, row_count_) == row_count_ ? 0 : 1;
      });
      valueless_count_ += has_value ? 0 : 1;
      return FinishStep();
    });
  }

  // `path` must be indexed and single-valued, so that no item is counted twice.
  Status AddPostings(const AttributeTable& table, const AttributeTable::Path& path,
                     const SlotSet& slots) {
    AttributeIndexReader index(table);
    valueless_count_ += slots.size();
    const uint32_t scalar_end = path.first_keys[std::to_underlying(ValueType::kList)];
    for (uint32_t ordinal = path.first_keys.front(); ordinal < scalar_end; ++ordinal) {
      ASSIGN_OR_RETURN(auto range, index.GetPostingRange(ordinal, ordinal + 1));
      uint64_t count = 0;
      if (slots.size() == table.row_count())
        count = range.end - std::exchange(range.begin, range.end);
      while (range.begin < range.end) {
        ASSIGN_OR_RETURN(const std::span<const uint32_t> rows, index.ReadPostings(range));
        count += std::ranges::count_if(rows, [&](uint32_t row) { return slots.Contains(row); });
      }
      if (count > 0) {
        ASSIGN_OR_RETURN(const AttributeIndexReader::Entry entry, index.ReadEntry(ordinal));
        FindOrAddGroup(entry.key).count += count;
        valueless_count_ -= count;
      }
      RETURN_IF_ERROR(FinishStep());
    }
    return OkStatus();
  }

  Group& FindOrAddGroup(std::string_view key) {
    constexpr size_t kGroupOverheadBytes = 256;
    const std::string_view sort_key = GetSortKey(key);
    Group& group = groups_[absl::string_view(sort_key.data(), sort_key.size())];
    if (group.count == 0) memory_bytes_ += kGroupOverheadBytes + 2 * key.size();
    if (group.count == 0 || key < group.key) group.key = key;
    return group;
  }

  // Accounts for the memory of new groups, and periodically checks for cancellation.
  Status FinishStep() {
    if (memory_bytes_ > reservation_.bytes())
      RETURN_IF_ERROR(reservation_.GrowTo(memory_bytes_ * 9 / 8));
    return ++step_count_ % 1024 == 0 ? context_.Check() : OkStatus();
  }

  const AttributePath& path_;
  MemoryReservation& reservation_;
  const TaskContext& context_;
  absl::flat_hash_map<std::string, Group> groups_;
  std::string scratch_;
  uint64_t row_count_ = 0;
  uint64_t step_count_ = 0;
  uint64_t valueless_count_ = 0;
  size_t memory_bytes_ = 0;
};

}  // namespace

StatusOr<std::vector<GroupCount>> CountGroups(const Snapshot& snapshot, const Selection& selection,
                                              const AttributePath& path,
                                              MemoryReservation& reservation,
                                              const TaskContext& context) {
  GroupCounter counter(path, reservation, context);
  for (size_t segment = 0; segment < selection.size(); ++segment)
    RETURN_IF_ERROR(counter.AddSegment(snapshot.segments[segment], selection[segment]));
  return std::move(counter).Finish();
}

StatusOr<std::vector<AttributeSummary>> SummarizeAttributes(const Snapshot& snapshot,
                                                            const TaskContext& context) {
  std::vector<AttributeSummary> summaries;
  for (const AttributePath& path : ListPaths(snapshot)) {
    if (summaries.size() == AttributeTable::kMaxPathCount) break;
    const auto count_items = [&](TypeMask types) -> StatusOr<uint64_t> {
      ASSIGN_OR_RETURN(const Selection matches,
                       FindMatches(snapshot, Predicate::CreateLeaf(path, types), context));
      return CountItems(matches);
    };
    AttributeSummary summary{path, 0, {}};
    size_t type_count = 0;
    for (const ValueType type : kValueTypes) {
      ASSIGN_OR_RETURN(const uint64_t count, count_items(ToMask(type)));
      summary.item_count += summary.item_counts_by_type[std::to_underlying(type)] = count;
      type_count += count > 0 ? 1 : 0;
    }
    // An item may have several types, in a list.
    if (type_count > 1) {
      ASSIGN_OR_RETURN(summary.item_count, count_items(kAllTypes));
    }
    if (type_count > 0) summaries.push_back(std::move(summary));
  }
  return summaries;
}

}  // namespace nearwell
