// Times searches in one mode, and prints the measurements and the results as JSON.
#include <absl/synchronization/mutex.h>
#include <grpcpp/server_builder.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <fstream>

#include "bench/http_client.h"
#include "client/client.h"
#include "client/readers/row_stream.h"
#include "core/collection/catalog.h"
#include "core/query/query_execution.h"
#include "core/search/calibrator.h"
#include "core/search/search_executor.h"
#include "core/space/simd_level.h"
#include "server/convert.h"
#include "server/queries.h"
#include "server/search_reply.h"

namespace nearwell {
namespace {

struct Settings {
  std::string mode;
  std::string target;  // A data directory in `engine` mode, otherwise a server address.
  std::string collection;
  std::string queries;
  std::string field = "vector";
  std::string simd = GetSupportedSimdLevels().front();
  v1::SearchBatchRequest search;  // The search parameters, without queries.
  size_t batch_size = 1;
  int rounds = 5;
  double min_seconds = 0;  // Rounds repeat for at least this long, to reduce noise.
};

// The results and counters of the last round. Ids are numeric in every benchmark.
struct RoundResults {
  std::vector<std::vector<std::string>> ids;
  std::vector<std::vector<double>> distances;
  double engine_micros = 0;
  double examined = 0;
  double measured = 0;
  double pages = 0;
  double seeks = 0;
  std::vector<double> latencies;  // Unary call latencies, excluding the warm-up round.

