#include "core/search/stored_objects.h"

#include <algorithm>

namespace nearwell {

Status StoredObjects::Write(Objects objects, std::span<const uint32_t> block_sizes,
                            const Quantizer& quantizer, Objects details, PageWriter& pages,
                            ByteWriter& directory, const TaskContext& task) {
  std::vector<BlockEntry> blocks;
  for (uint32_t slot = 0; const uint32_t count : block_sizes) {
    blocks.push_back({.extent = {}, .first_slot = slot, .count = count});
    slot += count;
  }
  std::vector<std::string> sketches(blocks.size());
  const size_t unencoded_count = details.empty() ? blocks.size() : 0;
  std::vector<std::string> new_details(details.empty() && quantizer.has_details() ? objects.size()
                                                                                  : 0);
  RETURN_IF_ERROR(task.ForEachSlice(unencoded_count, 4, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      sketches[i] = quantizer.EncodeBlock(
          objects.subspan(blocks[i].first_slot, blocks[i].count),
          new_details.empty()
              ? std::span<std::string>()
              : std::span(new_details).subspan(blocks[i].first_slot, blocks[i].count));
    }
  }));
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i].extent = pages.Append(sketches[i]);
  directory.PutArray(blocks);
  const std::vector<std::string_view> new_rows(std::from_range, new_details);
  Column::Write(details.empty() ? new_rows : details, pages, directory);
  Column::Write(objects, pages, directory);
  return OkStatus();
}

StatusOr<StoredObjects> StoredObjects::Open(ByteReader& directory, uint32_t size,
                                            const PageFile& file) {
  StoredObjects stored;
  stored.blocks = directory.GetArray<BlockEntry>();
  ASSIGN_OR_RETURN(stored.details, Column::Open(directory, size, file, PageKind::kDetail));
  ASSIGN_OR_RETURN(stored.originals, Column::Open(directory, size, file, PageKind::kItem));
  const auto in_bounds = [&](const BlockEntry& block) {
    return file.Contains(block.extent) && size_t{block.first_slot} + block.count <= size;
  };
  if (std::ranges::all_of(stored.blocks, in_bounds)) return stored;
  return Error(StatusCode::kDataLoss, "a stored block is out of bounds for its segment");
}

}  // namespace nearwell
