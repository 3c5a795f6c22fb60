#include "core/space/text/analyzer.h"

#include <algorithm>

#include "base/spread_sort.h"
#include "core/space/sparse/sort_kernels.h"
#include "core/space/text/folding.h"
#include "core/space/text/tokenizer.h"

namespace nearwell {
namespace {

// Copies `text` to `lowercase` with its ASCII letters in lower case. Returns whether it is all
// ASCII.
bool LowerAsciiLetters(std::string_view text, std::string& lowercase) {
  lowercase.assign(text);
  uint8_t all_bits = 0;
  for (char& c : lowercase) {
    all_bits |= c;
    c = static_cast<char>(c | (static_cast<uint8_t>(c - 'A') < 26 ? 0x20 : 0));
  }
  return all_bits < 0x80;
}

}  // namespace

StatusOr<Analyzer> Analyzer::Create(const Options& options) {
  Analyzer analyzer;
  analyzer.folds_accents_ = kFoldAccentsOption.IsEnabled(options);
  if (const std::string_view name = kLanguageOption.GetText(options); !name.empty()) {
    ASSIGN_OR_RETURN(analyzer.language_, Language::Create(name, analyzer.folds_accents_));
  }
  if (kTokenizerOption.GetText(options) == "ngram") {
    analyzer.ngram_size_ = static_cast<size_t>(kNgramSizeOption.GetValue(options));
  } else if (options.contains(kNgramSizeOption.name)) {
    return InvalidArgument("option ngram_size requires the option tokenizer=ngram");
  }
  analyzer.cache_key_ = HashTerm(kLanguageOption.GetText(options), analyzer.folds_accents_ ? 1 : 0);
  return analyzer;
}

void Analyzer::Analyze(std::string_view text, std::vector<Term>& terms) const {
  thread_local std::string lowercase;
  thread_local std::vector<std::string_view> words;
  const bool is_ascii = LowerAsciiLetters(text, lowercase);
  SplitWords(is_turkish() ? text : lowercase, /*uses_dictionary=*/ngram_size_ == 0, words);
  terms.clear();
  for (const std::string_view word : words) {
    if (ngram_size_ > 0) {
      AppendNgrams(TransformWord(word), terms);
    } else if (!language_ && (is_ascii || IsAscii(word))) {
      terms.push_back(HashTerm(word));
    } else if (const std::optional<Term> term = FindCachedTerm(word)) {
      terms.push_back(*term);
    }
  }
}

void Analyzer::CountTerms(std::string_view text, std::vector<WeightedTerm>& counts) const {
  thread_local std::vector<Term> sorted_terms;
  Analyze(text, sorted_terms);
  sorted_terms.size() <= kMaxRankSortSize ? RankSort(sorted_terms)
                                          : SpreadSort(std::span(sorted_terms));
  counts.resize(sorted_terms.size() + 1);
  counts.front() = {sorted_terms.empty() ? 0 : sorted_terms.front(), 0};
  size_t last = 0;
  double count = 0;
  for (const Term term : sorted_terms) {
    const int is_repeat = term == counts[last].term ? 1 : 0;
    last += 1 - is_repeat;
    count = count * is_repeat + 1;
    counts[last] = {term, count};
  }
  counts.resize(sorted_terms.empty() ? 0 : last + 1);
}

std::string Analyzer::TransformWord(std::string_view word) const {
  std::string result =
      IsAscii(word) && !is_turkish() ? std::string(word) : NormalizeWord(word, is_turkish());
  if (language_) {
    // A stemmer could give a word and its unaccented spelling different stems.
    if (folds_accents_) result = FoldWord(result, /*accents=*/true);
    if (language_->IsStopWord(result)) return {};
    result = language_->Stem(result);
  }
  return IsAscii(result) ? result : FoldWord(result, folds_accents_);
}

// Normalizing and stemming a word take ten times as long as hashing it, and most words recur.
std::optional<Term> Analyzer::FindCachedTerm(std::string_view word) const {
  constexpr Term kDropped = 0;
  struct Entry {
    uint64_t key;
    Term term;
  };
  thread_local std::vector<Entry> cache(size_t{1} << 15);
  const uint64_t key = HashTerm(word, cache_key_);
  Entry& entry = cache[key & (cache.size() - 1)];
  if (entry.key != key) {
    const std::string transformed = TransformWord(word);
    entry = {key, transformed.empty() ? kDropped : HashTerm(transformed)};
  }
  return entry.term == kDropped ? std::nullopt : std::optional(entry.term);
}

// A padded word that is shorter than an n-gram is one term.
void Analyzer::AppendNgrams(std::string_view word, std::vector<Term>& terms) const {
  if (word.empty()) return;
  const std::string padded = fmt::format(" {} ", word);
  const auto skip_code_point = [&](size_t& offset) {
    ++offset;
    while (offset < padded.size() && (padded[offset] & 0xC0) == 0x80) ++offset;
  };
  size_t end = 0;
  for (size_t length = 0; length < ngram_size_ && end < padded.size(); ++length)
    skip_code_point(end);
  for (size_t begin = 0; end <= padded.size(); skip_code_point(begin), skip_code_point(end)) {
    const std::string_view ngram = std::string_view(padded).substr(begin, end - begin);
    if (ngram != " ") terms.push_back(HashTerm(ngram));
  }
}

}  // namespace nearwell
