#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <optional>

#include "server/admission.h"

namespace nearwell {
namespace {

using prometheus::MetricFamily;

// Reads the server's current gauges and totals at each scrape.
class GaugeCollector final : public prometheus::Collectable {
 public:
  explicit GaugeCollector(Metrics::Sources sources) : sources_(sources) {}

  std::vector<MetricFamily> Collect() const override {
    using enum prometheus::MetricType;
    std::vector<MetricFamily> families;
    const auto add_metric = [&](const std::string& name, const std::string& help, uint64_t value) {
      prometheus::ClientMetric metric;
      metric.counter.value = metric.gauge.value = static_cast<double>(value);
      families.push_back(
          {"nearwell_" + name, help, name.ends_with("_total") ? Counter : Gauge, {metric}});
    };
    add_metric("calls_in_flight", "Admitted calls in progress.", sources_.admission.calls());
    add_metric("call_bytes", "Bytes reserved by calls in progress.", sources_.admission.bytes());

    const Searcher::Totals totals = sources_.backend.searcher().totals();
    add_metric("queries_total", "Queries completed, including those in batches.", totals.queries);
    add_metric("examined_total", "Items and centres examined by queries.", totals.examined);
    add_metric("pages_total", "Pages accessed by queries.", totals.pages);
    add_metric("disk_pages_total", "Pages read from disk by queries.", totals.disk_pages);

    const ComputeResources& resources = sources_.backend.resources();
    add_metric("cache_bytes", "Bytes in the page cache.", resources.cache.cached_bytes());
    add_metric("reserved_bytes", "Cache bytes reserved for memory segments, builds and filters.",
               resources.cache.reserved_bytes());
    add_metric("cache_limit_bytes", "Limit on the sum of cache_bytes and reserved_bytes.",
               resources.memory.page_cache_bytes());

    sources_.backend.CollectMetrics(add_metric);
    return families;
  }

 private:
  Metrics::Sources sources_;
};

}  // namespace

void HeldData::Add(const CollectionSummary& summary) {
  ++collection_count;
  item_count += summary.item_count;
  unindexed_item_count += summary.unindexed_item_count;
  segment_count += summary.sealed_segment_count;
}

void HeldData::CollectMetrics(Backend::MetricSink add_metric) const {
  add_metric("open_collections", "Collections that are loaded in memory.", open_collection_count);
  add_metric("collections", "Number of collections.", collection_count);
  add_metric("items", "Items in all collections.", item_count);
  add_metric("segments", "Indexed segments in all collections.", segment_count);
  add_metric("unindexed_items", "Items that are not yet indexed.", unindexed_item_count);
  add_metric("unindexed_bytes", "Memory used by unindexed items.", unindexed_bytes);
}

struct Metrics::Impl {
  explicit Impl(Sources sources) : gauge_collector(std::make_shared<GaugeCollector>(sources)) {}

  std::shared_ptr<GaugeCollector> gauge_collector;
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& calls =
      prometheus::BuildCounter()
          .Name("nearwell_calls_total")
          .Help("Completed calls, by method and status code.")
          .Register(*registry);
  prometheus::Family<prometheus::Histogram>& seconds =
      prometheus::BuildHistogram()
          .Name("nearwell_call_seconds")
          .Help("Call latency in seconds, by method.")
          .Register(*registry);
  std::optional<prometheus::Exposer> exposer;
};

Metrics::Metrics(Sources sources) : impl_(std::make_unique<Impl>(sources)) {}

Metrics::~Metrics() = default;

StatusOr<std::unique_ptr<Metrics>> Metrics::Start(const std::string& address, Sources sources) {
  std::unique_ptr<Metrics> metrics(new Metrics(sources));
  Impl& impl = *metrics->impl_;
  try {
    impl.exposer.emplace(address, /*num_threads=*/2);
  } catch (const std::exception&) {
    return Error(StatusCode::kUnavailable,
                 "cannot serve metrics on {}: the port is in use, or the address is not local to "
                 "this host",
                 address);
  }
  impl.exposer->RegisterCollectable(impl.registry);
  impl.exposer->RegisterCollectable(impl.gauge_collector);
  return metrics;
}

int Metrics::port() const { return impl_->exposer->GetListeningPorts().front(); }

void Metrics::RecordCall(const std::string& method, StatusCode code, double seconds) {
  static const prometheus::Histogram::BucketBoundaries kBuckets = {
      0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100};
  impl_->calls.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
  impl_->seconds.Add({{"method", method}}, kBuckets).Observe(seconds);
}

}  // namespace nearwell
