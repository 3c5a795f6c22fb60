#include "tests/stress/history/items.h"

#include <fmt/format.h>

#include <random>

namespace nearwell::history {

Content GenerateContent(Tag tag, int key) {
  // The multiplication decorrelates the sequences of consecutive seeds.
  const uint64_t seed = (uint64_t{tag} * (kKeyCount + 1) + key) * 0x9e3779b97f4a7c15;
  std::minstd_rand random(seed >> 33);
  Content content;
  for (float& coordinate : content.vector) coordinate = static_cast<float>(random() % 8);
  content.terms.resize(1 + random() % 6);
  for (int& term : content.terms) term = static_cast<int>(random() % kTermCount);
  return content;
}

std::string FormatId(int key) { return fmt::format("k{:02}", key); }

}  // namespace nearwell::history
