#include "core/collection/segment_format.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/collection/record_buffer.h"
#include "core/runtime/sampling.h"
#include "core/search/packed_fields.h"

namespace nearwell {
namespace {

std::vector<std::string_view> GatherMember(std::span<const Record> records,
                                           std::span<const uint32_t> order,
                                           std::string_view ItemView::* member) {
  std::vector<std::string_view> values;
  values.reserve(order.size());
  for (const uint32_t index : order) values.push_back(records[index].item.*member);
  return values;
}

std::vector<uint32_t> InvertPermutation(std::span<const uint32_t> permutation) {
  std::vector<uint32_t> inverse(permutation.size());
  for (uint32_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = i;
  return inverse;
}

std::vector<uint32_t> SortSlotsById(std::span<const std::string_view> ids) {
  // Most comparisons are decided by the first eight bytes, without a visit to the ids.
  std::vector<std::pair<uint64_t, uint32_t>> prefixes(ids.size());
  for (uint32_t slot = 0; slot < ids.size(); ++slot) {
    uint64_t prefix = 0;
    ids[slot].copy(reinterpret_cast<char*>(&prefix), sizeof(prefix));
    prefixes[slot] = {std::byteswap(prefix), slot};
  }
  std::ranges::sort(prefixes, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : ids[a.second] < ids[b.second];
  });
  return {std::from_range, std::views::values(prefixes)};
}

void WriteIntegers(std::span<const uint32_t> values, PageWriter& pages, ByteWriter& directory) {
  Column::WriteFixed(AsBytes(values), values.size(), pages, directory);
}

// Writes every field, and returns the record index of each item slot. The items are numbered in the
// order of the first field, followed by those that lack it.
StatusOr<std::vector<uint32_t>> WriteFields(const SegmentBuildOptions& build_options,
                                            PageWriter& pages, ByteWriter& directory,
                                            const TaskContext& context, Quantizers& quantizers) {
  std::vector<uint32_t> order = MakeIndexRange(build_options.records.size());
  for (size_t field = 0; field < build_options.fields.size(); ++field) {
    const FieldBuildOptions& options = build_options.fields[field];
    std::vector<std::string_view> objects;
    std::vector<std::string_view> details;
    std::vector<uint32_t> slots;
    std::vector<uint32_t> lacking_slots;
    for (uint32_t slot = 0; slot < order.size(); ++slot) {
      const FieldObject object = GetFieldObject(build_options.records[order[slot]].item.object,
                                                build_options.has_named_fields, field);
      (object ? slots : lacking_slots).push_back(slot);
      if (!object) continue;
      objects.push_back(*object);
      if (!options.record_details.empty()) details.push_back(options.record_details[order[slot]]);
    }
    ASSIGN_OR_RETURN(WrittenField written,
                     WriteField(objects, std::move(details),
                                std::span(slots).first(field == 0 ? 0 : slots.size()), options,
                                pages, directory, context));
    quantizers.push_back(std::move(written.quantizer));
    if (field > 0) continue;
    order = std::move(written.order);
    for (uint32_t& index : order) index = slots[index];
    order.append_range(lacking_slots);
  }
  return order;
}

}  // namespace

StatusOr<std::shared_ptr<const Segment>> BuildSegment(const SegmentBuildOptions& build_options,
                                                      PageWriter pages, PageCache& cache,
                                                      const TaskContext& context) {
  const std::span<const Record> records = build_options.records;
  ByteWriter directory;
  directory.Put(static_cast<uint32_t>(records.size()));
  directory.Put(static_cast<uint8_t>(build_options.has_named_fields));
  Quantizers quantizers;
  ASSIGN_OR_RETURN(const std::vector<uint32_t> order,
                   WriteFields(build_options, pages, directory, context, quantizers));

  uint64_t item_bytes = 0;
  UpdateNumber last_update = 0;
  std::vector<SequenceEntry> versions;
  for (const uint32_t slot : InvertPermutation(order)) {
    const Record& record = records[versions.size()];
    item_bytes += EstimateBuildBytes(record.item);
    last_update = std::max(last_update, record.last_update);
    versions.push_back({record.sequence, slot});
  }
  directory.Put(item_bytes);
  directory.Put(last_update);
  const std::vector<std::string_view> ids = GatherMember(records, order, &ItemView::id);
  const std::vector<uint32_t> slots_by_id = SortSlotsById(ids);
  WriteIntegers(InvertPermutation(slots_by_id), pages, directory);
  WriteIntegers(slots_by_id, pages, directory);
  WriteIntegers(order, pages, directory);
  Column::Write(ids, pages, directory);
  Column::WriteFixed(AsBytes(versions), versions.size(), pages, directory);
  AttributeTable::Write(GatherMember(records, order, &ItemView::attributes),
                        build_options.indexes_attributes, pages, directory);
  directory.Put(pages.bytes());
  const PageExtent directory_extent = pages.Append(directory.Finish());

  RETURN_IF_ERROR(context.Check());
  ASSIGN_OR_RETURN(std::unique_ptr<PageFile> file, pages.Finish());
  return OpenSegment(std::move(file), directory_extent, build_options.range, quantizers, cache);
}

StatusOr<std::shared_ptr<const Segment>> OpenSegment(std::unique_ptr<const PageFile> file,
                                                     PageExtent directory, SequenceRange range,
                                                     const Quantizers& quantizers,
                                                     PageCache& cache) {
  ASSIGN_OR_RETURN(const std::string bytes, file->Read(directory));
  ByteReader reader(bytes);
  auto segment = std::make_shared<Segment>();
  segment->range = range;
  segment->size = reader.Get<uint32_t>();
  segment->has_named_fields = reader.Get<uint8_t>() != 0;
  if (segment->size > range.end - range.begin) return MalformedError("segment directory");
  segment->fields = std::vector<FieldSegment>(quantizers.size());
  size_t memory_bytes = bytes.size() + file->overhead_bytes();
  for (size_t i = 0; FieldSegment& field : segment->fields) {
    field.quantizer = quantizers[i++];
    RETURN_IF_ERROR(OpenField(reader, segment->size, *file, field));
    memory_bytes +=
        AsBytes(field.field_slots).size() + field.size * field.index->cache_bytes_per_item();
  }
  segment->item_bytes = reader.Get<uint64_t>();
  segment->last_update = reader.Get<UpdateNumber>();
  for (Column* column : {&segment->id_ranks, &segment->slots_by_id, &segment->version_rows}) {
    ASSIGN_OR_RETURN(*column, Column::Open(reader, segment->size, *file, PageKind::kIndex));
  }
  for (Column* column : {&segment->ids, &segment->versions}) {
    ASSIGN_OR_RETURN(*column, Column::Open(reader, segment->size, *file, PageKind::kItem));
  }
  ASSIGN_OR_RETURN(segment->attributes, AttributeTable::Open(reader, segment->size, *file));
  segment->bytes = reader.Get<uint64_t>() + bytes.size();
  RETURN_IF_ERROR(reader.Finish("segment directory"));
  segment->reservation = cache.Reserve(memory_bytes);
  segment->file = std::move(file);
  segment->directory = directory;
  return segment;
}

}  // namespace nearwell
