#pragma once

#include <cstdint>
#include <string>

#include "storage/etcd/etcd_client.h"
#include "storage/object/s3_client.h"

namespace nearwell::distributed {

struct Settings {
  std::string etcd_endpoints{};  // Comma-separated. These replace those of `etcd`.
  etcd::Client::Settings etcd{};
  S3Client::Settings object_store{.retry_timeout = std::chrono::seconds(10),
                                  .part_bytes = size_t{8} << 20};
  std::string advertise{};  // Empty selects the address that the server has bound.
  uint32_t lease_seconds = 5;
  uint32_t gc_seconds = 300;

  bool is_enabled() const { return !etcd_endpoints.empty(); }
};

}  // namespace nearwell::distributed
