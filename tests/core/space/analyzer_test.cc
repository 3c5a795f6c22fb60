#include "core/space/text/analyzer.h"

#include "core/collection/schema.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

using testing::Contains;
using testing::IsEmpty;

std::vector<Term> Analyze(std::string_view text, const Options& options = {}) {
  std::vector<Term> terms;
  ValueOrThrow(Analyzer::Create(options)).Analyze(text, terms);
  return terms;
}

std::vector<Term> HashTerms(std::initializer_list<std::string_view> texts) {
  std::vector<Term> terms;
  for (const std::string_view text : texts) terms.push_back(HashTerm(text));
  return terms;
}

TEST(AnalyzerTest, FindsWordsWithinTextByDefault) {
  for (const auto& [word, text] :
       std::vector<std::pair<std::string, std::string>>{{"école", "l'école"},
                                                        {"école", "L’E\u0301COLE"},
                                                        {"baker", "baker's"},
                                                        {"final", "report_final_draft"},
                                                        {"next", "end.Next"},
                                                        {"izmir", "İzmir"},
                                                        {"ışık", "IŞIK"},
                                                        {"شركة", "شَرِكَة"},
                                                        {"שלום", "שָׁלוֹם"},
                                                        {"bar", "foo\u200Bbar"},
                                                        {"hyphen", "hy\u00ADphen"},
                                                        {"ราคา", "รัฐบาลกำหนดราคาน้ำมัน"},
                                                        {"北京", "我喜欢北京"},
                                                        {"abc", "ＡＢＣ"},
                                                        {"brand", "Brand™"},
                                                        {"3.14", "pi=3.14."}}) {
    ASSERT_EQ(Analyze(word).size(), 1) << word;
    EXPECT_THAT(Analyze(text), Contains(Analyze(word).front())) << text;
  }
}

TEST(AnalyzerTest, FoldsAccentsBeforeStemming) {
  const Options options = {{"language", "spanish"}, {"fold_accents", "true"}};
  EXPECT_EQ(Analyze("más información, tecnología", options),
            Analyze("informacion tecnologia", options));
}

TEST(AnalyzerTest, KeepsSubscriptsAndSuperscriptsInWords) {
  EXPECT_EQ(Analyze("CO₂ per m²"), HashTerms({"co2", "per", "m2"}));
}

TEST(AnalyzerTest, FoldsCaseButKeepsAccentsByDefault) {
  EXPECT_EQ(Analyze("STRASSE Ёж ﬁn don’t"), Analyze("Straße, ёж: fin (don't)"));
  EXPECT_EQ(Analyze("Café"), HashTerms({"café"}));
  EXPECT_EQ(Analyze("Café cœur", {{"fold_accents", "true"}}), HashTerms({"cafe", "coeur"}));
  EXPECT_THAT(Analyze("… — _ ?! \u0301 🎉"), IsEmpty());
}

TEST(AnalyzerTest, DropsStopWordsAndStems) {
  EXPECT_EQ(Analyze("The wing's FLUTTERING wings", {{"language", "english"}}),
            HashTerms({"wing", "flutter", "wing"}));
  EXPECT_EQ(Analyze("Les chevaux de l'école", {{"language", "french"}}),
            HashTerms({"cheval", "écol"}));
  EXPECT_EQ(Analyze("IŞIKLARI", {{"language", "turkish"}}),
            Analyze("ışık", {{"language", "turkish"}}));
  EXPECT_THAT(Analyzer::Create({{"language", "en"}}), IsInvalid("english"));
}

TEST(AnalyzerTest, PadsEachWordForNgrams) {
  EXPECT_EQ(Analyze("Né, x", {{"tokenizer", "ngram"}}), HashTerms({" né", "né ", " x "}));
  EXPECT_EQ(Analyze("ab", {{"tokenizer", "ngram"}, {"ngram_size", "5"}}), HashTerms({" ab "}));
  EXPECT_THAT(Analyzer::Create({{"ngram_size", "2"}}), IsInvalid("tokenizer=ngram"));
}

TEST(AnalyzerTest, TruncatesLongCombiningMarkSequence) {
  std::string text = "a";
  for (int i = 0; i < 700'000; ++i) text += "\u0301\u0316";
  EXPECT_EQ(Analyze(text), Analyze(text.substr(0, 1 + 2 * 64)));
}

TEST(FoldingTest, EquatesSpellingsUnderEditDistance) {
  const auto compute_distance = [](const Options& options, std::string_view a, std::string_view b) {
    const Schema schema = ValueOrThrow(Schema::Create({"test", "edit", "auto", {options, {}, {}}}));
    return schema.fields.front().space->Distance(a, b);
  };
  for (const auto& [a, b] :
       std::vector<std::pair<std::string, std::string>>{{"مُحَمَّد", "محمد"},
                                                        {"שָׁלוֹם", "שלום"},
                                                        {"ＡＢＣ", "ABC"},
                                                        {"cœur", "coeur"},
                                                        {"a\u00A0b", "a b"},
                                                        {"hy\u00ADphen", "hyphen"}}) {
    EXPECT_EQ(compute_distance({{"fold_case", "true"}, {"fold_accents", "true"}}, a, b), 0) << a;
    EXPECT_GT(compute_distance({}, a, b), 0) << a;
  }
  EXPECT_EQ(compute_distance({{"fold_case", "true"}}, "Işık", "IŞIK"), 0);
  EXPECT_EQ(compute_distance({{"fold_case", "true"}}, "İzmir", "izmir"), 0);
}

}  // namespace
}  // namespace nearwell
