#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/filter/resolver.h"
#include "core/runtime/options.h"
#include "storage/record.h"

namespace nearwell {

struct AttributeEdit {
  std::string set;                   // An encoded Struct, whose members are added or replaced.
  std::vector<AttributePath> unset;  // Sorted.
};

// Describes one atomic mutation of a collection. Its filter and its condition are evaluated at its
// position in the collection's write order.
struct Write {
  std::span<const ItemView> upserts{};
  // If true, the write fails if an id exists with different content, and skips an id that exists
  // with the same content.
  bool keep_existing = false;
  // Skips an upsert whose object is within this distance of an item with another id.
  std::optional<double> unless_within{};
  uint32_t unless_within_field = 0;
  // The first write stores these descriptive options, and later writes must not contradict them.
  Options options{};

  // These select the targets, which are deleted before the upserts are stored.
  std::span<const std::string_view> target_ids{};
  std::optional<Filter> target_filter{};
  // If set, the targets are updated instead of deleted, and there must be no upserts.
  std::optional<AttributeEdit> edit{};

  // The write fails unless every existing target and every item that it replaces passes this.
  std::optional<Filter> condition{};

  bool adds_data() const { return !upserts.empty() || edit; }
  // Returns whether the outcome depends on the content of stored items.
  bool reads_items() const {
    return keep_existing || unless_within || target_filter || edit || condition;
  }
};

// An upsert that Write::unless_within has skipped.
struct NearDuplicate {
  size_t index;  // In Write::upserts.
  std::string match_id;
  double distance;
};

struct WriteResult {
  uint64_t stored_count = 0;
  uint64_t target_count = 0;  // The number of items deleted or updated.
  std::vector<NearDuplicate> near_duplicates{};
  Warnings warnings{};
};

}  // namespace nearwell
