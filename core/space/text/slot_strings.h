// Reads the symbols of scattered slots from their blocks, which is many times faster than folding
// their originals again.
#pragma once

#include <algorithm>
#include <array>
#include <ranges>

#include "core/space/scorer.h"
#include "core/space/text/string_sketch.h"

namespace nearwell {

// Calls visit(slot, symbols) for each of `slots` of `segment`, until a call fails. The padding of
// a page extent follows the symbols.
template <typename Visit>
Status ForEachSlotString(const Block& segment, std::span<const uint32_t> slots, IoCounters& io,
                         Visit visit) {
  constexpr size_t kChunkSize = 32;
  const PageFile& file = *segment.table.file;
  // A string in a cached block counts as one page, and not as all of the block's.
  IoCounters ignored_io = io;
  // Each pass prefetches for the next.
  for (const std::span<const uint32_t> chunk : slots | std::views::chunk(kChunkSize)) {
    std::array<const BlockEntry*, kChunkSize> entries;
    for (size_t i = 0; i < chunk.size(); ++i) {
      entries[i] = &segment.table.FindBlock(chunk[i]);
      file.PrefetchFrame(entries[i]->extent.first_page);
    }
    std::array<PinnedSlice, kChunkSize> pins;
    std::array<StringBlock, kChunkSize> blocks;
    for (size_t i = 0; i < chunk.size(); ++i) {
      const PageExtent extent = entries[i]->extent;
      if (!file.PinIfCached(extent, PageKind::kSketch, ignored_io, pins[i])) [[unlikely]] {
        ASSIGN_OR_RETURN(pins[i], file.Pin(extent, PageKind::kSketch, io));
      }
      io.Touch(&file, {extent.first_page, 1, 0}, PageKind::kSketch);
      __builtin_prefetch(pins[i].bytes().data());
    }
    for (size_t i = 0; i < chunk.size(); ++i) {
      blocks[i] = StringBlock::View(pins[i].bytes(), entries[i]->count);
      if (!blocks[i].has_uniform_length())
        __builtin_prefetch(blocks[i].offsets + (chunk[i] - entries[i]->first_slot));
    }
    std::array<Symbols, kChunkSize> strings;
    for (size_t i = 0; i < chunk.size(); ++i) {
      strings[i] = blocks[i].GetString(chunk[i] - entries[i]->first_slot);
      __builtin_prefetch(strings[i].data());
      __builtin_prefetch(strings[i].data() + std::clamp<size_t>(strings[i].size(), 15, 63));
    }
    for (size_t i = 0; i < chunk.size(); ++i) RETURN_IF_ERROR(visit(chunk[i], strings[i]));
  }
  return OkStatus();
}

}  // namespace nearwell
