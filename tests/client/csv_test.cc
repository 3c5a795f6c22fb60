#include <absl/strings/str_replace.h>

#include "tests/support/reading.h"

namespace nearwell::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CsvTest : public FileReaderTest {
 protected:
  // Returns the rows as "id,[vector],{attributes}", separated by "|", or else the error message.
  std::string ReadRows(const std::string& content, const ReadOptions& options = {},
                       const std::string& name = "a.csv") {
    const StatusOr<std::vector<std::string>> items = Read(name, content, options);
    if (!items.ok()) return std::string(GetStatusMessage(items.status()));
    std::vector<std::string> rows;
    for (const std::string& item : *items) {
      rows.push_back(
          absl::StrReplaceAll(item.substr(1, item.size() - 2), {{R"("id":"",)", ""},
                                                                {R"("id":)", ""},
                                                                {R"("vector":[],"text":)", ""},
                                                                {R"("vector":)", ""},
                                                                {R"("attributes":)", ""},
                                                                {"\\\"", "'"},
                                                                {"\"", ""}}));
    }
    return fmt::format("{}", fmt::join(rows, "|"));
  }

  std::string ReadTexts(const std::string& content, ReadOptions options = {}) {
    options.field = ObjectField::kText;
    return ReadRows(content, options);
  }
};

TEST_F(CsvTest, ReadsEveryDialectOfATable) {
  for (const char* content : {
           "id,x,y,kind\na,1.5,-2,p\nb,1234.5,0,q\n",
           "\xEF\xBB\xBFID,X,Y,kind\r\n\r\na,1.5,-2,p\r\n,,,\r\nb,1234.5,0,q",
           "id\tx\ty\tkind\ra\t1.5\t-2\tp\rb\t1234.5\t0\tq\r",
           "id;x;y;kind\na;1,5;\u22122;p\nb;1\u00A0234,5;0;q\n",
           "id;x;y;kind\na;1,5;-2;p\nb;1.234,5;0;q\n",
           "sep=|\nid|x|y|kind\na|1.5|-2|p\nb|1234.5|0|q\n",
           "Points, as of May\n\nid,x,y,kind,\na,1.5,-2,p,\nb,\"1,234.5\",0,q,\n",
           "Points,,,\nid, x, y, kind\n\"a\", \"1.5\", -2 , p\nid,x,y,kind\nb,1.2345e3,+0,q\n",
           "id x  y kind\na 1.5 -2 p \n b\t1234.5 0 q\n",
           "id,vector,kind\na,\"[1.5, -2]\",p\nb,\"1234.5,0\",q\n",
           "id,embedding,kind\na,\"[ 1.5\n -2. ]\",p\nb,1234.5 0,q\n",
           "id;vector;kind\na;1,5 -2;p\nb;\"1234,5;0\";q\n",
           ",v0,v1,kind\na,1.5,-2,p\nb,1234.5,0,q\n",
           "\"x\",\"y\",\"kind\"\n\"a\",1.5,-2,\"p\"\n\"b\",1234.5,0,\"q\"\n",
           R"(id,attributes,vector
a,"{""kind"":""p""}","[1.5,-2]"
b,"{""kind"":""q""}","[1234.5,0]")",
       }) {
    EXPECT_EQ(ReadRows(content), "a,[1.5,-2],{kind:p}|b,[1234.5,0],{kind:q}") << content;
  }
}

TEST_F(CsvTest, ReadsNumbersWithoutHeader) {
  for (const char* content :
       {"0.5,1\n2,3.25\n", "0,5;1\n2;3,25\n", "0,5 1,0\n2,0 3,25\n", "5e-1 1\n2 3.25",
        "Title\n0.5,1\n2,3.25", "# x y\n0.5 1\n2 3.25\n", "x,y\n0.5,1\n2,3.25\n"}) {
    EXPECT_EQ(ReadRows(content, {}, "a.txt"), "[0.5,1]|[2,3.25]") << content;
  }
  EXPECT_EQ(ReadRows("2 2\nthe 0.5 1\n, 2 3\n2 2 2\n", {.id = "1"}, "a.vec"),
            "the,[0.5,1]|,,[2,3]|2,[2,2]");
  EXPECT_EQ(ReadRows("a,1,2\nb,3,4\n"), "a,[1,2]|b,[3,4]");
  EXPECT_THAT(notices_, HasSubstr("with no header; ids from column 1; the vector from column 2"));
  EXPECT_EQ(ReadRows("1,2,rose\n3,4,rose\n"), "[1,2],{field3:rose}|[3,4],{field3:rose}");
}

