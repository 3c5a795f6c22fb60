#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "core/space/sparse/sparse_vector.h"

namespace nearwell {

// A proper prefix shorter than this is never treated as a stem.
inline constexpr size_t kMinStemLength = 3;

inline Term HashTerm(std::u32string_view letters, uint64_t kind = 0) {
  return HashTerm(AsBytes(letters), kind);
}

// Language-independent prefix and suffix statistics of a word list.
class Vocabulary {
 public:
  // `words` must be folded, and may contain duplicates.
  static Vocabulary Create(std::vector<std::u32string> words);

  // Returns the commonness of `suffix`, in (0, 1]. It is proportional to the number of words in
  // which `suffix` follows a prefix that other words continue differently. The empty suffix scores
  // 1.
  double GetSuffixScore(std::u32string_view suffix) const;
  // Returns the mean score of the suffixes that follow `prefix`, or nullopt if fewer than two words
  // start with it.
  std::optional<double> GetMeanSuffixScore(Term prefix) const;

 private:
  uint32_t word_count_ = 0;
  absl::flat_hash_map<Term, float> suffix_counts_;  // A missing suffix has a count of 1.
  absl::flat_hash_map<Term, float> mean_suffix_scores_;
};

}  // namespace nearwell
