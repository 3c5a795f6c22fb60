#include "client/cli/covariance.h"
#include "tests/support/reading.h"

namespace nearwell::cli {
namespace {

using testing::ElementsAre;

class ReadersTest : public FileReaderTest {
 protected:
  static std::string MakeNpy(std::string_view type, std::string_view shape, std::string_view data,
                             std::string_view fortran = "False") {
    const std::string header = fmt::format(
        "{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  \n", type, fortran, shape);
    return fmt::format("\x93NUMPY{}{}{}",
                       AsBytes(std::array<uint16_t, 2>{1, static_cast<uint16_t>(header.size())}),
                       header, data);
  }
};

TEST_F(ReadersTest, ReadsNpyOfAnyTypeAndOrder) {
  const auto expected = ElementsAre(R"({"id":"","vector":[1,-2]})", R"({"id":"","vector":[0,4]})");
  for (const std::string& file :
       {MakeNpy("<f4", "(2, 2)", AsBytes(std::array<float, 4>{1, -2, 0, 4})),
        MakeNpy("<f8", "(2, 2)", AsBytes(std::array<double, 4>{1, 0, -2, 4}), "True"),
        MakeNpy("<f2", "(2, 2)", AsBytes(std::array<uint16_t, 4>{0x3C00, 0xC000, 0, 0x4400})),
        MakeNpy(">i2", "(2, 2)", AsBytes(std::array<uint8_t, 8>{0, 1, 0xFF, 0xFE, 0, 0, 0, 4})),
        MakeNpy("|i1", "(2, 2)", AsBytes(std::array<int8_t, 4>{1, -2, 0, 4}))}) {
    EXPECT_THAT(ValueOrThrow(Read("a.NPY", file)), expected);
  }
  EXPECT_THAT(ValueOrThrow(Read("a.npy", MakeNpy("|u1", "(2,)", "\x01\xff"))),
              ElementsAre(R"({"id":"","vector":[1,255]})"));
}

TEST_F(ReadersTest, RejectsInvalidNpy) {
  EXPECT_THAT(Read("a.npy", MakeNpy("|u1", "(2, 2)", "abc")),
              IsInvalid("declares 2 rows of 2 bytes, but 3 bytes follow"));
  EXPECT_THAT(Read("a.npy", MakeNpy("|u1", "(1, 2, 2)", "abcd")), IsInvalid("reshape"));
  EXPECT_THAT(Read("a.npy", MakeNpy("|O", "(1,)", "a")), IsInvalid("astype"));
  EXPECT_THAT(Read("a.npy", MakeNpy("|u1", "(2, 2)", "abcd", "Tsue")), IsInvalid("corrupt"));
  EXPECT_THAT(Read("a.npy", "1,2,3"), IsInvalid("does not start with the .npy signature"));
}

TEST_F(ReadersTest, PreservesIdsAndLargeIntegersInJsonLines) {
  EXPECT_THAT(
      ValueOrThrow(Read("a.jsonl", R"({"id":9007199254740992,"vector":[1],"n":9007199254740992}
                                      {"id":9007199254740993,"vector":[1],"n":9007199254740993}
                                      {"id":"007","vector":[1],"n":1e20})")),
      ElementsAre(R"({"id":"9007199254740992","vector":[1],"attributes":{"n":9007199254740992}})",
                  R"({"id":"9007199254740993","vector":[1],"attributes":{"n":"9007199254740993"}})",
                  R"({"id":"007","vector":[1],"attributes":{"n":1e+20}})"));
}

TEST_F(ReadersTest, ReadsJsonLinesWithBomAndBlankLines) {
  EXPECT_THAT(ValueOrThrow(Read("a.jsonl",
                                "\xEF\xBB\xBF{\"Vector\": [1, 2.5], \"ID\": 1 }\r\n\r\n  \n[3,4]")),
              ElementsAre(R"({"id":"1","vector":[1,2.5]})", R"({"id":"","vector":[3,4]})"));
  EXPECT_THAT(ValueOrThrow(Read("a.jsonl", R"({"key":"k","id":5,"emb":[1]})",
                                {.object = "emb", .id = "key"})),
              ElementsAre(R"({"id":"k","vector":[1],"attributes":{"id":5}})"));
}

TEST_F(ReadersTest, ReportsLineAndCauseOfBadJsonRow) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"vector":[1,NaN]})", "vector[1] is \"NaN\""},
      {R"({"a":[1],"b":[2]})",
       R"(the row has no field "vector"; select a field with --column (the fields are ["a", "b"]))"},
      {R"({"vector":[1],"a":1,"attributes":{"a":2}})", "\"a\" is given twice"},
      {R"({"vector":[1],"vector":[2]})", "\"vector\" is given twice"},
      {R"({"vector":[1],"id":null})", "the id must be"},
      {R"({"vector":[1]} {"vector":[2]})", "expected one"},
      {R"({"vector":[1]},{"vector":[2]})", "expected one"},
      {R"([1]] [[2])", "expected one"},
      {R"({"vector":[1)", "expected one"},
      {"{\"vector\":[1],\"a\":\"\xff\"}", "the input is not UTF-8"},
      {R"({"vector":[1],"a":)" + std::string(40, '[') + std::string(40, ']') + "}",
       "an attribute is nested too deeply"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(Read("a.jsonl", "[1]\n\n" + line), IsInvalid("a.jsonl, line 3: " + cause)) << line;
  }
}

