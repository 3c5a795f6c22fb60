// Sorts strings by length, and within a length so that adjacent strings have similar signatures.
// The summary of a range of strings then fixes many bits and can prune the whole range. This index
// prunes blocks; the scorer prunes groups within a block.
//
// A search within a few edits takes its candidates from a PartitionIndex instead.
#include <algorithm>
#include <bit>
#include <optional>

#include "core/index/index_type.h"
#include "core/index/signature/partition_index.h"
#include "core/space/text/string_scorer.h"

namespace nearwell {

extern const IndexType kSignatureIndex;

namespace {

class SignatureIndex final : public Index {
 public:
  SignatureIndex(std::vector<StringSummary> blocks, std::optional<PartitionIndex> partitions)
      : blocks_(std::move(blocks)), partitions_(std::move(partitions)) {}

  Status Expand(const Expansion& expansion) const override {
    const auto& scorer = static_cast<const StringScorer&>(expansion.scorer);
    const auto length = static_cast<double>(scorer.query(expansion.context.query).symbols.size());
    const double max_difference = scorer.GetMaxLengthDifference(expansion.cutoff());
    const auto first =
        std::ranges::lower_bound(blocks_, length - max_difference, {},
                                 [](const StringSummary& s) -> double { return s.max_length; });
    const auto last =
        std::ranges::upper_bound(first, blocks_.end(), length + max_difference, {},
                                 [](const StringSummary& s) -> double { return s.min_length; });
    if (first == last) return OkStatus();
    ASSIGN_OR_RETURN(const bool is_searched, SearchPartitions(expansion, {first, last}));
    if (is_searched) return OkStatus();

    expansion.scratch.resize(blocks_.size());
    scorer.ComputeBlockBounds(expansion.context.query, {first, last}, expansion.scratch.data());
    for (auto block = first; block != last; ++block) {
      const float bound = expansion.scratch[block - first];
      // Break ties between equal bounds in favour of lengths close to the query's.
      const double length_gap = std::abs(length - block->min_length);
      expansion.Add(bound + static_cast<float>(length_gap / (1 + length_gap)), bound,
                    static_cast<uint32_t>(block - blocks_.begin()));
    }
    return OkStatus();
  }

  std::string_view name() const override { return kSignatureIndex.name; }
  Parameters parameters() const override { return {{"blocks", blocks_.size()}}; }

 private:
  // Offers every hit among `blocks`, or returns false if they must be scanned.
  StatusOr<bool> SearchPartitions(const Expansion& expansion,
                                  std::span<const StringSummary> blocks) const {
    // A probe, and reading a scattered candidate, take about as long as scanning this many items.
    constexpr size_t kProbeCost = 256;
    constexpr size_t kCandidateCost = 32;
    // A quota needs the best-first order and the bounds of the blocks.
    if (!partitions_ || expansion.cutoff() >= kPartCount || expansion.params.quota != kUnlimited)
      return false;
    auto& scorer = static_cast<StringScorer&>(expansion.scorer);
    const PartitionQuery query = {
        .symbols = scorer.query(expansion.context.query).symbols,
        .radius = static_cast<int>(expansion.cutoff()),
        .allows_swaps = scorer.edit_operations() == EditOperations::kDamerau};
    if (!query.is_supported()) return false;
    PartitionProbes probes;
    AppendPartitionProbes(query, static_cast<int>(blocks.front().min_length),
                          static_cast<int>(blocks.back().max_length), probes);

    const Block& segment = expansion.whole_segment;
    const std::span<const BlockEntry> entries =
        segment.table.entries.subspan(blocks.data() - blocks_.data(), blocks.size());
    const size_t item_count =
        entries.back().first_slot + entries.back().count - entries.front().first_slot;
    if (probes.size() * kProbeCost > item_count) return false;
    Stats& stats = expansion.context.stats;
    PartitionIndex::Candidates candidates;
    ASSIGN_OR_RETURN(const bool is_complete,
                     partitions_->FindCandidates(probes, 256 + item_count / kCandidateCost,
                                                 candidates, stats.io));
    if (!is_complete) return false;
    // An item has an entry in each table, but counts once.
    stats.examined += static_cast<uint32_t>(std::min(candidates.examined_entry_count, item_count));
    const auto excluded = std::ranges::remove_if(
        candidates.slots, [&](uint32_t slot) { return segment.Excludes(slot); });
    RETURN_IF_ERROR(scorer.ScoreSlots(segment, {candidates.slots.begin(), excluded.begin()},
                                      expansion.context));
    return true;
  }

