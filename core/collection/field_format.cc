#include "core/collection/field_format.h"

#include <algorithm>
#include <ranges>

namespace nearwell {
namespace {

StatusOr<std::shared_ptr<const Quantizer>> ChooseQuantizer(Objects objects,
                                                           const FieldBuildOptions& options,
                                                           const TaskContext& context) {
  if (options.quantizer && (!options.is_sealed || options.quantizer->Fits(objects)))
    return options.quantizer;
  const Space& space = *options.space;
  if (objects.empty()) return space.CreateUntrainedQuantizer(std::max(space.dimension(), 1U));
  RETURN_IF_ERROR(context.BeginStage("training"));
  return space.Train(objects, options.hints, context);
}

StatusOr<std::vector<std::string>> EncodeDetails(Objects objects, const Quantizer& quantizer,
                                                 const TaskContext& context) {
  std::vector<std::string> details(objects.size());
  RETURN_IF_ERROR(context.ForEachSlice(objects.size(), 256, [&](size_t begin, size_t end) {
    quantizer.EncodeBlock(objects.subspan(begin, end - begin),
                          std::span(details).subspan(begin, end - begin));
  }));
  return details;
}

PageExtent WriteStatistics(const Space& space, Objects details, PageWriter& pages) {
  const std::unique_ptr<StatisticsUpdate> update = space.BeginStatisticsUpdate();
  for (const std::string_view detail : details) update->Add(detail);
  return pages.Append(update->Serialize());
}

}  // namespace

StatusOr<WrittenField> WriteField(Objects objects, std::vector<std::string_view> details,
                                  std::span<const uint32_t> item_slots,
                                  const FieldBuildOptions& options, PageWriter& pages,
                                  ByteWriter& directory, const TaskContext& context) {
  const Space& space = *options.space;
  ASSIGN_OR_RETURN(auto stored_quantizer, ChooseQuantizer(objects, options, context));
  const std::shared_ptr<const Quantizer> quantizer = space.ApplyStatistics(stored_quantizer);
  RETURN_IF_ERROR(context.BeginStage("indexing"));
  std::vector<std::string> new_details;
  if (details.empty() && !quantizer->has_sketches()) {
    ASSIGN_OR_RETURN(new_details, EncodeDetails(objects, *quantizer, context));
    details.assign_range(new_details);
  }
  const IndexInput input = {objects, *quantizer, options.options, context, pages, details};
  const IndexType* index = objects.empty() ? &kScanIndex : options.index;
  if (index == nullptr) {
    ASSIGN_OR_RETURN(index, SelectFastestIndex(input));
  }
  ASSIGN_OR_RETURN(Layout layout, index->build(input));

  RETURN_IF_ERROR(context.BeginStage("writing"));
  directory.Put(static_cast<uint32_t>(objects.size()));
  if (!details.empty()) details = Select(details, layout.order);
  RETURN_IF_ERROR(StoredObjects::Write(Select(objects, layout.order), layout.block_sizes,
                                       *quantizer, details, pages, directory, context));
  std::vector<uint32_t> permutation;
  for (const uint32_t object : layout.order | std::views::take(item_slots.size()))
    permutation.push_back(item_slots[object]);
  if (std::ranges::equal(permutation, std::views::iota(0UZ, permutation.size())))
    permutation.clear();
  directory.PutArray(permutation);
  directory.Put(quantizer->statistics_id());
  directory.Put(options.is_sealed && space.has_statistics() ? WriteStatistics(space, details, pages)
                                                            : PageExtent());
  directory.PutArray(index->name);
  directory.PutArray(layout.directory);
  return WrittenField{std::move(stored_quantizer), std::move(layout.order)};
}

Status OpenField(ByteReader& directory, uint32_t item_count, const PageFile& file,
                 FieldSegment& field) {
  field.size = directory.Get<uint32_t>();
  ASSIGN_OR_RETURN(field.objects, StoredObjects::Open(directory, field.size, file));
  field.item_slots = directory.GetArray<uint32_t>();
  field.statistics_id = directory.Get<uint64_t>();
  field.statistics = directory.Get<PageExtent>();
  const IndexType* const index = FindIndexType(directory.GetString());
  const std::string_view index_directory = directory.GetString();
  const auto is_item_slot = [&](uint32_t slot) { return slot < item_count; };
  if (!directory.ok() || field.size > item_count || !file.Contains(field.statistics) ||
      (field.is_permuted() && field.item_slots.size() != field.size) ||
      !std::ranges::all_of(field.item_slots, is_item_slot) || index == nullptr ||
      !index->supports(*field.quantizer)) {
    return MalformedError("segment directory");
  }
  if (field.is_permuted()) field.field_slots.assign(item_count, FieldSegment::kNoSlot);
  for (uint32_t slot = 0; slot < field.item_slots.size(); ++slot)
    field.field_slots[field.item_slots[slot]] = slot;
  ASSIGN_OR_RETURN(field.index,
                   index->open({index_directory, static_cast<uint32_t>(field.objects.blocks.size()),
                                field.size, *field.quantizer, file}));
  return OkStatus();
}

}  // namespace nearwell
