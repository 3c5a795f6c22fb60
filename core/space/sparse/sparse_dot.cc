#include "core/space/sparse/sparse_dot.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/limits.h"
#include "core/space/single_quantizer_space.h"
#include "storage/read_rows.h"

namespace nearwell {
namespace {

// This covers the rounding of a conversion to metric units.
constexpr double kMargin = 1e-15;

// Inner products from this on have metric distances up to 0.5, which decrease as their reciprocals.
constexpr double kMinExactProduct = 0x1p-64;

// Reverses the order of positive numbers without rounding, and is its own inverse. It exchanges
// kMinExactProduct and 0.5.
double ReflectBits(double value) {
  constexpr uint64_t kSum =
      std::bit_cast<uint64_t>(kMinExactProduct) + std::bit_cast<uint64_t>(0.5);
  return std::bit_cast<double>(kSum - std::min(std::bit_cast<uint64_t>(value), kSum));
}

using SparseEntries = std::span<const SparseEntry>;

// The products are added in order of index, so entries that are not shared never change the result.
double ComputeDistance(SparseEntries a, SparseEntries b) {
  double distance = 0;
  auto next = a.begin();
  for (const auto [index, value] : b) {
    next = std::ranges::lower_bound(next, a.end(), index, {}, &SparseEntry::index);
    if (next == a.end()) break;
    if (next->index == index) distance -= double{next->value} * value;
  }
  return distance;
}

class SparseDotSpace final : public SingleQuantizerSpace {
 public:
  SparseDotSpace() : SingleQuantizerSpace(std::make_shared<SparseDotQuantizer>()) {}

  StatusOr<uint32_t> Check(std::string_view object) const override {
    const SparseEntries entries = AsSpan<SparseEntry>(object);
    if (entries.size() > limits::kSparseEntries) {
      return InvalidArgument("the sparse vector has {} entries; the limit is {}", entries.size(),
                             limits::kSparseEntries);
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      const auto [index, value] = entries[i];
      if (i > 0 && index <= entries[i - 1].index)
        return InvalidArgument("the sparse vector repeats the index {}", index);
      if (!std::isfinite(value)) {
        return InvalidArgument(
            "the value at index {} is {} as a float32; expected a finite number up to 3.4e38",
            index, value);
      }
    }
    return 0;
  }

  double Distance(std::string_view a, std::string_view b) const override {
    return ComputeDistance(AsSpan<SparseEntry>(a), AsSpan<SparseEntry>(b));
  }
  double ToMetric(double reported) const override {
    return SparseDotToMetric(reported) * (1 + kMargin);
  }
  double FromMetric(double metric) const override { return SparseDotFromMetric(metric); }

  bool has_blanks() const override { return true; }
  bool IsBlank(std::string_view object) const override { return object.empty(); }
  size_t build_weight() const override { return 3; }
};

}  // namespace

double SparseDotToMetric(double reported) {
  if (reported >= 0) return 1 + reported;
  return -reported >= kMinExactProduct ? ReflectBits(-reported)
                                       : 1 + reported / (2 * kMinExactProduct);
}

double SparseDotFromMetric(double metric) {
  if (metric >= 1) return metric - 1;
  if (metric <= 0) return -kInfinity;
  return metric <= 0.5 ? -ReflectBits(metric) : (metric - 1) * 2 * kMinExactProduct;
}

StatusOr<std::string> EncodeSparseEntries(std::span<const uint32_t> indices,
                                          std::span<const float> values) {
  if (indices.size() != values.size()) {
    return InvalidArgument("the sparse vector has {} indices but {} values", indices.size(),
                           values.size());
  }
  std::vector<SparseEntry> entries(indices.size());
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = {indices[i], values[i]};
  if (!std::ranges::is_sorted(indices)) std::ranges::sort(entries, {}, &SparseEntry::index);
  return std::string(AsBytes(entries));
}

void SparseDotScorer::Bind(std::span<const std::string_view> queries, uint32_t /*k*/) {
  queries_.assign_range(queries);
}

Status SparseDotScorer::Scan(const Block& block, std::span<QueryContext* const> contexts) {
  positions_.clear();
  for (uint32_t position = block.begin; position < block.end; ++position) {
    if (!block.Excludes(position)) positions_.push_back(position);
  }
  for (QueryContext* context : contexts) RETURN_IF_ERROR(ScoreSlots(block, positions_, *context));
  return OkStatus();
}

Status SparseDotScorer::ScoreSlots(const Block& block, std::span<const uint32_t> positions,
                                   QueryContext& context) {
  const SparseEntries query = GetQuery(context.query);
  index_filter_.fill(0);
  for (const SparseEntry& entry : query) index_filter_[entry.index % kFilterSize] = 1;
  context.stats.distances += static_cast<uint32_t>(positions.size());
  return ReadRows<4>(
      positions.size(), context.stats.io,
      [&](size_t i) { return RowRef{block.objects, block.Item(positions[i]).slot}; },
      [&](size_t i, std::string_view object) {
        const SparseEntries entries = AsSpan<SparseEntry>(object);
        shared_entries_.resize(std::max(shared_entries_.size(), entries.size()));
        // Whether an index is shared is unpredictable, so this loop does not branch on it.
        size_t count = 0;
        for (const SparseEntry entry : entries) {
          shared_entries_[count] = entry;
          count += index_filter_[entry.index % kFilterSize];
        }
        const double distance = ComputeDistance(query, std::span(shared_entries_).first(count));
        const double metric = SparseDotToMetric(distance);
        const double margin = SparseDotFromMetric(metric) == distance ? 0 : metric * kMargin;
        context.candidate_set.Offer({metric - margin, metric + margin, block.Item(positions[i])});
      });
}

extern const MetricType kSparseDotMetric = {
    .name = "sparse_dot",
    .kind = ObjectKind::kSparse,
    .options = {},
    .traits = {.is_metric = false, .can_be_negative = true},
    .similarity_offset = 0,
    .make = [](const SpaceSettings& /*settings*/) -> StatusOr<std::shared_ptr<const Space>> {
      return std::make_shared<SparseDotSpace>();
    }};

}  // namespace nearwell
