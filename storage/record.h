// The value types of the store.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace nearwell {

// The prefix of every key of a collection, so that dropping the collection is one small write.
using CollectionId = uint64_t;

// Numbers the versions of a collection's items in the order in which they were written.
using Sequence = uint64_t;

// Numbers the writes that have updated a collection's attributes, from 1.
using UpdateNumber = uint64_t;

struct SequenceRange {
  Sequence begin = 0;
  Sequence end = UINT64_MAX;  // Exclusive.

  bool Contains(Sequence sequence) const { return begin <= sequence && sequence < end; }
};

// A non-owning view of an item. The store treats its bytes as opaque.
struct ItemView {
  std::string_view id;
  std::string_view object;
  std::string_view attributes;

  size_t bytes() const { return id.size() + object.size() + attributes.size(); }
  bool operator==(const ItemView&) const = default;
};

// One version of an item.
struct Record {
  Sequence sequence = 0;
  ItemView item;
  UpdateNumber last_update = 0;  // That of the attributes, or 0 if they are the original ones.
};

// The record is valid only during the call. An error stops the iteration.
using RecordVisitor = absl::FunctionRef<Status(const Record&)>;

// The attributes that have replaced those of the record at `sequence`.
struct AttributeUpdate {
  Sequence sequence;
  UpdateNumber number;
  std::string_view attributes;
};

}  // namespace nearwell
