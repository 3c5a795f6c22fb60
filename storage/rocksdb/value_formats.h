// Encodes and decodes the values of the records, ids and tombstones. docs/storage-format.md gives
// their bytes.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "storage/record.h"

namespace nearwell {

// Replaces `value` with the value of the record of `item`.
void EncodeItem(const ItemView& item, std::string& value);
// `amendment` is the value of the record's key in the tombstones, or is empty if there is none.
StatusOr<Record> DecodeRecord(Sequence sequence, std::string_view value,
                              std::string_view amendment);

StatusOr<Sequence> DecodeSequence(std::string_view value);

std::string EncodeAttributeUpdate(const AttributeUpdate& update);
// `value` must not be empty, which would be a tombstone.
StatusOr<AttributeUpdate> DecodeAttributeUpdate(Sequence sequence, std::string_view value);

}  // namespace nearwell
