#include "core/collection/record_buffer.h"

#include "core/filter/evaluator.h"

namespace nearwell {

void RecordBuffer::Add(const Record& record) {
  const ItemView& item = record.item;
  records_.push_back({record.sequence,
                      {.id = CopyToArena(item.id, 1),
                       .object = CopyToArena(item.object, alignof(float)),
                       .attributes = CopyToArena(item.attributes, 1)},
                      record.last_update});
  item_bytes_ += EstimateBuildBytes(item);
}

Status RecordBuffer::AddLive(const SegmentView& view) {
  const auto old_size = std::ssize(records_);
  IoCounters io;
  RETURN_IF_ERROR(GetLiveSlots(view).ForEach([&](uint32_t slot) -> Status {
    ASSIGN_OR_RETURN(const Sequence sequence, view.segment->ReadSequence(slot));
    ASSIGN_OR_RETURN(const PinnedItem item, PinnedItem::Read(view, slot, kAllFields, io));
    Add({sequence, item.view()});
    return OkStatus();
  }));
  std::ranges::sort(records_.begin() + old_size, records_.end(), {}, &Record::sequence);
  return OkStatus();
}

void RecordBuffer::Clear() {
  records_.clear();
  arena_.release();
  item_bytes_ = 0;
}

std::string_view RecordBuffer::CopyToArena(std::string_view bytes, size_t alignment) {
  if (bytes.empty()) return {};
  char* const copy = static_cast<char*>(arena_.allocate(bytes.size(), alignment));
  return {copy, bytes.copy(copy, bytes.size())};
}

}  // namespace nearwell
