// The items of the history workload. Their content is a function of the tags of the writes that
// produced them, so a read identifies those writes and the model stores only tags.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

namespace nearwell::history {

// Identifies one request. Tags are positive, and unique within a run.
using Tag = uint32_t;

inline constexpr int kKeyCount = 64;
inline constexpr int kColorCount = 4;
inline constexpr int kDimension = 8;
inline constexpr int kTermCount = 12;

// The content of one item. The default value means that the item does not exist.
struct Version {
  Tag object_tag = 0;     // The upsert that stored the item.
  Tag attribute_tag = 0;  // That upsert, or the latest update since.

  bool exists() const { return object_tag != 0; }
  auto operator<=>(const Version&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Version& version) {
    return Hash::combine(std::move(hash), version.object_tag, version.attribute_tag);
  }
};

// The version of each key.
using State = std::array<Version, kKeyCount>;

using ColorSet = std::bitset<kColorCount>;

// Returns the `color` attribute that the write `attribute_tag` sets.
inline int GetColor(Tag attribute_tag) { return static_cast<int>(attribute_tag % kColorCount); }

// Selects the existing items with a key in [begin_key, end_key) and a color in `colors`.
struct Filter {
  int begin_key = 0;
  int end_key = kKeyCount;
  ColorSet colors = ColorSet().set();

  bool Matches(int key, Version version) const {
    return version.exists() && key >= begin_key && key < end_key &&
           colors[GetColor(version.attribute_tag)];
  }
};

// The objects of one item or query.
struct Content {
  // Small integers, so that distances have no rounding error and ties are common.
  std::array<float, kDimension> vector{};
  // Indexes into a vocabulary of kTermCount terms. A term may be repeated.
  std::vector<int> terms;
};

// Returns the content that the upsert `tag` stores under `key`.
Content GenerateContent(Tag tag, int key);

// Returns the query of the search `tag`.
inline Content GenerateQuery(Tag tag) { return GenerateContent(tag, kKeyCount); }

// Returns the item id of `key`. Ids sort in the order of their keys.
std::string FormatId(int key);

}  // namespace nearwell::history
