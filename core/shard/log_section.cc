#include "core/shard/log_section.h"

#include <protozero/pbf_writer.hpp>

#include "base/tagged.h"
#include "storage/checksum.h"

namespace nearwell {
namespace {

enum SectionTag : uint8_t { kRecordTag = 1, kErasedIdTag, kUpdateTag };
enum ChangeTag : uint8_t { kSequenceTag = 1, kIdTag, kObjectTag, kAttributesTag };

void AppendChange(SectionTag tag, const Record& record, std::string& section) {
  protozero::pbf_writer parent(section);
  protozero::pbf_writer change(parent, tag);
  change.add_uint64(kSequenceTag, record.sequence);
  const auto add = [&](ChangeTag field, std::string_view bytes) {
    if (!bytes.empty()) change.add_bytes(field, bytes.data(), bytes.size());
  };
  add(kIdTag, record.item.id);
  add(kObjectTag, record.item.object);
  add(kAttributesTag, record.item.attributes);
}

Record ReadChange(TaggedField& message) {
  Record record;
  message.ReadMessage<ChangeTag>([&](ChangeTag tag, TaggedField& field) {
    if (tag == kSequenceTag) record.sequence = field.GetInteger();
    if (tag == kIdTag) record.item.id = field.GetBytes();
    if (tag == kObjectTag) record.item.object = field.GetBytes();
    if (tag == kAttributesTag) record.item.attributes = field.GetBytes();
  });
  return record;
}

}  // namespace

uint32_t GetShardIndex(std::string_view id, uint32_t shard_count) {
  return static_cast<uint32_t>(ComputeChecksum(id) % shard_count);
}

StatusOr<LogSection> LogSection::Parse(std::string_view bytes) {
  LogSection section;
  RETURN_IF_ERROR(
      ReadTaggedFields<SectionTag>(bytes, "log entry", [&](SectionTag tag, TaggedField& field) {
        if (tag == kRecordTag) section.records.push_back(ReadChange(field));
        if (tag == kErasedIdTag) section.erased_ids.push_back(field.GetBytes());
        if (tag == kUpdateTag) {
          const Record change = ReadChange(field);
          section.updates.push_back({change.sequence, change.item.attributes});
        }
      }));
  return section;
}

void LogSection::AppendRecord(const Record& record, std::string& section) {
  AppendChange(kRecordTag, record, section);
}

void LogSection::AppendErasure(std::string_view id, std::string& section) {
  protozero::pbf_writer(section).add_bytes(kErasedIdTag, id.data(), id.size());
}

void LogSection::AppendUpdate(const Update& update, std::string& section) {
  AppendChange(kUpdateTag, {update.sequence, {{}, {}, update.attributes}}, section);
}

}  // namespace nearwell