TEST_F(CsvTest, RejectsAmbiguousTableWithoutFlag) {
  const std::string table_with_counter = "1,0.5,7\n2,0.25,8\n3,1.5,9\n";
  EXPECT_THAT(ReadRows(table_with_counter), HasSubstr("give --id 1, or --column 1:3"));
  EXPECT_EQ(ReadRows(table_with_counter, {.id = "1"}), "1,[0.5,7]|2,[0.25,8]|3,[1.5,9]");
  EXPECT_EQ(ReadRows(table_with_counter, {.object = "1:2,3"}), "[1,0.5,7]|[2,0.25,8]|[3,1.5,9]");
  EXPECT_THAT(ReadRows("0,1\n5,6\n"), HasSubstr("--header or --no-header"));
  EXPECT_EQ(ReadRows("0,1\n5,6\n", {.header = true}), "[5,6]");
  EXPECT_EQ(ReadRows("0,1\n5,6\n", {.header = false}), "[0,1]|[5,6]");
  EXPECT_THAT(ReadRows("x\ty\n1,234\t5\n"),
              HasSubstr(R"(line 2: column 1 ("x") is "1,234"; set the decimal mark)"));
  EXPECT_EQ(ReadRows("x\ty\n1,234\t5\n", {.decimal = DecimalMark::kPoint}), "[1234,5]");
  EXPECT_THAT(ReadRows("x\ty\n1,234\t5,5\n1.234\t0\n"), HasSubstr("give --decimal"));
  EXPECT_EQ(ReadRows("x\ty\n1,234\t5,5\n1.234\t0\n", {.decimal = DecimalMark::kComma}),
            "[1.234,5.5]|[1234,0]");
  EXPECT_EQ(ReadRows("x\ty\n1,234\t5\n1.234\t0\n0,5\t1\n"), "[1.234,5]|[1234,0]|[0.5,1]");
  EXPECT_THAT(ReadTexts("name,city\nAcme,Oslo\n"),
              testing::ContainsRegex(R"(--column.*; line 1 has "name", "city")"));
  EXPECT_EQ(ReadTexts("name,city\nAcme,Oslo\n", {.object = "City"}), "Oslo,{name:Acme}");
  EXPECT_THAT(ReadTexts("name,city\nAcme,Oslo\n", {.object = "town"}),
              HasSubstr(R"(no column "town")"));
}

TEST_F(CsvTest, ExcludesNumericLabelsAndHeadersFromVector) {
  EXPECT_EQ(ReadRows(",x,user_id,y\n0,1,7,2\n0,3,8,4\n"),
            "[1,2],{field1:0,user_id:7}|[3,4],{field1:0,user_id:8}");
  EXPECT_THAT(ReadRows("land,2019,2020\nNO,1.5,2.5\nSE,4,3\n"),
              HasSubstr("--header or --no-header"));
  EXPECT_EQ(ReadRows(",2019,2020\nNO,1.5,2.5\nSE,4,3\n"), "NO,[1.5,2.5]|SE,[4,3]");
  EXPECT_EQ(ReadRows("the 1 2\n\" 3 4\nof 5 6\n"), "the,[1,2]|',[3,4]|of,[5,6]");
}

TEST_F(CsvTest, DetectsTableWithoutExtension) {
  const ReadOptions text = {.field = ObjectField::kText};
  EXPECT_THAT(ReadRows("Name\tTown\nAcme\tOslo\n", text, "a.txt"),
              HasSubstr("--input-format text"));
  EXPECT_EQ(ReadRows("Red, Ltd\nBlue, Inc\n", text, "a.txt"), "Red, Ltd|Blue, Inc");
  EXPECT_THAT(notices_, HasSubstr("reading each line as one text"));
  EXPECT_THAT(ReadRows("1\tapple\n2\tpear\n", text, "a.txt"), HasSubstr("--input-format text"));
}

TEST_F(CsvTest, ReadsNumberedColumnsAsVector) {
  EXPECT_EQ(ReadRows("label,pixel1,pixel2\n9,0,255\n"), "[0,255],{label:9}");
  EXPECT_EQ(ReadRows(",0,1\n0,5,6\n1,7,8\n"), "0,[5,6]|1,[7,8]");
}

TEST_F(CsvTest, KeepsFirstRowAfterHeaderAndBlankLine) {
  EXPECT_EQ(ReadTexts("Product\n\napple\npear\n", {.header = true}), "apple|pear");
}

TEST_F(CsvTest, KeepsRowThatEqualsNumericHeader) {
  EXPECT_EQ(ReadRows("0,1\n0,1\n1,0\n", {.header = true}), "[0,1]|[1,0]");
}