  std::vector<StringSummary> blocks_;  // In order of length.
  std::optional<PartitionIndex> partitions_;
};

struct Entry {
  uint64_t letters;
  uint32_t length;
  uint32_t object;
};

// Partitions `entries` on the signature bit that divides them most evenly, and returns the split
// index. If `reversed`, the entries with the bit set come first.
size_t PartitionByBit(std::span<Entry> entries, bool reversed) {
  std::array<size_t, 64> counts{};
  for (const Entry& entry : entries) {
    for (uint64_t bits = entry.letters; bits != 0; bits &= bits - 1) {
      ++counts[std::countr_zero(bits)];
    }
  }
  const auto smaller_side = [&](size_t count) { return std::min(count, entries.size() - count); };
  const auto* const best = std::ranges::max_element(counts, {}, smaller_side);
  if (smaller_side(*best) == 0) return entries.size() / 2;
  const uint64_t bit = uint64_t{1} << (best - counts.data());
  return std::ranges::partition(
             entries, [&](const Entry& entry) { return ((entry.letters & bit) != 0) == reversed; })
             .begin() -
         entries.begin();
}

// Partitions recursively. Reversing each second half, as in a Gray code, keeps the entries on both
// sides of a split similar.
void SortBySignature(std::span<Entry> entries, bool reversed) {
  if (entries.size() <= StringBlock::kGroup / 2) return;
  const size_t split = PartitionByBit(entries, reversed);
  SortBySignature(entries.first(split), false);
  SortBySignature(entries.subspan(split), true);
}

void SplitIntoBlocks(std::span<Entry> entries, size_t max_block_size,
                     std::vector<std::span<Entry>>& blocks) {
  if (entries.size() <= max_block_size) {
    blocks.push_back(entries);
    return;
  }
  // An unbalanced split would create a block too small to amortise the cost of visiting it.
  const size_t split = std::clamp(PartitionByBit(entries, false), max_block_size / 8,
                                  entries.size() - max_block_size / 8);
  SplitIntoBlocks(entries.first(split), max_block_size, blocks);
  SplitIntoBlocks(entries.subspan(split), max_block_size, blocks);
}

// Splits `entries` into blocks of one string length each, except that rare lengths share a block.
std::vector<std::span<Entry>> PartitionByLength(std::span<Entry> entries, size_t max_block_size) {
  constexpr size_t kMinBlockItems = 128;
  std::vector<std::span<Entry>> blocks;
  std::ranges::stable_sort(entries, {}, &Entry::length);
  for (size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
    end = std::ranges::upper_bound(entries, entries[begin].length, {}, &Entry::length) -
          entries.begin();
    if (blocks.empty() || blocks.back().size() + end - begin > kMinBlockItems) {
      SplitIntoBlocks(entries.subspan(begin, end - begin), max_block_size, blocks);
    } else {
      blocks.back() = {blocks.back().data(), blocks.back().size() + end - begin};
    }
  }
  return blocks;
}

bool CountsEdits(const Quantizer& quantizer) {
  return static_cast<const StringScorer&>(*quantizer.NewScorer()).edit_operations() !=
         EditOperations::kNone;
}

// Returns the layout of the blocks, and writes their summaries to `directory`.
StatusOr<Layout> BuildBlocks(const IndexInput& input, ByteWriter& directory) {
  const auto& quantizer = static_cast<const EditQuantizer&>(input.quantizer);
  std::vector<Entry> entries(input.objects.size());
  RETURN_IF_ERROR(input.task.ForEachSlice(entries.size(), 4096, [&](size_t begin, size_t end) {
    std::u32string code_points;
    SketchedString sketch;
    for (auto i = static_cast<uint32_t>(begin); i < end; ++i) {
      quantizer.Sketch(input.objects[i], code_points, sketch);
      entries[i] = {sketch.letters, static_cast<uint32_t>(sketch.symbols.size()), i};
    }
  }));
  const std::vector<std::span<Entry>> blocks = PartitionByLength(entries, quantizer.block_slots());
  RETURN_IF_ERROR(input.task.ForEachSlice(
      blocks.size(), 1, [&](size_t i, size_t /*end*/) { SortBySignature(blocks[i], false); }));

  Layout layout;
  std::vector<StringSummary> summaries;
  for (const std::span<Entry> block : blocks) {
    StringSummary& summary = summaries.emplace_back();
    for (const Entry& entry : block) {
      summary.Add(entry.letters, entry.length);
      layout.order.push_back(entry.object);
    }
    layout.block_sizes.push_back(static_cast<uint32_t>(block.size()));
  }
  directory.PutArray(summaries);
  return layout;
}

StatusOr<Layout> BuildIndex(const IndexInput& input) {
  ByteWriter directory;
  ASSIGN_OR_RETURN(Layout layout, BuildBlocks(input, directory));
  if (CountsEdits(input.quantizer))
    RETURN_IF_ERROR(PartitionIndex::Write(input, layout.order, directory));
  layout.directory = directory.Finish();
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenIndex(const StoredIndex& stored) {
  ByteReader reader(stored.directory);
  std::vector<StringSummary> blocks = reader.GetArray<StringSummary>();
  std::optional<PartitionIndex> partitions;
  if (CountsEdits(stored.quantizer)) {
    ASSIGN_OR_RETURN(partitions, PartitionIndex::Open(reader, stored));
  }
  RETURN_IF_ERROR(reader.Finish("signature index", blocks.size() == stored.blocks));
  return std::make_unique<SignatureIndex>(std::move(blocks), std::move(partitions));
}

}  // namespace

const IndexType kSignatureIndex = {.name = "signature",
                                   .options = {},
                                   .supports = QuantizerIs<EditQuantizer>,
                                   .build = BuildIndex,
                                   .open = OpenIndex,
                                   .supports_non_metric = AnyQuantizer};

}  // namespace nearwell
