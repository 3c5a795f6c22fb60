#include "tests/support/cases.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::Pair;

using DocumentCasesTest = CasesTest;

TEST_P(DocumentCasesTest, HandlesDocumentsWithoutWords) {
  CheckTailAndSealed(
      "tfidf", {{"empty", ""}, {"marks", "?!"}, {"words", "some words"}},
      [](CheckedCollection& collection) {
        EXPECT_THAT(collection.Search("...", {}),
                    ElementsAre(Pair(0, "empty"), Pair(0, "marks"), Pair(1, "words")));
        EXPECT_THAT(collection.Search("Some words.", {}),
                    ElementsAre(Pair(0, "words"), Pair(1, "empty"), Pair(1, "marks")));
      });
}

TEST_P(DocumentCasesTest, HandlesSingleDocument) {
  CheckTailAndSealed("tfidf", {{"only", "to be or not to be"}}, [](CheckedCollection& collection) {
    EXPECT_THAT(collection.Search("to be or not to be", {.radius = 0}),
                ElementsAre(Pair(0, "only")));
    EXPECT_THAT(collection.Search("question", {.k = 5}), ElementsAre(Pair(1, "only")));
  });
}

INSTANTIATE_CASES(DocumentCasesTest, "tfidf");

}  // namespace
}  // namespace nearwell
