// Adds a delay to each request to an S3 server, for benchmarks. It prints the loopback address that
// it listens on, and runs until it is killed.
// Usage: nearwell-s3-proxy UPSTREAM_HOST:PORT DELAY_MS
#include <absl/strings/numbers.h>
#include <unistd.h>

#include <cstdio>

#include "tests/stress/history/s3_proxy.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using nearwell::history::S3Proxy;
  uint32_t delay_ms = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[2], &delay_ms)) {
    fmt::print(stderr, "Usage: nearwell-s3-proxy UPSTREAM_HOST:PORT DELAY_MS\n");
    return 2;
  }
  const auto proxy = S3Proxy::Start("127.0.0.1", argv[1], nearwell::history::Random(1));
  if (!proxy.ok()) {
    fmt::print(stderr, "{}\n", nearwell::GetStatusMessage(proxy.status()));
    return 1;
  }
  (*proxy)->UpdateFaults(
      [&](S3Proxy::Faults& faults) { faults.delay = std::chrono::milliseconds(delay_ms); });
  fmt::print("{}\n", (*proxy)->address());
  std::fflush(stdout);
  while (true) pause();
}
