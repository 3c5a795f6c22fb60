#include "server/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <CLI/CLI.hpp>

#include "core/space/simd_level.h"

namespace nearwell {
namespace {

constexpr size_t kMinMemoryBytes = size_t{32} << 20;

void DeclareClusterFlags(CLI::App& app, Server::Settings& server) {
  distributed::Settings& cluster = server.cluster;
  const auto add_option = [&](const char* name, auto& value, const char* type_name,
                              const char* help) {
    return app.add_option(name, value, help)->type_name(type_name)->group("Distributed mode");
  };
  CLI::Option* const etcd = add_option("--etcd", cluster.etcd_endpoints, "HOST:PORT[,...]",
                                       "Endpoints of etcd; --data is then only a cache");
  etcd->needs(
      add_option("--object-store", cluster.object_store.url, "s3://BUCKET/PREFIX",
                 "Where the collections are stored; credentials come from AWS_* variables or files")
          ->needs(etcd));
  for (CLI::Option* const option :
       {add_option("--s3-endpoint", cluster.object_store.endpoint, "URL",
                   "An S3-compatible server, in place of Amazon S3"),
        add_option("--advertise", cluster.advertise, "HOST:PORT",
                   "Address at which other nodes reach this one; by default --listen"),
        add_option("--lease-seconds", cluster.lease_seconds, "SECONDS",
                   "How long a silent node remains a member")
            ->check(CLI::Range(2, 600).description(""))
            ->capture_default_str(),
        add_option("--gc-seconds", cluster.gc_seconds, "SECONDS",
                   "Interval of garbage collection; it must exceed the longest upload")
            ->check(CLI::Range(1, 86'400).description(""))
            ->capture_default_str(),
        add_option("--etcd-ca", cluster.etcd.ca, "FILE",
                   "CA certificate of etcd, which enables TLS"),
        add_option("--etcd-cert", cluster.etcd.certificate, "FILE", "Client certificate for etcd"),
        add_option("--etcd-key", cluster.etcd.key, "FILE", "Private key for --etcd-cert"),
        add_option("--etcd-user", cluster.etcd.user, "NAME",
                   "User of etcd, whose password is in NEARWELL_ETCD_PASSWORD"),
        add_option("--tls-peer-ca", server.tls.peer_ca, "FILE",
                   "CA certificate that has signed the other nodes' --tls-cert")}) {
    option->needs(etcd);
  }
}

void DeclareFlags(CLI::App& app, Flags& flags) {
  Server::Settings& server = flags.server;
  const auto add_file = [&](const char* name, std::filesystem::path& path, const char* help) {
    app.add_option(name, path, help)->type_name("FILE");
  };
  app.add_option("--data", server.catalog.directory, "Data directory; created if missing")
      ->required()
      ->type_name("DIR");
  app.add_option("--listen", server.listen, "Address to listen on")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--http", server.http, "Address to serve HTTP/JSON and the console on")
      ->type_name("HOST:PORT");
  app.add_option("--http-hosts", server.http_hosts,
                 "Further host names by which clients reach --http")
      ->type_name("NAME[,...]");
  app.add_option("--threads", server.threads, "Worker threads for searches and index builds")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  app.add_option("--memory", server.catalog.memory_bytes,
                 "Memory limit for caches, unindexed items and index builds; at least 32MiB")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->check(CLI::Range(kMinMemoryBytes, size_t{1} << 50).description(""))
      ->type_name("SIZE")
      ->default_str(fmt::format("{}MiB", server.catalog.memory_bytes >> 20));
  app.add_option("--max-calls", server.max_calls, "Maximum number of concurrent calls")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  app.add_option("--simd", flags.simd, "SIMD instruction set for the kernels")
      ->check(CLI::IsMember(GetSupportedSimdLevels()))
      ->capture_default_str();
  add_file("--token-file", flags.token_file, "File of read-write tokens, one per line");
  add_file("--read-token-file", flags.read_token_file, "File of read-only tokens, one per line");
  app.add_flag("--no-auth", server.access.no_auth,
               "Allow unauthenticated calls from other users and hosts");
  add_file("--tls-cert", server.tls.certificate, "Server certificate chain, in PEM format");
  add_file("--tls-key", server.tls.key, "Private key for --tls-cert, in PEM format");
  add_file("--tls-client-ca", server.tls.client_ca,
           "CA certificate that must have signed each client's certificate (mutual TLS)");
  app.add_option("--metrics", server.metrics, "Address to serve Prometheus metrics on")
      ->type_name("HOST:PORT");
  app.add_option_function<uint32_t>(
         "--slow-ms",
         [&](uint32_t ms) { server.slow_call_threshold = std::chrono::milliseconds(ms); },
         "Log calls that take at least this many milliseconds; 0 disables")
      ->default_str(std::to_string(server.slow_call_threshold.count()));
  app.add_option("--salvage-to", flags.salvage_to,
                 "Copy the readable records of a corrupt --data to this new directory, and exit")
      ->type_name("DIR");
}

// Converts NEARWELL_* variables to arguments, because some versions of CLI11 silently ignore an
// environment variable with an invalid value.
std::vector<std::string> GetEnvironmentArguments(const CLI::App& app) {
  std::vector<std::string> arguments;
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    const std::string& name = option->get_single_name();
    const std::string variable =
        "NEARWELL_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
    if (const char* const value = std::getenv(variable.c_str()); value != nullptr && *value != 0) {
      arguments.push_back(fmt::format("--{}={}", name, value));
    }
  }
  return arguments;
}

}  // namespace

std::variant<Flags, int> Flags::Parse(int argc, char** argv) {
  Flags flags;
  flags.simd = GetSupportedSimdLevels().front();
  // Requests, results and the binary use memory in addition to --memory.
  size_t& memory_bytes = flags.server.catalog.memory_bytes;
  memory_bytes = std::clamp(GetMemoryLimit() / 2, kMinMemoryBytes, memory_bytes);
  CLI::App app("Nearwell: exact similarity search over gRPC.", "nearwell-server");
  app.footer(
      "Each flag is also an environment variable: NEARWELL_MAX_CALLS for --max-calls.\n"
      "Tokens may also be given in NEARWELL_TOKEN and NEARWELL_READ_TOKEN.");
  app.option_defaults()->take_last();
  DeclareFlags(app, flags);
  DeclareClusterFlags(app, flags.server);
  std::vector<std::string> arguments = GetEnvironmentArguments(app);
  app.set_version_flag("--version", NEARWELL_VERSION);
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return flags;
}

}  // namespace nearwell