TEST_F(ReadersTest, ReadsOneItemPerLine) {
  const ReadOptions text = {.field = ObjectField::kText};
  const auto expected = ElementsAre(R"({"id":"","vector":[],"text":"añb"})",
                                    R"({"id":"","vector":[],"text":"#c d"})");
  for (const char* content : {"añb\n#c d\n",
                              "\xEF\xBB\xBF"
                              "añb\r\n\r\n \r\n#c d",
                              "añb\r#c d\r"}) {
    EXPECT_THAT(ValueOrThrow(Read("a.txt", content, text)), expected);
  }
  EXPECT_THAT(Read("a.txt", "a\r\n\r\nb\xF1", text), IsInvalid("line 3: the input is not UTF-8"));
  EXPECT_THAT(Read("a.fps", "ff", text),
              IsInvalid("takes text, but this format contains fingerprints"));
}

TEST_F(ReadersTest, ReadsJsonArrayWrapperAndSequence) {
  const std::string a = R"({"id":"a","tags":[{"x":"]\\"}, [], {}],"vector":[1,2]})";
  const std::string b = "{\n \"id\": 7,\n \"vector\": [3, 4]\n}";
  for (const std::string& file :
       {fmt::format("[{},{}]", a, b), fmt::format("[\r\n{},\r\n{},\r\n]\r\n", a, b),
        fmt::format(R"({{"model":"m","data":[{},{}],"usage":{{"n":2}}}})", a, b),
        b.substr(0, 1) + "\n" + a.substr(1) + b}) {
    for (const char* name : {"a.json", "a.jsonl", "piped"}) {
      EXPECT_THAT(
          ValueOrThrow(Read(name, file)),
          ElementsAre(R"({"id":"a","vector":[1,2],"attributes":{"tags":[{"x":"]\\"},[],{}]}})",
                      R"({"id":"7","vector":[3,4]})"))
          << name << file;
    }
  }
  EXPECT_THAT(ValueOrThrow(Read("a.json", "[[1],[2]]")), testing::SizeIs(2));
  EXPECT_THAT(ValueOrThrow(Read("a.json", "[]")), testing::IsEmpty());
  EXPECT_THAT(Read("a.json", "// 2015\n[]"),
              IsInvalid("line 1 (value 1): expected one complete JSON"));
  EXPECT_THAT(Read("a.json", "[[1],\n[2]"), IsInvalid("line 2 (value 2): unexpected end of file"));
  EXPECT_THAT(Read("a.json", "[[1],[\"x\"]]"), IsInvalid("(value 2): vector[0] is a string"));
  EXPECT_THAT(Read("a.json", R"({"train":[[1]],"test":[[2]]})"), IsInvalid("both \"train\" and"));
  for (const char* columns : {R"({"ids":["a"],"vectors":[[1]]})", R"({"0":{"id":1,"vector":[1]}})",
                              R"({"columns":["vector"],"index":[0],"data":[[[1]]]})"}) {
    EXPECT_THAT(Read("a.json", columns), IsInvalid("orient=\"records\"")) << columns;
  }
  EXPECT_THAT(ValueOrThrow(Read("a.json", R"([{"y":2,"x":1}])", {.object = "x,y"})),
              ElementsAre(R"({"id":"","vector":[1,2]})"));
  EXPECT_THAT(Read("a.json", R"([{"x":1}])", {.object = "x,y"}),
              IsInvalid("the row has no field \"y\""));
}

