// The `nearwell` command's entry point and global flags.
#include <absl/synchronization/mutex.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/secrets.h"
#include "client/cli/commands.h"
#include "client/cli/hints.h"
#include "client/cli/subcommands.h"
#include "client/cli/text.h"

namespace nearwell::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", NEARWELL_VERSION);
    app_.require_subcommand(0, 1);
    app_.fallthrough();
    app_.footer(FormatExamples(
        "import words words.txt --metric edit\nsearch words recieve -k 3\nimport --help"));
    AddConnection();
    app_.add_option("--format", format_, "The output format; table by default")
        ->check(CLI::IsMember(kFormats));

    AddSubcommands(app_, arguments_, command_);
  }

  int Run(int argc, char** argv) {
    if (argc == 1) return app_.exit(CLI::CallForHelp());
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return ReportParseError(error);
    }
    if (command_ == nullptr) return app_.exit(CLI::RequiredError("A command"));
    arguments_.format = kFormats.at(format_.value_or(command_ == RunExport ? "jsonl" : "table"));
    arguments_.reading.on_notice = Warn;
    const StatusOr<Client> client = Connect();
    const Status status = client.ok() ? command_(*client, arguments_) : client.status();
    if (status.ok()) return 0;
    Warn(GetStatusMessage(status));
    if (client.ok()) fmt::print(stderr, "{}", GetHint(status, *client, connection_.address));
    return 1;
  }

 private:
  static inline const std::map<std::string, Format> kFormats = {
      {"table", Format::kTable}, {"csv", Format::kCsv}, {"jsonl", Format::kJsonLines}};

  // Returns the exit code. CLI11 would report an unknown command as an unexpected argument.
  int ReportParseError(const CLI::ParseError& error) {
    const std::vector<std::string> extras = app_.remaining();
    if (!app_.get_subcommands().empty() || extras.empty() || extras[0].starts_with('-')) {
      return app_.exit(error);
    }
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
    Warn(fmt::format("unknown command {}; expected one of {}", Quote(extras[0]),
                     fmt::join(names, ", ")));
    return static_cast<int>(CLI::ExitCodes::ExtrasError);
  }

  StatusOr<Client> Connect() {
    if (!token_file_.empty()) {
      ASSIGN_OR_RETURN(connection_.token, ReadSecretFile(token_file_));
    } else if (const char* const token = std::getenv("NEARWELL_TOKEN")) {
      connection_.token = token;
    }
    return Client::Connect(connection_);
  }

  void AddConnection() {
    app_.add_option("--server", connection_.address,
                    "The server's address, or those of several nodes of a cluster")
        ->envname("NEARWELL_SERVER")
        ->type_name("HOST:PORT[,...]")
        ->capture_default_str();
    const auto add_file = [&](const char* name, const char* variable, std::filesystem::path& path,
                              const char* help) {
      app_.add_option(name, path, help)->envname(variable)->type_name("FILE");
    };
    add_file("--token-file", "NEARWELL_TOKEN_FILE", token_file_,
             "The file that contains the token; overrides NEARWELL_TOKEN");
    app_.add_flag("--tls", connection_.tls, "Use TLS, and trust the system's CA certificates")
        ->envname("NEARWELL_TLS");
    add_file("--tls-ca", "NEARWELL_TLS_CA", connection_.tls_ca,
             "Use TLS, and trust the CA certificates in this PEM file");
    add_file("--client-cert", "NEARWELL_CLIENT_CERT", connection_.certificate,
             "The client certificate for mutual TLS");
    add_file("--client-key", "NEARWELL_CLIENT_KEY", connection_.key,
             "The private key of --client-cert");
    app_.add_flag("--allow-plaintext", connection_.allow_plaintext,
                  "Send the token without TLS to a non-loopback address")
        ->envname("NEARWELL_ALLOW_PLAINTEXT");
    app_.add_option_function<double>(
            "--timeout",
            [this](double seconds) {
              connection_.timeout = std::chrono::ceil<std::chrono::milliseconds>(
                  std::chrono::duration<double>(seconds));
            },
            "The timeout of each call; none by default")
        ->check(CLI::Range(0.001, 1e9).description(""))
        ->envname("NEARWELL_TIMEOUT")
        ->type_name("SECONDS");
  }

  CLI::App app_{"Nearwell: exact similarity search.", "nearwell"};
  Client::Settings connection_;
  std::filesystem::path token_file_;
  std::optional<std::string> format_;
  Arguments arguments_;
  Command command_ = nullptr;
};

}  // namespace
}  // namespace nearwell::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  // Debian's Abseil leaves this on, which slows every lock inside gRPC.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // A closed pipe ends the command quietly, whatever its parent chose.
  std::signal(SIGPIPE, SIG_DFL);
  return nearwell::cli::CommandLine().Run(argc, argv);
}
