// Starts etcd and MinIO for tests. Every failure throws std::runtime_error, with the end of the
// server's log.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/services/child_process.h"

namespace nearwell {

// Returns a TCP port that is free on the IPv4 address `host`, and that it has not returned before.
// The port is below the ephemeral range, so no outgoing connection takes it during a restart.
uint16_t FindFreePort(const std::string& host = "127.0.0.1");

// Returns the reason to skip a test if one of `programs` is not on PATH. Throws instead if
// NEARWELL_REQUIRE_SERVICES is 1.
std::optional<std::string> GetSkipReason(std::initializer_list<std::string> programs = {"etcd",
                                                                                        "minio"});

// The PEM files of a self-signed certificate, which serves as CA, server and client certificate.
struct TestCertificate {
  std::filesystem::path certificate;
  std::filesystem::path key;

  // Creates both files in `directory`, for the IP address `host`.
  static TestCertificate Create(const std::filesystem::path& directory,
                                const std::string& host = "127.0.0.1");
};

struct ServiceOptions {
  // Receives the data and the log. It is created if needed, and never deleted.
  std::filesystem::path directory;
  std::string host = "127.0.0.1";  // The IPv4 address to listen on.
  // Enables TLS. etcd then also requires this certificate of its clients.
  std::optional<TestCertificate> tls{};
  std::vector<std::string> extra_arguments{};
};

// A server that can be restarted with the same data and ports. It is killed on destruction.
class ServiceProcess {
 public:
  // Returns HOST:PORT for etcd, and a URL for MinIO.
  const std::string& endpoint() const { return endpoint_; }
  uint16_t port() const { return port_; }

  // Sends SIGKILL and waits for the exit, unless the server has been killed already.
  void Kill() { process_.reset(); }
  // Kills the server if it runs, starts it, and waits until it serves requests.
  void Restart();
  // Sends a signal, such as SIGSTOP or SIGCONT, unless the server has been killed.
  void Signal(int signal_number) const;

 protected:
  explicit ServiceProcess(const ServiceOptions& options);
  ~ServiceProcess() = default;

  void Start();
  void WaitUntilHealthy() const;

  uint16_t port_;
  std::string endpoint_;
  std::string health_url_;
  ChildProcess::Options command_;

 private:
  std::filesystem::path ca_;
  std::optional<ChildProcess> process_;
};

class EtcdProcess final : public ServiceProcess {
 public:
  // Starts a cluster of one member, and waits until it serves requests.
  explicit EtcdProcess(const ServiceOptions& options);

  // Starts a cluster whose members use subdirectories of `options.directory`.
  static std::vector<std::unique_ptr<EtcdProcess>> StartCluster(const ServiceOptions& options,
                                                                size_t member_count);

 private:
  // Starts the member that has `peer_urls[index]`, without waiting for it.
  EtcdProcess(const ServiceOptions& options, const std::vector<std::string>& peer_urls,
              size_t index);
};

class MinioProcess final : public ServiceProcess {
 public:
  // Starts a server with one empty bucket and random credentials, and waits until it serves
  // requests.
  explicit MinioProcess(const ServiceOptions& options);

  const std::string& bucket() const { return bucket_; }
  const std::string& access_key() const { return access_key_; }
  const std::string& secret_key() const { return secret_key_; }
  // Returns the AWS_* variables that give a client access, as NAME=VALUE.
  std::vector<std::string> GetClientEnvironment() const;

 private:
  std::string bucket_ = "nearwell";
  std::string access_key_;
  std::string secret_key_;
};

}  // namespace nearwell
