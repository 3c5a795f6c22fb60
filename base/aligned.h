#pragma once

#include <new>
#include <vector>

#include "base/bytes.h"

namespace nearwell {

// Allocates on cache-line boundaries, so that no full-width SIMD load spans two cache lines.
template <typename T>
struct AlignedAllocator {
  using value_type = T;

  AlignedAllocator() = default;
  template <typename U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLineBytes}));
  }
  void deallocate(T* values, size_t /*count*/) {
    ::operator delete(values, std::align_val_t{kCacheLineBytes});
  }
  bool operator==(const AlignedAllocator&) const = default;
};

template <typename T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

}  // namespace nearwell
