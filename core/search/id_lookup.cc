// Most ids are in none of the segments, so each segment has a Bloom filter with one word for a key.
#include "core/search/id_lookup.h"

namespace nearwell {
namespace {

using IdFilter = std::vector<uint64_t>;

constexpr size_t kIdsPerFilterWord = 4;
// A binary search takes as long as adding about 50 ids to a filter. The margin allows for later
// lookups.
constexpr size_t kMaxFilterIdsPerLookup = 4096;

struct IdHash {
  explicit IdHash(std::string_view id) {
    const uint64_t hash = std::hash<std::string_view>()(id);
    high_bits = hash >> 32;
    for (int shift = 0; shift < 30; shift += 6) mask |= uint64_t{1} << (hash >> shift & 63);
  }

  size_t GetWordIndex(const IdFilter& filter) const { return high_bits * filter.size() >> 32; }

  uint64_t high_bits;
  uint64_t mask = 0;
};

// Returns null if `lookup_count` lookups do not justify building the filter.
StatusOr<std::shared_ptr<const IdFilter>> GetIdFilter(const Segment& segment, size_t lookup_count) {
  if (auto cached = segment.id_filter.load()) return cached;
  if (lookup_count < 16 || segment.size > lookup_count * kMaxFilterIdsPerLookup) return nullptr;
  auto filter = std::make_shared<IdFilter>(segment.size / kIdsPerFilterWord + 1);
  IdOrderReader reader(segment);
  for (uint32_t slot = 0; slot < segment.size; ++slot) {
    ASSIGN_OR_RETURN(const std::string_view id, reader.ReadId(slot));
    const IdHash hash(id);
    (*filter)[hash.GetWordIndex(*filter)] |= hash.mask;
  }
  segment.id_filter = filter;
  return filter;
}

}  // namespace

StatusOr<std::vector<std::optional<ItemRef>>> FindByIds(std::span<const SegmentView> segments,
                                                        std::span<const std::string_view> ids) {
  std::vector<std::optional<ItemRef>> items(ids.size());
  const std::vector<IdHash> hashes(ids.begin(), ids.end());
  for (uint32_t index = 0; index < segments.size(); ++index) {
    const SegmentView& view = segments[index];
    ASSIGN_OR_RETURN(const auto filter, GetIdFilter(*view.segment, ids.size()));
    IdOrderReader reader(*view.segment);
    for (size_t i = 0; i < ids.size(); ++i) {
      if (filter && (~(*filter)[hashes[i].GetWordIndex(*filter)] & hashes[i].mask) != 0) continue;
      if (items[i]) continue;
      // A tail segment may also have versions of the item that its own write replaced.
      ASSIGN_OR_RETURN(uint32_t rank, reader.FindLowerBound(ids[i]));
      for (; rank < view.segment->size && !items[i]; ++rank) {
        ASSIGN_OR_RETURN(const uint32_t slot, reader.ReadSlot(rank));
        ASSIGN_OR_RETURN(const std::string_view found_id, reader.ReadId(slot));
        if (found_id != ids[i]) break;
        if (view.IsLive(slot)) items[i] = ItemRef{index, slot};
      }
    }
  }
  return items;
}

}  // namespace nearwell