TEST_F(ReadersTest, InfersOnlyJsonFieldOfObjectType) {
  EXPECT_THAT(ValueOrThrow(Read("a.jsonl", R"({"tags":["x"],"embedding":[1],"n":NaN})")),
              ElementsAre(R"({"id":"","vector":[1],"attributes":{"n":null,"tags":["x"]}})"));
  EXPECT_THAT(notices_, testing::HasSubstr(R"(using the vector from "embedding")"));
}

TEST_F(ReadersTest, ReadsRowsAcrossBufferBoundaries) {
  std::vector<std::string> expected;
  std::string csv = "text,n\r\n";
  std::string lines;
  std::string array;
  for (size_t i = 0; i < 30'000; ++i) {
    const std::string text(i % 9000 == 0 ? 700'000 : i % 23, 'x');
    expected.push_back(
        fmt::format(R"({{"id":"","vector":[],"text":"\"{}","attributes":{{"n":{}}}}})", text, i));
    csv += fmt::format("\"\"\"{}\",{}\r\n", text, i);
    const std::string object = fmt::format(R"({{"text":"\"{}","n":{}}})", text, i);
    lines += object + "\r";
    array += (i == 0 ? "[" : ",") + object;
  }
  for (const auto& [name, content] :
       {std::pair("a.csv", csv), {"a.jsonl", lines}, {"a.json", array + "]"}}) {
    EXPECT_TRUE(ValueOrThrow(Read(name, content, {.field = ObjectField::kText})) == expected)
        << name;
  }
}

TEST_F(ReadersTest, RejectsOversizedRow) {
  EXPECT_THAT(
      Read("a.txt", "a\n" + std::string(size_t{48} << 20, 'x'), {.field = ObjectField::kText}),
      IsInvalid("longer than 32 MiB"));
}

TEST_F(ReadersTest, DecodesNamedEncoding) {
  const auto read = [&](const std::string& content, const char* encoding) {
    return Read("a.txt", content, {.field = ObjectField::kText, .encoding = encoding});
  };
  const auto expected = ElementsAre(R"({"id":"","vector":[],"text":"ñ€"})");
  const std::string utf16(AsBytes(std::array<char16_t, 3>{0xFEFF, 0xF1, 0x20AC}));
  EXPECT_THAT(ValueOrThrow(read("\xF1\x80", "windows-1252")), expected);
  EXPECT_THAT(ValueOrThrow(read(utf16, "UTF-16")), expected);
  EXPECT_THAT(Read("a.txt", utf16.substr(2), {.field = ObjectField::kText}),
              IsInvalid("--encoding, such as windows-1252"));
  EXPECT_THAT(read("a\nb\n\x81", "shift_jis"),
              IsInvalid("line 3 is not valid in the file's encoding"));
  EXPECT_THAT(read("a", "klingon"), IsInvalid("--encoding is \"klingon\""));
}

TEST_F(ReadersTest, ReadsFvecs) {
  const std::string row =
      fmt::format("{}{}", AsBytes(std::array{2}), AsBytes(std::array{1.5F, -2.0F}));
  EXPECT_THAT(ValueOrThrow(Read("a.fvecs", row)), ElementsAre(R"({"id":"","vector":[1.5,-2]})"));
  EXPECT_THAT(Read("a.fvecs", row + row.substr(0, 9)), IsInvalid("row 1: the file is truncated"));
  EXPECT_THAT(Read("a.fvecs", "1,2,3"), IsInvalid("the vector has dimension"));
}

TEST_F(ReadersTest, ReadsFpsHeaderAndIds) {
  EXPECT_THAT(
      ValueOrThrow(Read("a.fps", "#FPS1\n#num_bits=16\n0F10\tmol 1\nff00\t007\tCCO\n",
                        {.field = ObjectField::kBits})),
      ElementsAre(R"({"id":"mol 1","vector":[],"bits":"0F10"})",
                  R"({"id":"007","vector":[],"bits":"ff00","attributes":{"field3":"CCO"}})"));
}

TEST_F(ReadersTest, EstimatesCovarianceWithLargeMean) {
  std::string lines;
  for (int i = 0; i < 600; ++i) {
    lines += fmt::format("[{},{}]\n", 1'000'000 + i % 2 * 2, -(i % 2) * 4);
  }
  const double scale = 600.0 / 599;
  EXPECT_THAT(ValueOrThrow(EstimateCovariance(WriteFile("a.jsonl", lines), {})).values,
              testing::Pointwise(testing::DoubleNear(1e-12),
                                 std::vector{scale, -2 * scale, -2 * scale, 4 * scale}));
}

}  // namespace
}  // namespace nearwell::cli
