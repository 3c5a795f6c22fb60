// The names of a cluster's keys in etcd. docs/distributed.md describes their values.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "storage/record.h"

namespace nearwell::distributed {

// Numbers have a fixed width, so that keys and values compare as the numbers do.
inline constexpr size_t kNumberWidth = 16;

inline std::string FormatNumber(uint64_t number) { return fmt::format("{:016x}", number); }

// Parses the number at the start of `text`, or returns 0.
inline uint64_t ParseNumber(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + std::min(text.size(), kNumberWidth), number, 16);
  return number;
}

struct Keys {
  // A key of one collection: a directory, the collection's id, a slash and a suffix.
  struct CollectionKey {
    CollectionId id;
    std::string_view suffix;
  };

  explicit Keys(std::string_view store_location)
      : root(fmt::format("/nearwell/{}:", store_location)) {}

  static std::string Make(const std::string& directory, CollectionId id,
                          std::string_view suffix = {}) {
    return fmt::format("{}{}/{}", directory, FormatNumber(id), suffix);
  }
  static std::optional<CollectionKey> Parse(const std::string& directory, std::string_view key) {
    if (!key.starts_with(directory) || key.size() <= directory.size() + kNumberWidth)
      return std::nullopt;
    key.remove_prefix(directory.size());
    return CollectionKey{ParseNumber(key), key.substr(kNumberWidth + 1)};
  }

  std::string MakeLogKey(CollectionId id, uint64_t position) const {
    return Make(log, id, FormatNumber(position));
  }
  std::string MakeManifestKey(CollectionId id, uint32_t shard) const {
    return Make(manifests, id, FormatNumber(shard));
  }

  const std::string root;
  const std::string cluster = root + "cluster";
  const std::string collector = root + "collector";
  const std::string operations = root + "operations/";
  const std::string pins = root + "pins/";
  const std::string log = root + "log/";
  // Every node watches the keys from here on.
  const std::string state = root + "state/";
  const std::string epoch = state + "epoch";
  const std::string nodes = state + "nodes/";
  const std::string heads = state + "heads/";
  const std::string leaders = state + "leaders/";
  const std::string manifests = state + "manifests/";
  const std::string warm = state + "warm/";
};

}  // namespace nearwell::distributed
