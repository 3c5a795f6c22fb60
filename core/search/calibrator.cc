// Each sampled item is searched for once, to the end, as if it were not stored. The order of visits
// depends on neither k nor the slack, so the trace of that search shows, for every k, the least
// slack under which each of the k nearest would have been found.
//
// An item's near-duplicates lead a search straight to its neighbours, and a query may have none. So
// it is also searched for without them, and the larger of the two slacks is kept.
#include "core/search/calibrator.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>

#include "core/runtime/sampling.h"
#include "core/search/search_executor.h"

namespace nearwell {
namespace {

// An exact search of a smaller segment is about as fast.
constexpr uint32_t kMinSegmentSize = 4096;
constexpr size_t kQueryCount = 1024;
// Where searches are slow, the sample ends at this time, but has at least this many queries.
constexpr std::chrono::seconds kTimeLimit{5};
constexpr size_t kMinQueryCount = 128;
// The slack of a neighbour that is found before there is a cutoff.
constexpr double kMinSlack = 1e-3;

// What the sampled queries have shown for one k.
struct Observations {
  std::vector<float> slacks;    // The slack that each neighbour of each query needs.
  std::vector<double> cutoffs;  // The final cutoff of each query.
};
using ObservationsByK = std::array<Observations, Calibration::kHitCounts.size()>;

// Observes the `k` nearest of `trace`. Of several at the k-th distance, any will do.
void Observe(const SearchTrace& trace, size_t k, Observations& observations) {
  auto& [slacks, cutoffs] = observations;
  if (trace.upper_bounds.size() < k) {
    cutoffs.push_back(0);
    return slacks.append_range(std::vector(k, static_cast<float>(kInfinity)));
  }
  const double final_cutoff = SelectNthSmallest(trace.upper_bounds, k - 1);
  cutoffs.push_back(final_cutoff);
  const size_t end_size = slacks.size() + k;
  TopKThreshold cutoff;
  cutoff.Reset(k);
  double slack = final_cutoff < kInfinity ? kMinSlack : kInfinity;
  auto step = trace.steps.begin();
  for (size_t index = 0; slacks.size() < end_size; ++index) {
    for (; step != trace.steps.end() && step->candidate_count <= index; ++step) {
      if (step->priority > 0) slack = std::max(slack, step->priority / cutoff.kth());
    }
    cutoff.Add(trace.upper_bounds[index]);
    // The margin keeps an entry whose priority is exactly at the limit.
    if (trace.upper_bounds[index] <= final_cutoff)
      slacks.push_back(static_cast<float>(slack * (1 + 1e-5)));
  }
}

Calibration FitCalibration(ObservationsByK observations) {
  // A recall is beyond the sample unless this many of its neighbours would be missed.
  constexpr double kMinMissCount = 2;
  constexpr float kCutoffMargin = 1.25F;
  const auto query_count = static_cast<double>(observations.front().cutoffs.size());
  Calibration calibration{};
  for (size_t i = 0; i < observations.size(); ++i) {
    auto& [slacks, cutoffs] = observations[i];
    calibration.max_cutoffs[i] =
        kCutoffMargin * static_cast<float>(SelectNthSmallest(cutoffs, cutoffs.size() * 99 / 100));
    std::ranges::sort(slacks, std::greater<>());
    const auto neighbour_count = static_cast<double>(slacks.size());
    // The neighbours of one query are found or missed together, so they count as a few samples.
    constexpr double kMaxSamplesPerQuery = 3;
    const double sample_count =
        std::min(std::sqrt(query_count * neighbour_count), kMaxSamplesPerQuery * query_count);
    for (size_t j = 0; j < Calibration::kRecalls.size(); ++j) {
      const double miss_rate = 1 - Calibration::kRecalls[j];
      const double standard_error = std::sqrt(miss_rate * (1 - miss_rate) / sample_count);
      const double miss_count = (miss_rate - standard_error / 2) * neighbour_count;
      calibration.slacks[i][j] = miss_count < kMinMissCount
                                     ? static_cast<float>(kInfinity)
                                     : slacks[static_cast<size_t>(miss_count)];
    }
    // If the first entry held enough neighbours, the sample says nothing about when to stop.
    auto next_slack = static_cast<float>(kInfinity);
    for (float& slack : calibration.slacks[i] | std::views::reverse)
      next_slack = slack = slack < 2 * kMinSlack ? next_slack : slack;
  }
  return calibration;
}

// Returns the trace of a search for the item in `field_slot`, and that of one without its
// near-duplicates. `snapshot` has one segment, with no deletions.
StatusOr<std::array<SearchTrace, 2>> TraceSearches(Snapshot snapshot, uint32_t field_slot,
                                                   SearchExecutor& executor,
                                                   const TaskContext& task) {
  // A near-duplicate is nearer than this share of the distance to the hit of this rank.
  constexpr double kNearShare = 0.6;
  constexpr size_t kNearRank = 64;
  const FieldSegment& field = snapshot.GetField(0);
  IoCounters io;
  ASSIGN_OR_RETURN(const PinnedSlice object, field.objects.originals.Get(field_slot, io));
  Answer answer;
  const auto search = [&](SearchTrace* trace) {
    const SearchParams params = {.k = Calibration::kHitCounts.back(),
                                 .held_out = ItemRef{0, field.ToItemSlot(field_slot)},
                                 .trace = trace};
    return executor
        .Search(snapshot, std::array{object.bytes()}, params, {&answer, 1},
                [&] { return task.Check(); })
        .status();
  };
  std::array<SearchTrace, 2> traces;
  RETURN_IF_ERROR(search(&traces.front()));
  const std::vector<double>& bounds = traces.front().upper_bounds;
  const double near_distance = kNearShare * SelectNthSmallest(bounds, kNearRank - 1);
  if (std::ranges::min(bounds) >= near_distance) {
    traces.back() = traces.front();
    return traces;
  }
  RETURN_IF_ERROR(search(nullptr));
  auto near_duplicates = std::make_shared<Bitmap>(snapshot.segments.front().segment->size);
  const double unit = snapshot.space().GetDistanceUnit(object.bytes(), snapshot.GetReferenceNorm());
  for (const Hit& hit : answer.hits) {
    if (snapshot.space().ToMetric(hit.distance / unit) < near_distance)
      near_duplicates->Insert(hit.item.slot);
  }
  snapshot.segments.front().deleted = std::move(near_duplicates);
  RETURN_IF_ERROR(search(&traces.back()));
  return traces;
}

StatusOr<Calibration> MeasureCalibration(const Snapshot& snapshot, const TaskContext& task) {
  const std::vector<uint32_t> slots = SampleIndices(snapshot.GetField(0).size, kQueryCount);
  const auto deadline = std::chrono::steady_clock::now() + kTimeLimit;
  Mutex mutex;
  std::array<ObservationsByK, 2> observations;
  const auto is_sample_complete = [&] {
    const MutexLock lock(mutex);
    return observations[0][0].cutoffs.size() >= kMinQueryCount &&
           std::chrono::steady_clock::now() > deadline;
  };
  RETURN_IF_ERROR(task.TryForEachSlice(slots.size(), 4, [&](size_t begin, size_t end) -> Status {
    SearchExecutor executor;
    for (size_t index = begin; index < end && !is_sample_complete(); ++index) {
      ASSIGN_OR_RETURN(const auto traces, TraceSearches(snapshot, slots[index], executor, task));
      const MutexLock lock(mutex);
      for (const auto& [trace, by_k] : std::views::zip(traces, observations)) {
        for (size_t i = 0; i < by_k.size(); ++i)
          Observe(trace, Calibration::kHitCounts[i], by_k[i]);
      }
    }
    return OkStatus();
  }));
  Calibration calibration = FitCalibration(std::move(observations[0]));
  const Calibration other = FitCalibration(std::move(observations[1]));
  for (size_t i = 0; i < calibration.slacks.size(); ++i)
    std::ranges::transform(calibration.slacks[i], other.slacks[i], calibration.slacks[i].begin(),
                           std::ranges::max);
  std::ranges::transform(calibration.max_cutoffs, other.max_cutoffs,
                         calibration.max_cutoffs.begin(), std::ranges::max);
  return calibration;
}

}  // namespace

Status CalibrateSegments(const Snapshot& snapshot, const TaskContext& task) {
  for (const SegmentView& view : snapshot.segments) {
    const FieldSegment& field = view.segment->fields[snapshot.field];
    if (field.size < kMinSegmentSize || !field.index->ranks_entries() ||
        !field.quantizer->estimates_distances() || field.calibration.load())
      continue;
    const MutexLock lock(field.calibration_mutex);
    if (field.calibration.load()) continue;
    ASSIGN_OR_RETURN(
        const Calibration calibration,
        MeasureCalibration(
            {snapshot.spaces, snapshot.dimensions, {{view.segment, nullptr}}, snapshot.field},
            task.WithoutProgress()));
    field.calibration = std::make_shared<const Calibration>(calibration);
  }
  return OkStatus();
}

}  // namespace nearwell