  void Add(const v1::SearchResponse& answer) {
    ids.emplace_back();
    distances.emplace_back();
    for (const v1::Hit& hit : answer.hits()) {
      ids.back().push_back(hit.id());
      distances.back().push_back(hit.distance());
    }
    engine_micros += answer.stats().micros();
    examined += answer.stats().examined();
    measured += answer.stats().distances();
    pages += answer.stats().pages();
    seeks += answer.stats().seeks();
  }
};

using Queries = std::vector<v1::Query>;

// A .binpb file is a serialized SearchBatchRequest, whose parameters are merged into `settings`.
StatusOr<Queries> ReadQueries(Settings& settings) {
  if (settings.queries.ends_with(".binpb")) {
    std::ifstream file(settings.queries, std::ios::binary);
    v1::SearchBatchRequest request;
    if (!request.ParseFromIstream(&file)) return MalformedError("SearchBatchRequest");
    Queries queries(std::from_range, request.queries());
    request.clear_queries();
    settings.search.MergeFrom(request);
    return queries;
  }
  ASSIGN_OR_RETURN(
      cli::RowStream rows,
      cli::RowStream::Open({settings.queries}, {.field = cli::ParseObjectField(settings.field)}));
  Queries queries;
  for (cli::Row row;;) {
    ASSIGN_OR_RETURN(const bool found, rows.Next(row));
    if (!found) return queries;
    queries.push_back(cli::ToQuery(row, rows.field()));
  }
}

double MicrosSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

// Calls `run_round` once to warm the caches, then returns its median duration in microseconds.
StatusOr<double> MeasureMedianMicros(const Settings& settings,
                                     absl::FunctionRef<Status()> run_round) {
  RETURN_IF_ERROR(run_round());
  std::vector<double> times;
  const auto first_start = std::chrono::steady_clock::now();
  while (std::ssize(times) < settings.rounds ||
         MicrosSince(first_start) < 1e6 * settings.min_seconds) {
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(run_round());
    times.push_back(MicrosSince(start));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

StatusOr<double> TimeEngine(const Settings& settings, const Queries& queries,
                            RoundResults& round_results) {
  RETURN_IF_ERROR(SetSimdLevel(settings.simd));
  Workers workers(1);
  ASSIGN_OR_RETURN(const auto catalog, Catalog::Open({.directory = settings.target}, workers));
  ASSIGN_OR_RETURN(const auto collection, catalog->Find(settings.collection));
  std::vector<ResolvedQuery> resolved;
  for (const v1::Query& query : queries) {
    ASSIGN_OR_RETURN(resolved.emplace_back(),
                     ResolveQuery(query, *collection, collection->snapshot()));
    RETURN_IF_ERROR(resolved.back().PrepareSpaces({}));
  }
  const ResolvedQuery& first = resolved.front();
  ASSIGN_OR_RETURN(const SearchOptions options,
                   ToSearchOptions(settings.search, first, collection->schema()));
  if (options.IsApproximate(!first.clauses.empty()))
    RETURN_IF_ERROR(CalibrateSegments(*SelectField(first.snapshot, first.field), {}));

  SearchExecutor executor;
  std::vector<SearchResults> batches;
  const auto run_round = [&]() -> Status {
    batches.clear();
    for (std::span<const ResolvedQuery> rest = resolved; !rest.empty();
         rest = rest.subspan(batches.back().answers.size())) {
      ASSIGN_OR_RETURN(
          batches.emplace_back(),
          ExecuteQueries(rest.first(std::min(settings.batch_size, rest.size())), options,
                         collection->filters(), executor, [] { return OkStatus(); }, {}));
    }
    return OkStatus();
  };
  ASSIGN_OR_RETURN(const double micros, MeasureMedianMicros(settings, run_round));
  for (const SearchResults& results : batches) {
    for (const Answer& answer : results.answers) {
      v1::SearchResponse reply;
      size_t remaining_bytes = SIZE_MAX;
      MemoryReservation reservation(collection->resources().cache);
      RETURN_IF_ERROR(FillReply(results, answer, {&collection->schema()}, 0, SIZE_MAX,
                                remaining_bytes, reservation, reply)
                          .status());
      round_results.Add(reply);
    }
  }
  round_results.engine_micros = micros;
  return micros;
}

StatusOr<double> TimeBatch(const Settings& settings, const Queries& queries,
                           RoundResults& round_results) {
  const Client client(settings.target);
  const auto search = [&](Client::AnswerVisitor visit) {
    size_t next_index = 0;
    return client.SearchBatch(
        [&](v1::SearchBatchRequest& request) {
          request.MergeFrom(settings.search);
          request.set_collection(settings.collection);
          while (next_index < queries.size() &&
                 request.queries_size() < Client::kQueriesPerRequest) {
            *request.add_queries() = queries[next_index++];
          }
          return !request.queries().empty();
        },
        visit);
  };
  // Timed rounds parse and discard the responses. One more, untimed round records them.
  ASSIGN_OR_RETURN(const double micros, MeasureMedianMicros(settings, [&] {
                     return search([](uint64_t /*query*/, const v1::SearchResponse& /*answer*/) {
                       return OkStatus();
                     });
                   }));
  RETURN_IF_ERROR(search([&](uint64_t /*query*/, const v1::SearchResponse& answer) {
    round_results.Add(answer);
    return OkStatus();
  }));
  return micros;
}

template <typename SearchClient>
StatusOr<double> TimeUnary(const Settings& settings, const Queries& queries,
                           RoundResults& round_results) {
  SearchClient client(settings.target);
  v1::SearchRequest request;
  request.set_collection(settings.collection);
  if (settings.search.has_k()) request.set_k(settings.search.k());
  if (settings.search.has_radius()) request.set_radius(settings.search.radius());
  if (settings.search.has_quota()) request.set_quota(settings.search.quota());
  if (settings.search.has_target_recall())
    request.set_target_recall(settings.search.target_recall());
  request.set_ranking(settings.search.ranking());
  std::vector<double> latencies;
  std::vector<double> overheads;  // The time outside the engine, per round.
  StatusOr<double> micros = MeasureMedianMicros(settings, [&]() -> Status {
    round_results = {};
    const auto round_start = std::chrono::steady_clock::now();
    for (const v1::Query& query : queries) {
      *request.mutable_vector() = query.vector();
      if (query.has_text()) request.set_text(query.text());
      if (query.has_bits()) request.set_bits(query.bits());
      const auto start = std::chrono::steady_clock::now();
      ASSIGN_OR_RETURN(const v1::SearchResponse answer, client.Search(request));
      latencies.push_back(MicrosSince(start));
      round_results.Add(answer);
    }
    overheads.push_back(MicrosSince(round_start) - round_results.engine_micros);
    return OkStatus();
  });
  RETURN_IF_ERROR(micros.status());
  round_results.latencies.assign(latencies.begin() + std::ssize(queries), latencies.end());
  // The engine time varies between rounds by more than the whole overhead, so it is derived from
  // the median overhead.
  std::ranges::sort(overheads);
  round_results.engine_micros = *micros - overheads[overheads.size() / 2];
  return micros;
}

// Runs a no-op gRPC server with default settings, as the baseline for call overhead.
Status RunNoOpServer(const std::string& address) {
  class NoOpService final : public v1::Nearwell::Service {
    grpc::Status ListCollections(grpc::ServerContext* /*context*/,
                                 const v1::ListCollectionsRequest* /*request*/,
                                 v1::ListCollectionsResponse* /*reply*/) override {
      return {};
    }
  } service;
  int port = 0;
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort(address, grpc::InsecureServerCredentials(), &port)
          .RegisterService(&service)
          .BuildAndStart();
  if (!server) return absl::UnavailableError("cannot listen");
  fmt::print(stderr, "listening on 127.0.0.1:{}\n", port);
  server->Wait();
  return OkStatus();
}

StatusOr<double> TimeEmpty(const Settings& settings, const Queries& queries,
                           RoundResults& /*round_results*/) {
  const Client client(settings.target);
  return MeasureMedianMicros(settings, [&] {
    for (size_t i = 0; i < queries.size(); ++i) RETURN_IF_ERROR(client.List().status());
    return OkStatus();
  });
}

template <typename Value>
std::string FormatJsonLists(const std::vector<std::vector<Value>>& lists) {
  std::vector<std::string> texts;
  texts.reserve(lists.size());
  for (const std::vector<Value>& list : lists) {
    texts.push_back(fmt::format("[{}]", fmt::join(list, ",")));
  }
  return fmt::format("[{}]", fmt::join(texts, ","));
}

Status RunBenchmark(Settings settings) {
  if (settings.mode == "serve-nothing") return RunNoOpServer(settings.target);
  const std::map<std::string, decltype(&TimeEngine)> timers = {
      {"engine", TimeEngine},
      {"batch", TimeBatch},
      {"unary", TimeUnary<const Client>},
      {"http", TimeUnary<HttpSearchClient>},
      {"empty", TimeEmpty}};
  ASSIGN_OR_RETURN(const Queries queries, ReadQueries(settings));
  if (queries.empty()) return InvalidArgument("{} has no queries", settings.queries);
  RoundResults round_results;
  ASSIGN_OR_RETURN(const double micros, timers.at(settings.mode)(settings, queries, round_results));
  const auto query_count = static_cast<double>(queries.size());
  std::vector<double>& latencies = round_results.latencies;
  std::ranges::sort(latencies);
  const double p99 = latencies.empty() ? 0 : latencies[latencies.size() * 99 / 100];
  fmt::print(
      R"({{"micros":{:.2f},"engine_micros":{:.2f},"examined":{:.1f},"measured":{:.1f},"pages":{:.1f},"seeks":{:.1f},"p99":{:.1f},"ids":{},"distances":{}}})"
      "\n",
      micros / query_count, round_results.engine_micros / query_count,
      round_results.examined / query_count, round_results.measured / query_count,
      round_results.pages / query_count, round_results.seeks / query_count, p99,
      FormatJsonLists(round_results.ids), FormatJsonLists(round_results.distances));
  return OkStatus();
}

int Main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Times searches for bench/run.", "nearwell-bench");
  app.add_option("MODE", settings.mode)
      ->required()
      ->check(CLI::IsMember({"engine", "batch", "unary", "http", "empty", "serve-nothing"}));
  app.add_option("TARGET", settings.target, "The data directory for `engine`, or else an address")
      ->required();
  app.add_option("COLLECTION", settings.collection);
  app.add_option("QUERIES", settings.queries, "A file of rows, or a SearchBatchRequest in .binpb");
  app.add_option("--field", settings.field, "The field that holds the objects");
  app.add_option_function<uint32_t>("-k", [&](uint32_t k) { settings.search.set_k(k); });
  app.add_option_function<double>("--radius",
                                  [&](double radius) { settings.search.set_radius(radius); });
  app.add_option_function<uint32_t>("--quota",
                                    [&](uint32_t quota) { settings.search.set_quota(quota); });
  app.add_option_function<double>(
      "--target-recall", [&](double recall) { settings.search.set_target_recall(recall); });
  app.add_option_function<int>("--ranking", [&](int ranking) {
    settings.search.set_ranking(static_cast<v1::Ranking>(ranking));
  });
  app.add_option("--filter", *settings.search.mutable_filter());
  app.add_option("--tile", settings.batch_size, "Queries that the engine is given at once")
      ->check(CLI::PositiveNumber);
  app.add_option("--simd", settings.simd);
  app.add_option("--rounds", settings.rounds)->check(CLI::PositiveNumber);
  app.add_option("--min-seconds", settings.min_seconds);
  CLI11_PARSE(app, argc, argv);
  const Status status = RunBenchmark(std::move(settings));
  if (!status.ok()) fmt::print(stderr, "{}\n", status.ToString());
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace nearwell

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return nearwell::Main(argc, argv);
}
