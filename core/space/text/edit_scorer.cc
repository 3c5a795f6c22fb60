#include "core/space/text/edit_scorer.h"

#include <algorithm>
#include <ranges>

#include "core/space/text/slot_strings.h"

namespace nearwell {
namespace {

// This value exceeds every possible distance.
constexpr uint32_t kNoCutoff = uint32_t{1} << 30;

bool AreLengthsWithin(size_t a, size_t b, size_t cutoff) {
  return a + cutoff >= b && b + cutoff >= a;
}

// Letter signatures reject few strings once the cutoff is half their length.
bool ShouldScanPlanes(const StringBlock::Header& header, size_t query_length, size_t cutoff) {
  return header.symbol_bits > 0 && query_length <= kMaxSlicedLength &&
         (header.signature_kind == StringBlock::SignatureKind::kNone ||
          2 * cutoff >= header.summary.max_length);
}

// Fills `batch` with those strings at `positions` whose length is within `cutoff` of
// `query_length`, and moves their positions to the front. Returns their total length.
size_t FillBatch(const StringBlock& strings, size_t query_length, size_t cutoff,
                 std::span<uint32_t> positions, BitSlicedBatch& batch) {
  batch.symbols = {strings.symbols, strings.GetOffset(static_cast<uint32_t>(strings.count))};
  if (strings.has_uniform_length()) {
    const uint32_t length = strings.header.summary.min_length;
    batch.count = AreLengthsWithin(length, query_length, cutoff) ? positions.size() : 0;
    std::ranges::transform(positions, batch.offsets.begin(),
                           [length](uint32_t position) { return position * length; });
    std::fill_n(batch.lengths.begin(), batch.count, length);
    return batch.count * length;
  }
  size_t count = 0;
  size_t total_length = 0;
  for (const uint32_t position : positions) {
    const uint32_t length = strings.offsets[position + 1] - strings.offsets[position];
    if (!AreLengthsWithin(length, query_length, cutoff)) continue;
    batch.offsets[count] = strings.offsets[position];
    batch.lengths[count] = length;
    positions[count++] = position;
    total_length += length;
  }
  batch.count = count;
  return total_length;
}

// A BitSlicedBatch takes as long as its longest string, so enough of its lanes must be in use.
// Strings that fit the narrowest lanes of a LaneBatch are the cheapest to compare there.
bool IsWorthSlicing(const BitSlicedBatch& batch, size_t total_length) {
  constexpr size_t kMinLongStrings = 24;
  constexpr size_t kMinShortStrings = 80;
  if (batch.count < kMinLongStrings) return false;
  const size_t max_length = std::ranges::max(std::span(batch.lengths).first(batch.count));
  return max_length <= kMaxSlicedLength &&
         total_length >= max_length * (max_length <= 16 ? kMinShortStrings : kMinLongStrings);
}

}  // namespace

EditScorer::EditScorer(const EditQuantizer& quantizer)
    : StringScorer(quantizer), positions_(StringBlock::kMaxStrings + StringBlock::kGroup) {
  for (uint32_t width = 16; Queue& queue : queues_) {
    queue.batch.width = std::exchange(width, 2 * width);
  }
}

void EditScorer::Bind(std::span<const std::string_view> queries, uint32_t k) {
  StringScorer::Bind(queries, k);
  for (Queue& queue : queues_) queue.batch.count = 0;
}

Status EditScorer::Scan(const Block& block, std::span<QueryContext* const> contexts) {
  StringBlock strings = StringBlock::View(block.sketches, block.count);
  strings.count = block.end;
  for (QueryContext* context : contexts) {
    RETURN_IF_ERROR(SwitchTo(block, *context));
    RETURN_IF_ERROR(ScanForCurrentQuery(block, strings));
  }
  return OkStatus();
}

Status EditScorer::ScoreSlots(const Block& segment, std::span<const uint32_t> slots,
                              QueryContext& context) {
  RETURN_IF_ERROR(SwitchTo(segment, context));
  return ForEachSlotString(segment, slots, context.stats.io, [&](uint32_t slot, Symbols string) {
    return ComputeDistance(segment, string, slot);
  });
}

Status EditScorer::SwitchTo(const Block& block, QueryContext& context) {
  if (&context != context_ || block.objects != objects_) RETURN_IF_ERROR(FlushAll());
  context_ = &context;
  objects_ = block.objects;
  return OkStatus();
}

Status EditScorer::Finish(QueryContext& /*context*/) { return FlushAll(); }

Status EditScorer::ScanForCurrentQuery(const Block& block, const StringBlock& strings) {
  const SketchedString& sketch = query(context_->query);
  if (ShouldScanPlanes(strings.header, sketch.symbols.size(), GetCutoff()))
    return ScanPlanes(block, strings);
  const auto scan_bound_range = [&](uint32_t min_bound, uint32_t max_bound) {
    size_t count = FilterStrings(strings, sketch, min_bound, max_bound, positions_.data());
    if (block.excluded != nullptr || block.begin > 0) {
      // The loop is branchless because a filter would make the branch unpredictable.
      for (const uint32_t position : std::span(positions_).first(std::exchange(count, 0))) {
        positions_[count] = position;
        count += block.Excludes(position) ? 0 : 1;
      }
    }
    RETURN_IF_ERROR(ComputeDistances(block, strings, std::span(positions_).first(count)));
    // The cutoff of a kNN search must reflect the queued strings.
    return context_->candidate_set.k() == kUnlimited ? OkStatus() : FlushAll();
  };
  return ScanByAscendingBound(
      context_->candidate_set, [&] { return GetCutoff(); }, scan_bound_range);
}

Status EditScorer::ScanPlanes(const Block& block, const StringBlock& strings) {
  const Symbols symbols = query(context_->query).symbols;
  SlicedMatches matches;
  for (uint32_t first = block.begin - block.begin % kMaxSlicedStrings; first < block.end;
       first += kMaxSlicedStrings) {
    const BitPlanes planes = strings.GetPlanes(first);
    if (!AreLengthsWithin(planes.length, symbols.size(), GetCutoff())) break;
    context_->stats.distances +=
        static_cast<uint32_t>(first + planes.count) - std::max(first, block.begin);
    for (const auto [index, distance] :
         std::span(matches).first(FindMatches(symbols, planes, GetCutoff(), matches))) {
      if (!block.Excludes(first + index))
        RETURN_IF_ERROR(Offer(distance, block.Item(first + index)));
    }
    RETURN_IF_ERROR(CountComparison(planes.length));
  }
  return OkStatus();
}

// The signature index stores duplicates adjacently. Testing for them once per group is cheap when
// there are none.
Status EditScorer::ComputeDistances(const Block& block, const StringBlock& strings,
                                    std::span<uint32_t> positions) {
  constexpr size_t kGroup = StringBlock::kGroup;
  size_t processed_count = 0;
  for (size_t begin = 0; begin + kGroup <= positions.size();) {
    size_t end = begin;
    for (uint32_t last_duplicate = positions[begin];
         end + kGroup <= positions.size() &&
         strings.AreDuplicates(last_duplicate, positions[end + kGroup - 1]);
         last_duplicate = positions[end - 1]) {
      end += kGroup;
    }
    if (end == begin) {
      begin += kGroup;
      continue;
    }
    RETURN_IF_ERROR(ComputeEachDistance(
        block, strings, positions.subspan(processed_count, begin - processed_count)));
    RETURN_IF_ERROR(ComputeSharedDistance(block, strings.GetString(positions[begin]),
                                          positions.subspan(begin, end - begin)));
    processed_count = begin = end;
  }
  return ComputeEachDistance(block, strings, positions.subspan(processed_count));
}

Status EditScorer::ComputeEachDistance(const Block& block, const StringBlock& strings,
                                       std::span<uint32_t> positions) {
  for (const std::span<uint32_t> chunk : positions | std::views::chunk(kMaxSlicedStrings)) {
    RETURN_IF_ERROR(ComputeBatchDistances(block, strings, chunk));
  }
  return OkStatus();
}

Status EditScorer::ComputeBatchDistances(const Block& block, const StringBlock& strings,
                                         std::span<uint32_t> positions) {
  const Symbols symbols = query(context_->query).symbols;
  const uint32_t cutoff = GetCutoff();
  BitSlicedBatch batch;
  const size_t total_length = FillBatch(strings, symbols.size(), cutoff, positions, batch);
  if (symbols.size() > kMaxSlicedLength || !IsWorthSlicing(batch, total_length)) {
    for (size_t i = 0; i < batch.count; ++i) {
      RETURN_IF_ERROR(ComputeDistance(
          block, batch.symbols.subspan(batch.offsets[i], batch.lengths[i]), positions[i]));
    }
    return OkStatus();
  }
  context_->stats.distances += static_cast<uint32_t>(batch.count);
  SlicedMatches matches;
  for (const auto [index, distance] :
       std::span(matches).first(FindMatches(symbols, batch, cutoff, matches))) {
    RETURN_IF_ERROR(Offer(distance, block.Item(positions[index])));
  }
  return CountComparison(total_length / 16);
}

[[gnu::always_inline]] inline Status EditScorer::ComputeDistance(const Block& block, Symbols string,
                                                                 uint32_t position) {
  if (string.size() > LaneBatch::kMaxStringLength ||
      query(context_->query).symbols.size() > LaneBatch::kMaxQueryLength)
    return ComputeSharedDistance(block, string, std::array{position});
  const ItemRef item = block.Item(position);
  if (string.size() <= 16) return Enqueue<16>(queues_[0], string, item);
  return string.size() <= 32 ? Enqueue<32>(queues_[1], string, item)
                             : Enqueue<64>(queues_[2], string, item);
}

Status EditScorer::ComputeSharedDistance(const Block& block, Symbols string,
                                         std::span<const uint32_t> positions) {
  const Symbols symbols = query(context_->query).symbols;
  ++context_->stats.distances;
  if (const uint32_t distance = Levenshtein(symbols, string, GetCutoff());
      distance <= GetCutoff()) {
    for (const uint32_t position : positions) {
      RETURN_IF_ERROR(Offer(distance, block.Item(position)));
    }
  }
  return CountComparison(string.size());
}

Status EditScorer::CountComparison(size_t length) const {
  const size_t band_width = std::min<size_t>(GetCutoff(), query(context_->query).symbols.size());
  return context_->work_counter->CountWork(length * (1 + band_width / 32));
}

// Copies whole lanes, which may read past `string` into the padding of its page extent.
template <size_t kWidth>
inline Status EditScorer::Enqueue(Queue& queue, Symbols string, ItemRef item) {
  LaneBatch& batch = queue.batch;
  const uint32_t lane = batch.count++;
  const size_t tiles = kWidth < 64 ? 1 : DivideRoundingUp(string.size(), kWidth);
  for (size_t tile = 0; tile < tiles; ++tile) {
    std::memcpy(&batch.tiles[tile][lane * kWidth], string.data() + tile * kWidth, kWidth);
  }
  batch.lengths[lane] = static_cast<uint32_t>(string.size());
  queue.items[lane] = item;
  return lane + 1 < LaneBatch::kTileBytes / kWidth ? OkStatus() : Flush(queue);
}

Status EditScorer::Flush(Queue& queue) {
  std::array<uint32_t, LaneBatch::kMaxLanes> distances;
  Levenshtein(query(context_->query).symbols, queue.batch, distances);
  const uint32_t count = std::exchange(queue.batch.count, 0);
  context_->stats.distances += count;
  // Collects the hits without a branch per lane, since few lanes are hits.
  const uint32_t cutoff = GetCutoff();
  std::array<uint8_t, LaneBatch::kMaxLanes> hit_lanes;
  size_t hit_count = 0;
  for (uint32_t lane = 0; lane < count; ++lane) {
    hit_lanes[hit_count] = static_cast<uint8_t>(lane);
    hit_count += distances[lane] <= cutoff ? 1 : 0;
  }
  for (const uint8_t lane : std::span(hit_lanes).first(hit_count)) {
    RETURN_IF_ERROR(Offer(distances[lane], queue.items[lane]));
  }
  return OkStatus();
}

Status EditScorer::FlushAll() {
  for (Queue& queue : queues_) {
    if (queue.batch.count > 0) RETURN_IF_ERROR(Flush(queue));
  }
  return OkStatus();
}

inline Status EditScorer::Offer(uint32_t distance, ItemRef item) {
  if (const Query& query = queries_[context_->query];
      !query.sketch.exact && distance <= GetCutoff()) {
    [[unlikely]] {
      ASSIGN_OR_RETURN(const PinnedSlice text, objects_->Get(item.slot, context_->stats.io));
      quantizer_.folding().Apply(text.bytes(), original_code_points_);
      distance = Levenshtein(query.code_points, original_code_points_, GetCutoff());
      RETURN_IF_ERROR(CountComparison(original_code_points_.size()));
    }
  }
  context_->candidate_set.OfferExact(distance, item);
  return OkStatus();
}

uint32_t EditScorer::GetCutoff() const {
  return static_cast<uint32_t>(std::min<double>(context_->candidate_set.cutoff(), kNoCutoff));
}

}  // namespace nearwell
