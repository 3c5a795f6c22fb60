#include "core/attributes/updated_attributes.h"

#include <algorithm>

namespace nearwell {
namespace {

using Layer = UpdatedAttributes::Layer;
using Update = UpdatedAttributes::Update;

// A write waits for its merge, so this bounds its latency.
constexpr size_t kMaxMergedRowCount = 16'384;

StatusOr<Layer> BuildLayer(std::span<const Update> updates, PageCache& cache) {
  auto data = std::make_shared<UpdatedAttributes::LayerData>();
  std::vector<std::string_view> rows;
  for (const auto& [slot, attributes] : updates) {
    data->slots.push_back(slot);
    rows.push_back(attributes);
  }
  PageWriter pages(cache);
  ByteWriter directory_writer;
  AttributeTable::Write(rows, /*with_index=*/true, pages, directory_writer);
  ASSIGN_OR_RETURN(data->file, pages.Finish());
  const std::string directory = directory_writer.Finish();
  ByteReader reader(directory);
  ASSIGN_OR_RETURN(data->table,
                   AttributeTable::Open(reader, static_cast<uint32_t>(rows.size()), *data->file));
  data->reservation = cache.Reserve(directory.size() + AsBytes(data->slots).size());
  return Layer{std::move(data), std::make_shared<const Bitmap>(rows.size())};
}

}  // namespace

StatusOr<std::shared_ptr<const UpdatedAttributes>> UpdatedAttributes::Apply(
    const UpdatedAttributes* base, uint32_t slot_count, std::vector<Update> updates,
    PageCache& cache) {
  auto next =
      std::make_shared<UpdatedAttributes>(base != nullptr ? *base : UpdatedAttributes(slot_count));
  next->MarkSuperseded(updates);
  std::vector<Layer>& layers = next->layers_;
  std::erase_if(layers, [](const Layer& layer) { return layer.live_count() == 0; });

  // Merging only layers of similar size copies each row a logarithmic number of times. The pages
  // of `base` are resident, so its rows stay valid without a pin.
  ColumnReader reader;
  IoCounters io;
  for (; !layers.empty() && layers.back().live_count() <= 2 * updates.size() &&
         layers.back().live_count() + updates.size() <= kMaxMergedRowCount;
       layers.pop_back()) {
    const auto& [data, superseded_rows] = layers.back();
    const auto old_size = std::ssize(updates);
    for (uint32_t row = 0; row < data->slots.size(); ++row) {
      if (superseded_rows->Contains(row)) continue;
      ASSIGN_OR_RETURN(const std::string_view attributes, reader.Get(data->table.rows(), row, io));
      updates.push_back({data->slots[row], attributes});
    }
    std::ranges::inplace_merge(updates, updates.begin() + old_size, {}, &Update::slot);
  }
  ASSIGN_OR_RETURN(Layer layer, BuildLayer(updates, cache));
  layers.push_back(std::move(layer));
  return next;
}

void UpdatedAttributes::MarkSuperseded(std::span<const Update> updates) {
  std::vector<std::shared_ptr<Bitmap>> bitmap_copies(layers_.size());
  for (const Update& update : updates) {
    if (!slots_.Contains(update.slot)) {
      slots_.Insert(update.slot);
      continue;
    }
    const auto [index, row] = FindRow(update.slot);
    if (!bitmap_copies[index]) {
      bitmap_copies[index] = std::make_shared<Bitmap>(*layers_[index].superseded_rows);
      layers_[index].superseded_rows = bitmap_copies[index];
    }
    bitmap_copies[index]->Insert(row);
  }
}

size_t UpdatedAttributes::memory_bytes() const {
  size_t bytes = 0;
  for (const Layer& layer : layers_)
    bytes += layer.data->file->resident_bytes() + layer.data->reservation.bytes();
  return bytes;
}

std::pair<size_t, uint32_t> UpdatedAttributes::FindRow(uint32_t slot) const {
  for (size_t index = layers_.size() - 1;; --index) {
    const std::vector<uint32_t>& slots = layers_[index].data->slots;
    if (const auto found = std::ranges::lower_bound(slots, slot);
        found != slots.end() && *found == slot) {
      return {index, static_cast<uint32_t>(found - slots.begin())};
    }
  }
}

RowRef UpdatedAttributes::Locate(uint32_t slot) const {
  const auto [index, row] = FindRow(slot);
  return {&layers_[index].data->table.rows(), row};
}

}  // namespace nearwell
