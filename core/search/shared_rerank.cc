#include "core/search/shared_rerank.h"

#include <algorithm>
#include <bit>

#include "base/radix_sort.h"
#include "storage/read_rows.h"

namespace nearwell {
namespace {

// A distance to compute.
struct Request {
  uint32_t slot;
  uint32_t query;
};

void SortBySlot(std::vector<Request>& requests, uint32_t slot_count) {
  std::vector<Request> scratch(requests.size());
  const std::span<Request> sorted = RadixSort<9>(std::span(requests), std::span(scratch),
                                                 std::bit_width(slot_count), &Request::slot);
  if (sorted.data() == scratch.data()) requests.swap(scratch);
}

// `requests` are those for `segment`, in slot order.
Status RerankSegment(const Column& originals, uint32_t segment, std::span<const Request> requests,
                     DistanceComputer& computer, std::span<Collector> collectors,
                     WorkCounter& work_counter) {
  // Progress is reported after this many requests.
  constexpr size_t kChunkSize = 2048;
  constexpr size_t kWorkPerRequest = 64;
  std::vector<uint32_t> queries;
  std::vector<uint32_t> run_starts;  // The index of the first request for each slot.
  std::vector<double> distances(collectors.size());
  IoCounters io = IoCounters::ForQuery();
  while (!requests.empty()) {
    const std::span<const Request> chunk = requests.first(std::min(requests.size(), kChunkSize));
    requests = requests.subspan(chunk.size());
    queries.resize(chunk.size());
    run_starts.resize(chunk.size() + 1);
    size_t run_count = 0;
    for (uint32_t i = 0; i < chunk.size(); ++i) {
      queries[i] = chunk[i].query;
      run_starts[run_count] = i;
      run_count += i == 0 || chunk[i].slot != chunk[i - 1].slot ? 1 : 0;
    }
    run_starts[run_count] = static_cast<uint32_t>(chunk.size());

    const auto get_slot = [&](size_t run) { return chunk[run_starts[run]].slot; };
    RETURN_IF_ERROR(ReadRows<10>(
        run_count, io, [&](size_t run) { return RowRef{&originals, get_slot(run)}; },
        [&](size_t run, std::string_view object) {
          const std::span<const uint32_t> run_queries(&queries[run_starts[run]],
                                                      run_starts[run + 1] - run_starts[run]);
          computer.ComputeDistances(object, run_queries, distances.data());
          for (size_t i = 0; i < run_queries.size(); ++i) {
            Collector& collector = collectors[run_queries[i]];
            collector.AddHit(distances[i], {segment, get_slot(run)});
            originals.Touch(get_slot(run), 1, collector.context().stats.io);
          }
        }));
    RETURN_IF_ERROR(work_counter.CountWork(chunk.size() * kWorkPerRequest));
  }
  // As in a shared scan, the first query is charged with the disk reads.
  collectors.front().context().stats.io.Add(PageKind::kItem, {.disk_pages = io.Total().disk_pages});
  return OkStatus();
}

}  // namespace

Status RerankTogether(const Snapshot& snapshot, DistanceComputer& computer,
                      std::span<Collector> collectors, WorkCounter& work_counter) {
  std::vector<std::vector<Request>> requests(snapshot.segments.size());
  std::vector<ItemRef> items;
  for (uint32_t query = 0; query < collectors.size(); ++query) {
    collectors[query].TakeLikelyHits(items);
    for (const ItemRef item : items) requests[item.segment].push_back({item.slot, query});
  }
  for (uint32_t segment = 0; segment < requests.size(); ++segment) {
    if (requests[segment].empty()) continue;
    const FieldSegment& field = snapshot.GetField(segment);
    SortBySlot(requests[segment], field.size);
    RETURN_IF_ERROR(RerankSegment(field.objects.originals, segment, requests[segment], computer,
                                  collectors, work_counter));
  }
  for (Collector& collector : collectors) collector.TightenCutoffToHits();
  return OkStatus();
}

}  // namespace nearwell
