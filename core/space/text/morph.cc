// The holomorphic distance between words: 1 - cosine of their prefixes, q-grams and swaps.
//
// Each of the three families is a vector of unit length, times its weight. docs/stemming.md gives
// the formulas. Their constants are fitted to Snowball's Spanish, Italian and English classes.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/blank_text.h"
#include "base/limits.h"
#include "base/mutex.h"
#include "core/space/sparse/sparse_space.h"
#include "core/space/text/folding.h"
#include "core/space/text/vocabulary.h"

namespace nearwell {
namespace {

constexpr OptionSpec MakeWeightOption(std::string_view name, double default_value) {
  return {.name = name,
          .type = OptionSpec::Type::kNumber,
          .max_value = 1000,
          .default_value = default_value,
          .changes_distances = true};
}

constexpr OptionSpec kPrefixOption = MakeWeightOption("prefix_weight", 1);
constexpr OptionSpec kGramOption = MakeWeightOption("qgram_weight", 0.1);
constexpr OptionSpec kSwapOption = MakeWeightOption("swap_weight", 0.1);
constexpr OptionSpec kQOption = {
    .name = "q", .min_value = 1, .max_value = 8, .default_value = 3, .changes_distances = true};
constexpr OptionSpec kWeightedOption = {.name = "weighted",
                                        .type = OptionSpec::Type::kBoolean,
                                        .default_value = 1,
                                        .changes_distances = true};
constexpr std::array kOptions = {kPrefixOption, kGramOption, kSwapOption, kQOption,
                                 kWeightedOption};

constexpr uint64_t kGramTermKind = 1;
constexpr uint64_t kSwapTermKind = 2;

// Returns the weight of a feature at offset `end` of a word, which decays exponentially. The floor
// keeps products of weights within the range of float32, in which an index stores them.
double GetPositionDecay(size_t end) {
  static constexpr auto kPowers = [] {
    std::array<double, 32> powers = {1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = 0.64 * powers[i - 1];
    return powers;
  }();
  return kPowers[std::min(end, kPowers.size() - 1)];
}

struct MorphParams {
  double prefix_weight;
  double qgram_weight;
  double swap_weight;
  size_t q;
  bool weighted;
};

class MorphModel final : public TermModel {
 public:
  MorphModel(MorphParams params, Vocabulary vocabulary, uint64_t statistics_id)
      : params_(params), vocabulary_(std::move(vocabulary)), statistics_id_(statistics_id) {}

  bool has_expiring_weights() const override { return true; }
  uint64_t statistics_id() const override { return statistics_id_; }
  void WeighQuery(SparseQuery& /*query*/) const override {}

  void Encode(std::string_view text, std::vector<WeightedTerm>& out) const override {
    thread_local std::u32string word;
    kFullFolding.Apply(text, word);
    out.clear();
    const auto add_feature_family = [&](double weight, auto add) {
      if (weight == 0 || word.empty()) return;
      const auto first = std::ssize(out);
      add();
      ScaleToNorm(weight, {out.begin() + first, out.end()});
    };
    add_feature_family(params_.prefix_weight, [&] { AddPrefixes(word, out); });
    add_feature_family(params_.qgram_weight, [&] { AddGrams(word, out); });
    add_feature_family(params_.swap_weight, [&] { AddSwaps(word, out); });
    SortByTerm(out);
    Normalise(out);
  }

 private:
  void AddPrefixes(std::u32string_view word, std::vector<WeightedTerm>& out) const {
    for (size_t length = std::min(kMinStemLength, word.size()); length <= word.size(); ++length) {
      const Term term = HashTerm(word.substr(0, length));
      const double stem_score =
          params_.weighted ? ComputeStemScore(term, length, word.substr(length)) : 1;
      out.push_back({term, GetPositionDecay(length) * stem_score});
    }
  }

  // Scores `prefix` as a stem. A stem is followed by a frequent suffix, both in this word and in
  // the other words that start with it.
  double ComputeStemScore(Term prefix, size_t length, std::u32string_view suffix) const {
    const double suffix_score = vocabulary_.GetSuffixScore(suffix);
    const std::optional<double> mean_suffix_score = vocabulary_.GetMeanSuffixScore(prefix);
    double weight =
        std::pow(suffix_score, 0.82) * std::sqrt(mean_suffix_score.value_or(suffix_score));
    if (!mean_suffix_score) weight *= 0.6;
    if (suffix.empty()) weight *= 0.42;
    if (length == kMinStemLength) weight *= 0.25;
    if (length == kMinStemLength + 1) weight *= 0.7;
    return weight;
  }

  // Adds each distinct q-gram, weighted by its first offset. A word shorter than q is its own
  // q-gram.
  void AddGrams(std::u32string_view word, std::vector<WeightedTerm>& out) const {
    const size_t q = std::min(params_.q, word.size());
    for (size_t start = 0; start + q <= word.size(); ++start) {
      const std::u32string_view gram = word.substr(start, q);
      if (word.find(gram) == start)
        out.push_back({HashTerm(gram, kGramTermKind), GetPositionDecay(start)});
    }
  }

  // Adds the sorted letters of each prefix, so that transposing two adjacent letters changes at
  // most one feature.
  static void AddSwaps(std::u32string_view word, std::vector<WeightedTerm>& out) {
    thread_local std::u32string letters;
    letters.clear();
    for (const char32_t letter : word) {
      letters.insert(std::ranges::upper_bound(letters, letter), letter);
      if (letters.size() < std::min(kMinStemLength, word.size())) continue;
      out.push_back({HashTerm(letters, kSwapTermKind), GetPositionDecay(letters.size())});
    }
  }

  MorphParams params_;
  Vocabulary vocabulary_;
  uint64_t statistics_id_;
};

std::shared_ptr<const SparseQuantizer> CreateQuantizer(MorphParams params,
                                                       Vocabulary vocabulary = {},
                                                       uint64_t statistics_id = 0) {
  return std::make_shared<const SparseQuantizer>(
      std::make_shared<const MorphModel>(params, std::move(vocabulary), statistics_id));
}

// One word can change every weight, so a write updates only the totals, which identify the words.
// The vocabulary is computed when it is first needed.
class MorphSpace final : public SparseSpace {
 public:
  // What all versions of the space share.
  struct Definition {
    MorphParams params;
    std::shared_ptr<const SparseQuantizer> empty_quantizer = CreateQuantizer(params);
    Mutex preparation_mutex{};  // Bounds the memory of concurrent preparations.
  };

  MorphSpace(std::shared_ptr<Definition> definition, DocumentTotals totals)
      : SparseSpace(definition->empty_quantizer),
        definition_(std::move(definition)),
        totals_(totals),
        current_quantizer_(definition_->empty_quantizer) {}

  StatusOr<uint32_t> Check(std::string_view object) const override {
    const size_t length = CountCodePoints(object);
    if (length <= limits::kMorphCodePoints) return 0;
    return InvalidArgument("the word has {} code points; the limit is {}", length,
                           limits::kMorphCodePoints);
  }

  bool IsBlank(std::string_view object) const override { return IsBlankText(object); }

  size_t build_weight() const override { return 8; }
  bool has_statistics() const override { return definition_->params.weighted; }
  size_t statistics_bytes() const override {
    constexpr size_t kVocabularyBytesPerWord = 32;
    return kVocabularyBytesPerWord * totals_.document_count;
  }

  bool is_prepared() const override {
    return GetCurrentQuantizer()->statistics_id() == totals_.checksum;
  }

  Status Prepare(ObjectSource objects) const override {
    const MutexLock lock(definition_->preparation_mutex);
    if (is_prepared()) return OkStatus();
    std::vector<std::u32string> words;
    RETURN_IF_ERROR(
        objects([&](std::string_view text) { kFullFolding.Apply(text, words.emplace_back()); }));
    current_quantizer_ = CreateQuantizer(definition_->params, Vocabulary::Create(std::move(words)),
                                         totals_.checksum);
    return OkStatus();
  }

 private:
  std::shared_ptr<const SparseQuantizer> GetCurrentQuantizer() const override {
    return current_quantizer_;
  }
  bool counts_terms() const override { return false; }

  std::shared_ptr<const Space> WithChanges(const TermChanges& changes) const override {
    auto space = std::make_shared<MorphSpace>(definition_, totals_ + changes.totals());
    if (changes.totals().checksum == 0) space->current_quantizer_ = GetCurrentQuantizer();
    return space;
  }

  std::shared_ptr<Definition> definition_;
  DocumentTotals totals_;
  mutable std::atomic<std::shared_ptr<const SparseQuantizer>> current_quantizer_;
};

StatusOr<std::shared_ptr<const Space>> CreateMorphSpace(const SpaceSettings& settings) {
  const Options& options = settings.options;
  constexpr double kMinWeight = 0.001;
  for (const OptionSpec& option : {kPrefixOption, kGramOption, kSwapOption}) {
    if (const double weight = option.GetValue(options); weight > 0 && weight < kMinWeight) {
      return InvalidArgument("option {} is {}; expected 0, or at least {}", option.name, weight,
                             kMinWeight);
    }
  }
  const MorphParams params = {
      kPrefixOption.GetValue(options), kGramOption.GetValue(options), kSwapOption.GetValue(options),
      static_cast<size_t>(kQOption.GetValue(options)), kWeightedOption.IsEnabled(options)};
  if (params.prefix_weight + params.qgram_weight + params.swap_weight == 0) {
    return InvalidArgument("prefix_weight, qgram_weight and swap_weight are all 0");
  }
  return std::make_shared<MorphSpace>(std::make_shared<MorphSpace::Definition>(params),
                                      DocumentTotals());
}

}  // namespace

extern const MetricType kMorphMetric = {.name = "morph",
                                        .kind = ObjectKind::kText,
                                        .options = kOptions,
                                        .missing_distance = 1,
                                        .similarity_offset = 1,
                                        .make = CreateMorphSpace};

}  // namespace nearwell
