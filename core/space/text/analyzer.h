#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/options.h"
#include "core/space/sparse/sparse_vector.h"
#include "core/space/text/language.h"

namespace nearwell {

inline constexpr std::array<std::string_view, 2> kTokenizerNames = {"word", "ngram"};
inline constexpr OptionSpec kTokenizerOption = {.name = "tokenizer",
                                                .type = OptionSpec::Type::kChoice,
                                                .choices = kTokenizerNames,
                                                .changes_distances = true};
inline constexpr OptionSpec kNgramSizeOption = {.name = "ngram_size",
                                                .min_value = 1,
                                                .max_value = 8,
                                                .default_value = 3,
                                                .changes_distances = true};
inline constexpr OptionSpec kLanguageOption = {.name = "language",
                                               .type = OptionSpec::Type::kText,
                                               .max_value = 64,
                                               .changes_distances = true};
inline constexpr OptionSpec kFoldAccentsOption = {.name = "fold_accents",
                                                  .type = OptionSpec::Type::kBoolean,
                                                  .default_value = 0,
                                                  .changes_distances = true};

// Converts a document to terms. It splits the text into words and normalizes and folds each, drops
// stop words, stems the rest, and optionally cuts them into n-grams. Thread-safe.
class Analyzer {
 public:
  // `options` must have passed CheckOptions().
  static StatusOr<Analyzer> Create(const Options& options);

  // Replaces `terms` with those of UTF-8 `text`, in order.
  void Analyze(std::string_view text, std::vector<Term>& terms) const;
  // Replaces `counts` with each distinct term of `text` and its count, sorted by term.
  void CountTerms(std::string_view text, std::vector<WeightedTerm>& counts) const;

 private:
  // Returns the final form of `word`, which is empty if the word is dropped.
  std::string TransformWord(std::string_view word) const;
  // Returns the hash of TransformWord(), or nullopt if that is empty.
  std::optional<Term> FindCachedTerm(std::string_view word) const;
  void AppendNgrams(std::string_view word, std::vector<Term>& terms) const;
  bool is_turkish() const { return language_ && language_->name() == "turkish"; }

  std::optional<Language> language_;
  bool folds_accents_ = false;
  size_t ngram_size_ = 0;   // 0 if whole words are the terms.
  uint64_t cache_key_ = 0;  // Distinguishes analyzers that transform words differently.
};

}  // namespace nearwell
