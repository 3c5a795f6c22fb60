#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

namespace nearwell {

// Returns 64 bits, not all zero, from the system's entropy source. Nodes name shared things by
// these, so that they need neither a clock nor coordination.
inline uint64_t GenerateRandomId() {
  uint64_t id = 0;
  while (id == 0) {
    if (getentropy(&id, sizeof(id)) != 0)
      throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return id;
}

}  // namespace nearwell
