#pragma once

#include <memory>
#include <string>

#include "core/collection/catalog_entry.h"
#include "server/backend.h"

namespace nearwell {

// The gauges that both modes have: what this server holds.
struct HeldData {
  uint64_t open_collection_count = 0;
  uint64_t unindexed_bytes = 0;
  uint64_t collection_count = 0;
  uint64_t item_count = 0;
  uint64_t unindexed_item_count = 0;
  uint64_t segment_count = 0;

  void Add(const CollectionSummary& summary);
  void CollectMetrics(Backend::MetricSink add_metric) const;
};

// Serves Prometheus metrics over HTTP. The endpoint is unauthenticated, so the metrics contain no
// collection names. Thread-safe.
class Metrics {
 public:
  struct Sources {
    Backend& backend;
    const Admission& admission;
  };

  static StatusOr<std::unique_ptr<Metrics>> Start(const std::string& address, Sources sources);
  ~Metrics();

  int port() const;

  void RecordCall(const std::string& method, StatusCode code, double seconds);

 private:
  struct Impl;

  explicit Metrics(Sources sources);

  std::unique_ptr<Impl> impl_;
};

}  // namespace nearwell
