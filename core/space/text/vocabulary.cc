#include "core/space/text/vocabulary.h"

#include <algorithm>
#include <span>

namespace nearwell {
namespace {

using Words = std::span<const std::u32string>;

// Calls visit(matching_words, prefix_length) for each prefix that at least two words share. `words`
// must be sorted and distinct, and share their first `length` letters.
template <typename Visit>
void ForEachSharedPrefix(Words words, size_t length, Visit visit) {
  if (words.size() < 2) return;
  visit(words, length);
  if (words.front().size() == length) words = words.subspan(1);
  while (!words.empty()) {
    const auto end = std::ranges::partition_point(
        words, [&](const std::u32string& word) { return word[length] == words.front()[length]; });
    ForEachSharedPrefix({words.begin(), end}, length + 1, visit);
    words = {end, words.end()};
  }
}

}  // namespace

Vocabulary Vocabulary::Create(std::vector<std::u32string> words) {
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  Vocabulary vocabulary;
  vocabulary.word_count_ = static_cast<uint32_t>(words.size());

  ForEachSharedPrefix(words, 0, [&](Words matching_words, size_t length) {
    const bool is_branch_point = matching_words.front().size() == length ||
                                 matching_words.front()[length] != matching_words.back()[length];
    if (!is_branch_point || length < kMinStemLength) return;
    for (const std::u32string_view word : matching_words)
      ++vocabulary.suffix_counts_[HashTerm(word.substr(length))];
  });
  absl::erase_if(vocabulary.suffix_counts_, [](const auto& suffix) { return suffix.second == 1; });

  ForEachSharedPrefix(words, 0, [&](Words matching_words, size_t length) {
    double sum = 0;
    for (const std::u32string_view word : matching_words)
      sum += vocabulary.GetSuffixScore(word.substr(length));
    vocabulary.mean_suffix_scores_[HashTerm(
        std::u32string_view(matching_words.front()).substr(0, length))] =
        static_cast<float>(sum / static_cast<double>(matching_words.size()));
  });
  return vocabulary;
}

double Vocabulary::GetSuffixScore(std::u32string_view suffix) const {
  if (suffix.empty()) return 1;
  const auto count = suffix_counts_.find(HashTerm(suffix));
  // The score saturates for a suffix that occurs in 1% of the words.
  return std::min(100.0 * (count == suffix_counts_.end() ? 1 : count->second) / (word_count_ + 1),
                  1.0);
}

std::optional<double> Vocabulary::GetMeanSuffixScore(Term prefix) const {
  const auto mean = mean_suffix_scores_.find(prefix);
  if (mean == mean_suffix_scores_.end()) return std::nullopt;
  return mean->second;
}

}  // namespace nearwell
