// In a collection with named fields, the object of a record holds those of all its fields.
//
// Each field in turn has a 32-bit header, which is 0 if the item lacks it and otherwise one more
// than its size, and then its bytes, padded with zeros to a multiple of four.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/arithmetic.h"
#include "base/bytes.h"

namespace nearwell {

// The object of one field, or nullopt if the item lacks it.
using FieldObject = std::optional<std::string_view>;

// Appends the next field's `object` to `packed`.
inline void PackField(FieldObject object, std::string& packed) {
  packed.append(AsBytes(std::array{static_cast<uint32_t>(object ? object->size() + 1 : 0)}));
  packed.append(object.value_or("")).resize(RoundUp(packed.size(), sizeof(uint32_t)));
}

// The result is as aligned as `packed`, up to four bytes.
inline FieldObject UnpackField(std::string_view packed, size_t field) {
  for (; packed.size() >= sizeof(uint32_t); --field) {
    const size_t header = LoadUnaligned<uint32_t>(packed.data());
    packed.remove_prefix(sizeof(uint32_t));
    if (field == 0) return header == 0 ? FieldObject() : packed.substr(0, header - 1);
    if (header > 0)
      packed.remove_prefix(std::min<size_t>(packed.size(), RoundUp(header - 1, sizeof(uint32_t))));
  }
  return std::nullopt;
}

// Returns the object of `field` within a record's `object`.
inline FieldObject GetFieldObject(std::string_view object, bool has_named_fields, size_t field) {
  return has_named_fields ? UnpackField(object, field) : object;
}

}  // namespace nearwell