TEST_F(CsvTest, PreservesIdsAndLossyNumbersAsStrings) {
  EXPECT_EQ(ReadRows("id,vector\n9007199254740992,1\n9007199254740993,2\n007,3\n"),
            "9007199254740992,[1]|9007199254740993,[2]|007,[3]");
  EXPECT_THAT(ValueOrThrow(Read(
                  "a.csv", "vector,a,b,c,d,e,f,g\n1,007,9007199254740993,+49,-0.50,TRUE,,1e999\n")),
              ElementsAre(R"({"id":"","vector":[1],"attributes":{"a":"007","b":"9007199254740993",)"
                          R"("c":"+49","d":-0.5,"e":true,"g":"1e999"}})"));
}

TEST_F(CsvTest, PreservesQuotesSeparatorsAndLineEndsInText) {
  EXPECT_EQ(
      ReadTexts("id,text\n1,\"a, \"\"b\"\"\nc\"\n2,5\" nail\n3,\"Hi\" she said\n4,\" x\"\n5,\n"),
      R"(1,a, 'b'\u000ac|2,5' nail|3,'Hi' she said|4, x|5,)");
  EXPECT_EQ(ReadTexts("text\nRed, Ltd\nBlue, Inc\ntext\n"), "Red, Ltd|Blue, Inc|text");
}

TEST_F(CsvTest, DoesNotMistakeRowWithColumnNameForHeader) {
  EXPECT_THAT(ReadTexts("apple\ntext\nid\n"), HasSubstr("line 1 could be a header or a row"));
  EXPECT_EQ(ReadTexts("apple\ntext\nid\n", {.header = false}), "apple|text|id");
  EXPECT_EQ(ReadTexts("1,apple\n2,text\n3,id\n"), "1,apple|2,text|3,id");
  EXPECT_EQ(ReadTexts("Name\napple\n"), "apple");
  EXPECT_THAT(notices_, HasSubstr("line 1 as the header"));
  EXPECT_EQ(ReadTexts("item,price\napple,2\n"), "apple,{price:2}");
}

TEST_F(CsvTest, DoesNotReadBracketedAmountAsList) {
  for (const std::string cell : {"(4)", "(4,5)", "(1,234)", "(1,234.50)", "(1.234,50)"}) {
    EXPECT_THAT(ReadRows("x;y\n1;" + cell),
                HasSubstr(cell + "\"; write a negative number with a minus"));
  }
  EXPECT_EQ(ReadRows("x;y\n1;(4,5)", {.object = "y"}), "[4,5],{x:1}");
  EXPECT_EQ(ReadRows("x;y\n1;(4, 5)"), "[4,5],{x:1}");
  EXPECT_EQ(ReadRows("x;y\n1;(4,5)\n2;(0.5,1.5)"), "[4,5],{x:1}|[0.5,1.5],{x:2}");
}

TEST_F(CsvTest, ReportsLineOfBadRow) {
  const std::string valid_prefix = "id,text\n1,\"a\r\nb\"\n\n2,c\n3,d\n";
  EXPECT_THAT(ReadTexts(valid_prefix + "4,e,f\n"),
              HasSubstr("line 7: the row has 3 cells, but the table has 2"));
  EXPECT_THAT(ReadTexts(valid_prefix + "4\n"), HasSubstr("line 7: the row has 1 cell"));
  EXPECT_THAT(ReadTexts(valid_prefix + "Total,\n,\n"),
              HasSubstr("line 7: the last row appears to be a totals row"));
  EXPECT_THAT(ReadTexts(valid_prefix + ",e\n"), HasSubstr("line 7: the id is empty"));
  EXPECT_THAT(ReadTexts(valid_prefix + "4,\"e\n5,\"f\"\n"),
              HasSubstr("line 7: a quoted cell has no closing quote"));
  EXPECT_THAT(ReadTexts(valid_prefix + "4,\"cut sho"),
              HasSubstr("line 7: a quoted cell has no closing quote"));
  EXPECT_THAT(ReadTexts(valid_prefix + "4,\xF1\n"), HasSubstr("line 7: the input is not UTF-8"));
  EXPECT_THAT(ReadRows("x,y\n1,2\n3,NA\n"), HasSubstr(R"(line 3: column 2 ("y") is "NA")"));
  EXPECT_THAT(ReadRows("1,oops,3\n4,5,6\n"), HasSubstr(R"(line 1: column 2 is "oops")"));
}

}  // namespace
}  // namespace nearwell::cli
