#include "tests/services/service_processes.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>

#include <chrono>
#include <random>
#include <set>
#include <stdexcept>
#include <thread>

#include "base/mutex.h"
#include "base/secrets.h"
#include "base/unique_fd.h"

namespace nearwell {
namespace {

std::string GenerateCredential() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::string AllocateUrl(const std::string& host) {
  return fmt::format("http://{}:{}", host, FindFreePort(host));
}

bool RespondsWithSuccess(const std::string& url, const std::filesystem::path& ca) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  const curl_write_callback discard_body = [](char*, size_t, size_t size, void*) { return size; };
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, 2L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, discard_body);
  if (!ca.empty()) curl_easy_setopt(curl.get(), CURLOPT_CAINFO, ca.c_str());
  return curl_easy_perform(curl.get()) == CURLE_OK;
}

[[noreturn]] void ThrowWithLog(const ChildProcess::Options& command, std::string_view failure) {
  constexpr size_t kMaxLogBytes = 2000;
  const std::string log = ReadSecretFile(command.log_file).value_or("");
  throw std::runtime_error(
      fmt::format("{} {}; its log ends with:\n{}", command.argv[0], failure,
                  log.substr(log.size() - std::min(log.size(), kMaxLogBytes))));
}

}  // namespace

uint16_t FindFreePort(const std::string& host) {
  static Mutex mutex;
  static std::set<uint16_t> returned_ports;
  const MutexLock lock(mutex);
  std::random_device random;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const uint16_t port = std::uniform_int_distribution<uint16_t>(10'000, 32'767)(random);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    const UniqueFd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (inet_pton(AF_INET, host.c_str(), &address.sin_addr) == 1 &&
        bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        returned_ports.insert(port).second) {
      return port;
    }
  }
  throw std::runtime_error(fmt::format("cannot bind any TCP port on host {}", host));
}

std::optional<std::string> GetSkipReason(std::initializer_list<std::string> programs) {
  for (const std::string& program : programs) {
    if (!FindProgram(program).empty()) continue;
    std::string message = fmt::format("{} is not on PATH", program);
    const char* const required = std::getenv("NEARWELL_REQUIRE_SERVICES");
    if (required == nullptr || std::string_view(required) != "1") return message;
    throw std::runtime_error(message + ", and NEARWELL_REQUIRE_SERVICES is 1");
  }
  return std::nullopt;
}

TestCertificate TestCertificate::Create(const std::filesystem::path& directory,
                                        const std::string& host) {
  create_directories(directory);
  TestCertificate files{directory / "certificate.pem", directory / "key.pem"};
  const ChildProcess::Options command{
      .argv = {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
               "-noenc", "-subj", "/CN=nearwell-test", "-addext", "subjectAltName=IP:" + host,
               "-out", files.certificate, "-keyout", files.key},
      .log_file = directory / "openssl.log"};
  if (ChildProcess(command).Wait() != 0) ThrowWithLog(command, "failed");
  return files;
}

ServiceProcess::ServiceProcess(const ServiceOptions& options)
    : port_(FindFreePort(options.host)),
      command_{.argv = {}, .log_file = options.directory / "server.log"},
      ca_(options.tls ? options.tls->certificate : std::filesystem::path()) {
  create_directories(options.directory);
}

void ServiceProcess::Restart() {
  Start();
  WaitUntilHealthy();
}

void ServiceProcess::Signal(int signal_number) const {
  if (process_) process_->Signal(signal_number);
}

void ServiceProcess::Start() { process_.emplace(command_); }

