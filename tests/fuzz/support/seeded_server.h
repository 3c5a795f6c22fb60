#pragma once

#include <absl/synchronization/mutex.h>

#include <optional>

#include "tests/support/faulty_disk.h"
#include "tests/support/server_fixture.h"

namespace nearwell {

// Each metric has a seed collection. METRIC_UNSPECIFIED stands for the one with named fields.
inline std::string GetSeedCollectionName(v1::Metric metric) { return v1::Metric_Name(metric); }

// A real server on loopback, whose seed collections have both a sealed segment and a tail.
class SeededServer {
 public:
  SeededServer() {
    for (int number = 0; number <= v1::Metric_MAX; ++number) {
      const auto metric = static_cast<v1::Metric>(number);
      const std::string name = GetSeedCollectionName(metric);
      v1::CreateCollectionRequest create;
      create.set_collection(name);
      create.set_metric(metric);
      if (metric == v1::MAHALANOBIS) create.mutable_weights()->Resize(4, 2);
      for (const v1::Metric field_metric : kFieldMetrics) {
        if (metric != v1::METRIC_UNSPECIFIED) break;
        auto& field = *create.add_fields();
        field.set_name(v1::Metric_Name(field_metric));
        field.set_metric(field_metric);
      }
      ValueOrThrow(client_.Create(create));
      PutItems(metric, 0, 150);
      v1::OptimizeRequest optimize;
      optimize.set_collection(name);
      ValueOrThrow(client_.Optimize(optimize, [](const std::string& /*stage*/) {}));
      PutItems(metric, 140, 160);
    }
  }

  // Returns the server for the next input. State accumulates, until it is replaced after 5,000.
  static const Server& GetForNextInput() {
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    static const google::protobuf::LogSilencer kSilence;
    static size_t input_count = 0;
    static auto& instance = *new std::optional<SeededServer>;
    if (input_count++ % 5000 == 0) instance.emplace();
    return *instance->server_;
  }

 private:
  static constexpr std::array kFieldMetrics = {v1::L2, v1::BM25, v1::EDIT};

  // Sets the object of item `index` in `message`, which is an item or one of its fields.
  template <typename Message>
  static void SetObject(v1::Metric metric, int index, Message& message) {
    switch (metric) {
      case v1::EDIT:
      case v1::DAMERAU:
      case v1::JARO_WINKLER:
      case v1::TFIDF:
      case v1::BM25:
      case v1::MORPH:
        return message.set_text(fmt::format("word{} n{}", index % 17, index % 5));
      case v1::HAMMING:
      case v1::JACCARD:
        return message.set_bits(fmt::format("{:04x}", index * 397));
      case v1::SPARSE_DOT:
        message.mutable_sparse()->add_indices(index % 7);
        return message.mutable_sparse()->add_values(static_cast<float>(index));
      default:
        for (const int period : {2, 5, 7, 11})
          message.add_vector(static_cast<float>(1 + index % period));
        if (metric == v1::HAVERSINE) message.mutable_vector()->Truncate(2);
    }
  }

  void PutItems(v1::Metric metric, int begin, int end) {
    v1::UpsertRequest request;
    request.set_collection(GetSeedCollectionName(metric));
    for (int i = begin; i < end; ++i) {
      v1::Item& item = *request.add_items();
      item.set_id(std::to_string(i));
      (*item.mutable_attributes()->mutable_fields())["n"].set_number_value(i % 3);
      if (metric != v1::METRIC_UNSPECIFIED) {
        SetObject(metric, i, item);
        continue;
      }
      // Every seventh item lacks the last field.
      for (const v1::Metric field : std::span(kFieldMetrics).first(i % 7 == 0 ? 2 : 3))
        SetObject(field, i, (*item.mutable_fields())[v1::Metric_Name(field)]);
    }
    ValueOrThrow(client_.Upsert(request));
  }

  TempDirectory directory_;
  FaultyDisk disk_;  // Skips real syncs, for speed.
  std::unique_ptr<Server> server_ =
      ValueOrThrow(Server::Start({.catalog = {.directory = directory_.path(),
                                              .memory_bytes = size_t{64} << 20,
                                              .storage_env = disk_.storage_env()},
                                  .listen = "127.0.0.1:0",
                                  .http = "127.0.0.1:0"}));
  Client client_{server_->address()};
};

}  // namespace nearwell
