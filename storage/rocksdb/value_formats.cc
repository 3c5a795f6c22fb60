#include "storage/rocksdb/value_formats.h"

#include "base/bytes.h"
#include "base/tagged.h"

namespace nearwell {
namespace {

enum class UpdateTag : uint8_t { kNumber = 1, kAttributes = 2 };

}  // namespace

void EncodeItem(const ItemView& item, std::string& value) {
  value.resize_and_overwrite(item.bytes() + 3 * sizeof(uint32_t), [&](char* out, size_t size) {
    for (const std::string_view part : {item.id, item.object, item.attributes}) {
      const auto part_size = static_cast<uint32_t>(part.size());
      std::memcpy(out, &part_size, sizeof(part_size));
      out += sizeof(part_size) + part.copy(out + sizeof(part_size), part.size());
    }
    return size;
  });
}

StatusOr<Record> DecodeRecord(Sequence sequence, std::string_view value,
                              std::string_view amendment) {
  ByteReader reader(value);
  Record record{
      sequence,
      {.id = reader.GetString(), .object = reader.GetString(), .attributes = reader.GetString()}};
  // Tagged fields may follow. None is defined yet.
  const std::string_view tagged_fields = reader.GetRemaining();
  RETURN_IF_ERROR(reader.Finish("record"));
  RETURN_IF_ERROR(ReadTaggedFields<uint32_t>(tagged_fields, "record",
                                             [](uint32_t /*tag*/, TaggedField& /*field*/) {}));
  if (amendment.empty()) return record;
  ASSIGN_OR_RETURN(const AttributeUpdate update, DecodeAttributeUpdate(sequence, amendment));
  record.item.attributes = update.attributes;
  record.last_update = update.number;
  return record;
}

StatusOr<Sequence> DecodeSequence(std::string_view value) {
  ByteReader reader(value);
  const auto sequence = reader.Get<Sequence>();
  RETURN_IF_ERROR(reader.Finish("sequence number"));
  return sequence;
}

std::string EncodeAttributeUpdate(const AttributeUpdate& update) {
  TaggedWriter<UpdateTag> writer;
  writer.PutInteger(UpdateTag::kNumber, update.number);
  writer.PutBytes(UpdateTag::kAttributes, update.attributes);
  return writer.Finish();
}

StatusOr<AttributeUpdate> DecodeAttributeUpdate(Sequence sequence, std::string_view value) {
  AttributeUpdate update{sequence, 0, {}};
  RETURN_IF_ERROR(ReadTaggedFields<UpdateTag>(value, "attribute update",
                                              [&](UpdateTag tag, TaggedField& field) {
                                                if (tag == UpdateTag::kNumber)
                                                  update.number = field.GetInteger();
                                                if (tag == UpdateTag::kAttributes)
                                                  update.attributes = field.GetBytes();
                                              }));
  if (update.number == 0) return MalformedError("attribute update");
  return update;
}

}  // namespace nearwell
