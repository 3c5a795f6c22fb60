// Seeded random choices. They avoid the standard distributions, whose results depend on the
// standard library.
#pragma once

#include <chrono>
#include <cstdint>
#include <random>

namespace nearwell::history {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // Returns an integer in [min_value, max_value].
  int PickInteger(int min_value, int max_value) {
    return min_value + static_cast<int>(engine_() % (max_value - min_value + 1));
  }
  int PickIndex(size_t size) { return static_cast<int>(engine_() % size); }
  std::chrono::milliseconds PickMilliseconds(int min_value, int max_value) {
    return std::chrono::milliseconds(PickInteger(min_value, max_value));
  }
  // Returns true with a probability of `percent` / 100.
  bool PickBoolean(int percent) { return PickIndex(100) < percent; }
  // Returns an independent generator, for another thread.
  Random Split() { return Random(engine_()); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace nearwell::history
