#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <string_view>

#include "base/status.h"

namespace nearwell {

// The Snowball stemmer and the stop words of one language. Both take results of NormalizeWord().
// Thread-safe.
class Language {
 public:
  // Returns INVALID_ARGUMENT unless Snowball has an algorithm of that `name`.
  // If `folds_accents` is set, it will be given words without accents.
  static StatusOr<Language> Create(std::string_view name, bool folds_accents);

  std::string_view name() const { return name_; }
  bool IsStopWord(const std::string& word) const { return stop_words_.contains(word); }
  std::string Stem(std::string_view word) const;

 private:
  Language(const char* name, bool folds_accents);

  const char* name_;  // libstemmer owns it.
  absl::flat_hash_set<std::string> stop_words_;
};

}  // namespace nearwell
