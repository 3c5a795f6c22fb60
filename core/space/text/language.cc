#include "core/space/text/language.h"

#include <libstemmer.h>

#include <map>
#include <memory>
#include <new>
#include <vector>

#include "core/space/text/folding.h"
#include "core/space/text/stop_words.h"
#include "core/space/text/tokenizer.h"

namespace nearwell {
namespace {

struct StemmerDeleter {
  void operator()(sb_stemmer* stemmer) const { sb_stemmer_delete(stemmer); }
};

}  // namespace

StatusOr<Language> Language::Create(std::string_view name, bool folds_accents) {
  std::vector<std::string_view> names;
  for (const char* const* algorithm = sb_stemmer_list(); *algorithm != nullptr; ++algorithm) {
    if (*algorithm == name) return Language(*algorithm, folds_accents);
    names.emplace_back(*algorithm);
  }
  return InvalidArgument("option language is {}; expected one of {}", Quote(name),
                         fmt::join(names, ", "));
}

Language::Language(const char* name, bool folds_accents) : name_(name) {
  std::vector<std::string_view> words;
  SplitWords(GetStopWords(name), /*uses_dictionary=*/false, words);
  for (const std::string_view word : words) {
    const std::string normalized = NormalizeWord(word, /*is_turkish=*/false);
    stop_words_.insert(folds_accents ? FoldWord(normalized, /*accents=*/true) : normalized);
  }
}

std::string Language::Stem(std::string_view word) const {
  // Some algorithms take quadratic time, and no real word is longer than this.
  constexpr size_t kMaxWordBytes = 256;
  if (word.size() > kMaxWordBytes) return std::string(word);
  // A stemmer holds its result, so each thread needs its own.
  thread_local std::map<const char*, std::unique_ptr<sb_stemmer, StemmerDeleter>> stemmers;
  auto& stemmer = stemmers[name_];
  if (!stemmer) stemmer.reset(sb_stemmer_new(name_, "UTF_8"));
  const sb_symbol* const stem =
      stemmer ? sb_stemmer_stem(stemmer.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                                static_cast<int>(word.size()))
              : nullptr;
  if (stem == nullptr) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(stem),
          static_cast<size_t>(sb_stemmer_length(stemmer.get()))};
}

}  // namespace nearwell
