// Helpers that select items and label them in replies, for the Join, Cluster and Stem handlers.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "core/cluster/item_ordinal_map.h"
#include "core/collection/collection_view.h"
#include "server/handlers/compared_fields.h"
#include "server/reply_stream.h"

namespace nearwell {

// An upper bound on the serialized size of a pair, member or stem, excluding its strings.
inline constexpr size_t kRowOverheadBytes = 32;

// Returns the items of `snapshot` that match `filter`, which is the request's `field`.
// `query_count` is the expected number of searches over them, and is 0 if they serve only as
// queries.
inline StatusOr<ItemOrdinalMap> ApplyFilter(const CollectionView& collection,
                                            std::shared_ptr<const Snapshot> snapshot,
                                            const std::string& filter, size_t query_count,
                                            const TaskContext& task, Warnings& warnings,
                                            std::string_view field = "filter") {
  if (query_count > 0) RETURN_IF_ERROR(snapshot->PrepareSpace(snapshot->field, task));
  ASSIGN_OR_RETURN(auto filtered, collection.filters().ApplyFilter(
                                      std::move(snapshot), filter,
                                      {.query_count = query_count, .allows_slot_lists = false},
                                      warnings, task.WithoutProgress(), field));
  return ItemOrdinalMap(std::move(filtered));
}

// The id and the truncated texts that identify an item in a reply.
struct ItemLabel {
  PinnedSlice id;
  std::optional<std::string> text;  // That of the only compared field.
  std::vector<std::pair<std::string, std::string>> field_texts;

  static StatusOr<ItemLabel> Create(const Snapshot& snapshot, ItemRef item,
                                    const ComparedFields& fields, bool with_text) {
    constexpr size_t kMaxTextBytes = 1024;
    IoCounters io;
    ItemLabel label;
    ASSIGN_OR_RETURN(label.id, snapshot.ReadId(item, io));
    for (const Clause& clause : fields.clauses()) {
      const FieldSchema& schema = fields.GetSchema(clause);
      if (!with_text || schema.metric->kind != ObjectKind::kText) continue;
      ASSIGN_OR_RETURN(const PinnedSlice object,
                       snapshot.GetSegment(item).fields[clause.field].ReadObject(item.slot, io));
      std::string text = TruncateUtf8(object.bytes(), kMaxTextBytes);
      if (fields.clauses().size() == 1) {
        label.text = std::move(text);
      } else if (!text.empty()) {
        label.field_texts.emplace_back(schema.config.name, std::move(text));
      }
    }
    return label;
  }

  size_t bytes() const {
    size_t size = id.bytes().size() + (text ? text->size() : 0);
    for (const auto& [name, value] : field_texts)
      size += kRowOverheadBytes + name.size() + value.size();
    return size;
  }
};

}  // namespace nearwell