void ServiceProcess::WaitUntilHealthy() const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!RespondsWithSuccess(health_url_, ca_)) {
    if (!process_->IsRunning()) ThrowWithLog(command_, "exited during startup");
    if (std::chrono::steady_clock::now() > deadline) {
      ThrowWithLog(command_, "did not become healthy in 60 s");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

EtcdProcess::EtcdProcess(const ServiceOptions& options)
    : EtcdProcess(options, {AllocateUrl(options.host)}, 0) {
  WaitUntilHealthy();
}

EtcdProcess::EtcdProcess(const ServiceOptions& options, const std::vector<std::string>& peer_urls,
                         size_t index)
    : ServiceProcess(options) {
  endpoint_ = fmt::format("{}:{}", options.host, port_);
  const std::string client_url = (options.tls ? "https://" : "http://") + endpoint_;
  // The metrics port reports health without a client certificate.
  const std::string metrics_url = AllocateUrl(options.host);
  health_url_ = metrics_url + "/health";
  std::vector<std::string> members;
  for (size_t i = 0; i < peer_urls.size(); ++i) {
    members.push_back(fmt::format("member{}={}", i, peer_urls[i]));
  }
  command_.argv = {"etcd",
                   fmt::format("--name=member{}", index),
                   "--data-dir=" + (options.directory / "data").string(),
                   "--listen-client-urls=" + client_url,
                   "--advertise-client-urls=" + client_url,
                   "--listen-peer-urls=" + peer_urls[index],
                   "--initial-advertise-peer-urls=" + peer_urls[index],
                   "--listen-metrics-urls=" + metrics_url,
                   fmt::format("--initial-cluster={}", fmt::join(members, ",")),
                   "--heartbeat-interval=50",
                   "--election-timeout=500"};
  if (options.tls) {
    command_.argv.insert(command_.argv.end(),
                         {"--cert-file", options.tls->certificate, "--key-file", options.tls->key,
                          "--trusted-ca-file", options.tls->certificate, "--client-cert-auth"});
  }
  command_.argv.append_range(options.extra_arguments);
  command_.environment = {"no_proxy=*", "NO_PROXY=*"};
  Start();
}

std::vector<std::unique_ptr<EtcdProcess>> EtcdProcess::StartCluster(const ServiceOptions& options,
                                                                    size_t member_count) {
  std::vector<std::string> peer_urls;
  for (size_t i = 0; i < member_count; ++i) peer_urls.push_back(AllocateUrl(options.host));
  std::vector<std::unique_ptr<EtcdProcess>> members;
  for (size_t i = 0; i < member_count; ++i) {
    ServiceOptions member_options = options;
    member_options.directory /= fmt::format("member{}", i);
    members.emplace_back(new EtcdProcess(member_options, peer_urls, i));
  }
  for (const auto& member : members) member->WaitUntilHealthy();
  return members;
}

MinioProcess::MinioProcess(const ServiceOptions& options)
    : ServiceProcess(options),
      access_key_(GenerateCredential()),
      secret_key_(GenerateCredential()) {
  const std::string address = fmt::format("{}:{}", options.host, port_);
  endpoint_ = (options.tls ? "https://" : "http://") + address;
  health_url_ = endpoint_ + "/minio/health/cluster";
  // MinIO serves each subdirectory of its data directory as a bucket.
  const std::filesystem::path data_directory = options.directory / "data";
  create_directories(data_directory / bucket_);
  const std::filesystem::path certificate_directory = options.directory / "certificates";
  create_directories(certificate_directory);
  if (options.tls) {
    copy_file(options.tls->certificate, certificate_directory / "public.crt");
    copy_file(options.tls->key, certificate_directory / "private.key");
  }
  command_.argv = {"minio", "server", "--address", address, "--certs-dir", certificate_directory};
  command_.argv.append_range(options.extra_arguments);
  command_.argv.push_back(data_directory);
  // MINIO_CI_CD permits a data directory on the root file system, and reduces preallocated memory.
  command_.environment = {"MINIO_ROOT_USER=" + access_key_,
                          "MINIO_ROOT_PASSWORD=" + secret_key_,
                          "MINIO_UPDATE=off",
                          "MINIO_BROWSER=off",
                          "MINIO_CI_CD=on",
                          "HOME=" + options.directory.string()};
  Restart();
}

std::vector<std::string> MinioProcess::GetClientEnvironment() const {
  return {"AWS_ACCESS_KEY_ID=" + access_key_, "AWS_SECRET_ACCESS_KEY=" + secret_key_,
          "AWS_SESSION_TOKEN=", "AWS_REGION=us-east-1", "AWS_ENDPOINT_URL_S3=" + endpoint_};
}

}  // namespace nearwell
