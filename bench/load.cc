// Load generator. Calls a server from many connections, and prints the calls completed per second.
#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>

#include <CLI/CLI.hpp>
#include <future>

#include "base/status.h"
#include "client/client.h"
#include "client/rpc_status.h"

namespace nearwell {
namespace {

using Clock = std::chrono::steady_clock;

struct Settings {
  std::string address;
  std::string collection;
  size_t clients = 1;
  int seconds = 10;
  size_t write_every = 0;
  size_t batch_size = 1;
};

// Cycles through `items` from `next_index` until `deadline`, searching for each item or upserting
// it unchanged. Returns the number of successful calls.
StatusOr<size_t> RunClient(const Settings& settings, const std::vector<v1::Item>& items,
                           size_t next_index, Clock::time_point deadline) {
  grpc::ChannelArguments channel_arguments;
  channel_arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const auto stub = v1::Nearwell::NewStub(grpc::CreateCustomChannel(
      settings.address, grpc::InsecureChannelCredentials(), channel_arguments));
  v1::SearchRequest search;
  search.set_collection(settings.collection);
  v1::UpsertRequest upsert;
  upsert.set_collection(settings.collection);
  for (size_t i = 0; i < settings.batch_size; ++i) *upsert.add_items() = items[i % items.size()];
  size_t call_count = 0;
  for (; Clock::now() < deadline; ++next_index) {
    const v1::Item& item = items[next_index % items.size()];
    grpc::ClientContext context;
    if (settings.write_every > 0 && next_index % settings.write_every == 0) {
      *upsert.mutable_items(0) = item;
      v1::UpsertResponse reply;
      const Status status = FromGrpc(stub->Upsert(&context, upsert, &reply));
      // gRPC closes idle connections when it is short of memory.
      const bool is_rejected = absl::IsResourceExhausted(status) || absl::IsUnavailable(status);
      if (settings.batch_size > 1 && is_rejected) continue;
      RETURN_IF_ERROR(status);
    } else {
      *search.mutable_vector() = item.vector();
      v1::SearchResponse reply;
      RETURN_IF_ERROR(FromGrpc(stub->Search(&context, search, &reply)));
      if (reply.hits().empty() || reply.hits(0).distance() != 0) {
        return Error(StatusCode::kDataLoss, "item {} does not find itself", item.id());
      }
    }
    ++call_count;
  }
  return call_count;
}

Status RunLoadTest(const Settings& settings) {
  constexpr size_t kMaxItems = 10'007;  // Prime, so that the writes reach every item.
  std::vector<v1::Item> items;
  RETURN_IF_ERROR(Client(settings.address).Export(settings.collection, [&](const v1::Item& item) {
    if (items.size() < kMaxItems) items.push_back(item);
    return OkStatus();
  }));
  if (items.empty()) return InvalidArgument("the collection is empty");
  const Clock::time_point start = Clock::now();
  std::vector<std::future<StatusOr<size_t>>> clients;
  for (size_t i = 0; i < settings.clients; ++i) {
    clients.push_back(std::async(std::launch::async, RunClient, std::cref(settings),
                                 std::cref(items), i * items.size() / settings.clients,
                                 start + std::chrono::seconds(settings.seconds)));
  }
  size_t call_count = 0;
  for (auto& client : clients) {
    ASSIGN_OR_RETURN(const size_t client_call_count, client.get());
    call_count += client_call_count;
  }
  fmt::print("{:.1f}\n", static_cast<double>(call_count) /
                             std::chrono::duration<double>(Clock::now() - start).count());
  return OkStatus();
}

}  // namespace
}  // namespace nearwell

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  nearwell::Settings settings;
  CLI::App app("Loads a server for bench/run.", "nearwell-load");
  app.add_option("ADDRESS", settings.address)->required();
  app.add_option("COLLECTION", settings.collection, "Of vectors")->required();
  app.add_option("--clients", settings.clients);
  app.add_option("--seconds", settings.seconds);
  app.add_option("--write-every", settings.write_every, "One call in so many is an upsert");
  app.add_option("--batch", settings.batch_size, "Items in each; if several, it may be refused");
  CLI11_PARSE(app, argc, argv);
  const absl::Status status = nearwell::RunLoadTest(settings);
  if (!status.ok()) fmt::print(stderr, "{}\n", status.ToString());
  return status.ok() ? 0 : 1;
}
