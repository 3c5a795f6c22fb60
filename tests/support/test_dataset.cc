#include "tests/support/test_dataset.h"

#include <bitset>
#include <cmath>
#include <map>
#include <numbers>
#include <sstream>

#include "core/runtime/sampling.h"
#include "core/space/sparse/sparse_dot.h"
#include "core/space/vector/vector.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

using Generator = std::function<std::string(Random&)>;

// Samples a standard normal by the polar method. The output of the standard distributions differs
// between library releases.
float SampleNormal(Random& random) {
  const auto coordinate = [&] { return static_cast<float>(random()) * 0x1p-63F - 1; };
  while (true) {
    const float x = coordinate();
    const float y = coordinate();
    const float square = x * x + y * y;
    if (square > 0 && square <= 1) return y * std::sqrt(-2 * std::log(square) / square);
  }
}

// Generates clusters whose `spread` decays with the coordinate index, as in real embeddings.
Generator MakeClusterGenerator(size_t dimension, float spread, float scale = 1) {
  return [=](Random& random) {
    Random centre = CreateSeededRandom(random() % 12);
    std::vector<float> vector(dimension);
    for (size_t i = 0; i < dimension; ++i) {
      vector[i] = scale * (SampleNormal(centre) +
                           spread * SampleNormal(random) / static_cast<float>(1 + i));
    }
    return EncodeFloats(vector);
  };
}

// Generates lattice points, which have few distinct distances and many duplicates.
Generator MakeLatticeGenerator(size_t dimension) {
  return [=](Random& random) {
    std::vector<float> vector(dimension);
    for (float& value : vector) value = static_cast<float>(1 + random() % 3);
    return EncodeFloats(vector);
  };
}

// Generates hypercube corners: each coordinate is 1 or -1, and most in a vector have the same sign.
Generator MakeCornerGenerator(size_t dimension) {
  return [=](Random& random) {
    const float majority_sign = random() % 2 == 0 ? 1 : -1;
    std::vector<float> vector(dimension);
    for (float& value : vector) value = random() % 6 == 0 ? -majority_sign : majority_sign;
    return EncodeFloats(vector);
  };
}

// Generates vectors of scale 1, with 1% outliers across the whole float32 range.
Generator MakeOutlierGenerator(size_t dimension) {
  return [=](Random& random) {
    constexpr std::array kScales = {1e-42F, 1e-30F, 1e-6F, 1e6F, 1e14F, 1e30F, 5e37F};
    const float scale = random() % 100 == 0 ? kScales[random() % kScales.size()] : 1;
    std::vector<float> vector(dimension);
    for (float& value : vector) value = scale * SampleNormal(random);
    return EncodeFloats(vector);
  };
}

// Generates Cauchy coordinates, of which a few dominate each vector.
Generator MakeHeavyTailGenerator(size_t dimension) {
  return [=](Random& random) {
    std::vector<float> vector(dimension);
    for (float& value : vector) {
      value = SampleNormal(random);
      value /= std::max(std::abs(SampleNormal(random)), 1e-6F);
    }
    return EncodeFloats(vector);
  };
}

template <typename Term>
long double SumTerms(const std::string& a, const std::string& b, Term term) {
  long double sum = 0;
  for (size_t i = 0; i < a.size() / sizeof(float); ++i) {
    sum += term(i, AsSpan<float>(a)[i], AsSpan<float>(b)[i]);
  }
  return sum;
}

double ReferenceL2(const std::string& a, const std::string& b) {
  return static_cast<double>(std::sqrt(
      SumTerms(a, b, [](size_t, long double x, long double y) { return (x - y) * (x - y); })));
}

double ReferenceCosine(const std::string& a, const std::string& b) {
  const auto product = [](size_t, long double x, long double y) { return x * y; };
  return static_cast<double>(1 - SumTerms(a, b, product) /
                                     std::sqrt(SumTerms(a, a, product) * SumTerms(b, b, product)));
}

double ReferenceL1(const std::string& a, const std::string& b) {
  return static_cast<double>(
      SumTerms(a, b, [](size_t, long double x, long double y) { return std::abs(x - y); }));
}

double ReferenceDot(const std::string& a, const std::string& b) {
  return static_cast<double>(
      -SumTerms(a, b, [](size_t, long double x, long double y) { return x * y; }));
}

// Scales the vectors of `generate` by log-normal factors, and a few by zero.
Generator VaryNorms(Generator generate) {
  return [generate = std::move(generate)](Random& random) {
    const std::string object = generate(random);
    const float factor = random() % 300 == 0 ? 0 : std::exp(SampleNormal(random) / 2);
    std::vector<float> vector(std::from_range, AsSpan<float>(object));
    for (float& value : vector) value *= factor;
    return EncodeFloats(vector);
  };
}

Generator RoundToFloat16(Generator generate) {
  return [generate = std::move(generate)](Random& random) {
    return ValueOrThrow(EncodeFloat16(AsSpan<float>(generate(random))));
  };
}

// Decodes float16 objects for `reference`, from the definition of the format.
auto ReadFloat16(double (*reference)(const std::string&, const std::string&)) {
  const auto decode = [](const std::string& object) {
    std::vector<float> vector;
    for (const uint16_t bits : AsSpan<uint16_t>(object)) {
      const int exponent = bits >> 10 & 31;
      const auto significand = static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0));
      if (exponent < 31)
        vector.push_back(
            std::ldexp(bits >> 15 != 0 ? -significand : significand, std::max(exponent, 1) - 25));
    }
    return EncodeFloats(vector);
  };
  return
      [=](const std::string& a, const std::string& b) { return reference(decode(a), decode(b)); };
}

// Generates sparse vectors with skewed index frequencies. Some are empty.
Generator MakeSparseGenerator(float (*generate_value)(Random&)) {
  return [=](Random& random) {
    std::map<uint32_t, float> entries;
    for (size_t remaining = random() % 20; remaining > 0; --remaining)
      entries[static_cast<uint32_t>(random() % (2U << random() % 13) * 524'287)] =
          generate_value(random);
    return ValueOrThrow(
        EncodeSparseEntries(std::vector(std::from_range, std::views::keys(entries)),
                            std::vector(std::from_range, std::views::values(entries))));
  };
}

float SampleCount(Random& random) { return static_cast<float>(random() % 4); }
float SampleAnyMagnitude(Random& random) {
  constexpr std::array kScales = {1e-42F, 1e-20F, 1e20F, 5e37F};
  return SampleNormal(random) * (random() % 400 == 0 ? kScales[random() % kScales.size()] : 1);
}

double ReferenceSparseDot(const std::string& a, const std::string& b) {
  long double sum = 0;
  for (const SparseEntry& x : AsSpan<SparseEntry>(a)) {
    for (const SparseEntry& y : AsSpan<SparseEntry>(b))
      sum += x.index == y.index ? static_cast<long double>(x.value) * y.value : 0;
  }
  return static_cast<double>(-sum);
}

// Generates mutations of a few stems of up to `max_length` characters from `letters`.
Generator MakeStringGenerator(size_t max_length, const std::vector<std::string>& letters) {
  return [=](Random& random) {
    Random stem = CreateSeededRandom(random() % 150);
    std::string text;
    for (size_t remaining = stem() % (1 + stem() % 4 == 1 ? max_length : max_length / 3);
         remaining > 0; --remaining) {
      const std::string& letter =
          letters[std::min(stem() % letters.size(), stem() % letters.size())];
      const uint64_t edit = random() % (max_length / 2);
      if (edit == 0 || edit == 1) text += letters[random() % letters.size()];
      if (edit != 1 && edit != 2) text += letter;
    }
    return text;
  };
}

std::vector<std::string> GetLatinLetters() {
  return {"a", "e", "o", "s", "n", "r", "t", "l", "d", "c", "m", "ñ", "é", " ", "😀"};
}

// Returns more distinct characters than an Alphabet has symbols.
std::vector<std::string> GetHanLetters() {
  std::vector<std::string> letters;
  for (int i = 0; i < 900; ++i) {
    letters.push_back({'\xE5', static_cast<char>(0x80 + i / 64), static_cast<char>(0x80 + i % 64)});
  }
  return letters;
}

std::vector<uint32_t> SplitCharacters(const std::string& text) {
  std::vector<uint32_t> result;
  for (const unsigned char byte : text) {
    if ((byte & 0xC0) != 0x80) result.push_back(0);
    result.back() = result.back() << 8 | byte;
  }
  return result;
}

double ReferenceEdit(const std::string& a, const std::string& b) {
  return static_cast<double>(ReferenceLevenshtein(SplitCharacters(a), SplitCharacters(b)));
}

// The algorithm of Lowrance and Wagner.
double ReferenceDamerau(const std::string& first, const std::string& second) {
  const std::vector<uint32_t> a = SplitCharacters(first);
  const std::vector<uint32_t> b = SplitCharacters(second);
  std::vector costs(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::ranges::iota(costs[0], 0);
  std::map<uint32_t, size_t> last_rows;
  for (size_t i = 1; i <= a.size(); ++i) {
    costs[i][0] = i;
    size_t column = 0;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool is_match = a[i - 1] == b[j - 1];
      costs[i][j] = std::min(
          {costs[i - 1][j - 1] + (is_match ? 0 : 1), costs[i - 1][j] + 1, costs[i][j - 1] + 1});
      if (const size_t row = last_rows[b[j - 1]]; row > 0 && column > 0)
        costs[i][j] =
            std::min(costs[i][j], costs[row - 1][column - 1] + (i - row) + (j - column) - 1);
      if (is_match) column = j;
    }
    last_rows[a[i - 1]] = i;
  }
  return static_cast<double>(costs.back().back());
}

double ReferenceJaroWinkler(const std::string& first, const std::string& second) {
  const std::vector<uint32_t> a = SplitCharacters(first);
  const std::vector<uint32_t> b = SplitCharacters(second);
  const ptrdiff_t window = std::max<ptrdiff_t>(std::max(std::ssize(a), std::ssize(b)) / 2 - 1, 0);
  std::vector<uint32_t> a_matches;
  std::map<ptrdiff_t, uint32_t> b_matches;
  for (ptrdiff_t i = 0; i < std::ssize(a); ++i) {
    for (ptrdiff_t j = std::max<ptrdiff_t>(i - window, 0); j <= i + window && j < std::ssize(b);
         ++j) {
      if (a[i] != b[j] || !b_matches.emplace(j, b[j]).second) continue;
      a_matches.push_back(a[i]);
      break;
    }
  }
  if (a_matches.empty()) return a.empty() && b.empty() ? 0 : 1;
  double misordered = 0;
  for (size_t i = 0; const auto& [j, symbol] : b_matches)
    misordered += a_matches[i++] != symbol ? 1 : 0;
  const auto m = static_cast<double>(a_matches.size());
  const double jaro = (m / static_cast<double>(a.size()) + m / static_cast<double>(b.size()) +
                       (m - std::floor(misordered / 2)) / m) /
                      3;
  const auto prefix =
      static_cast<double>(std::min<ptrdiff_t>(std::ranges::mismatch(a, b).in1 - a.begin(), 4));
  // The margin keeps a rounded 0.7 from being boosted.
  return (1 - jaro) * (jaro > 0.7 + 1e-14 ? 1 - prefix / 10 : 1);
}

// Swaps some adjacent characters of the strings of `generate`.
Generator AddSwaps(Generator generate) {
  return [generate = std::move(generate)](Random& random) {
    std::string text = generate(random);
    const auto get_next = [&](size_t i) {
      for (++i; i < text.size() && (text[i] & 0xC0) == 0x80;) ++i;
      return std::min(i, text.size());
    };
    for (size_t i = 0; i < text.size(); i = get_next(i)) {
      if (random() % 8 == 0)
        std::rotate(&text[i], &text[get_next(i)], &text[get_next(get_next(i))]);
    }
    return text;
  };
}

// Generates towns, some of them at a pole or on the antimeridian, and points anywhere.
std::string GenerateCoordinates(Random& random) {
  const auto draw = [](Random& source, float limit) {
    return limit * (static_cast<float>(source() % 2001) / 1000 - 1);
  };
  if (random() % 4 == 0) return EncodeFloats({draw(random, 90), draw(random, 180)});
  const uint64_t town = random() % 12;
  Random centre = CreateSeededRandom(town);
  const float latitude = (town == 0 ? 90 : draw(centre, 90)) + draw(random, 0.01F);
  const float longitude =
      town == 0 ? draw(random, 180) : (town == 1 ? 180 : draw(centre, 170)) + draw(random, 0.01F);
  return EncodeFloats({std::clamp(latitude, -90.0F, 90.0F),
                       longitude > 180 && random() % 2 == 0 ? longitude - 360 : longitude});
}

// The formula of Vincenty, for a sphere.
double ReferenceHaversine(const std::string& a, const std::string& b) {
  constexpr long double kRadians = std::numbers::pi_v<long double> / 180;
  const long double from = AsSpan<float>(a)[0] * kRadians;
  const long double to = AsSpan<float>(b)[0] * kRadians;
  const long double difference =
      (static_cast<long double>(AsSpan<float>(a)[1]) - AsSpan<float>(b)[1]) * kRadians;
  const long double sine = std::hypot(
      std::cos(to) * std::sin(difference),
      std::cos(from) * std::sin(to) - std::sin(from) * std::cos(to) * std::cos(difference));
  const long double cosine =
      std::sin(from) * std::sin(to) + std::cos(from) * std::cos(to) * std::cos(difference);
  return static_cast<double>(6'371'008.8L * std::atan2(sine, cosine));
}

// Generates a document with skewed word frequencies and some topic words. It may be empty.
std::string GenerateDocument(Random& random) {
  const uint64_t topic = random() % 30;
  std::string text;
  for (size_t remaining = random() % 25; remaining > 0; --remaining) {
    text += random() % 3 == 0 ? fmt::format("t{}x{} ", topic, random() % 8)
                              : fmt::format("W{}, ", random() % (2U << random() % 11));
  }
  return text;
}

// With no statistics, every term has the same idf.
double ReferenceTfidf(const std::string& a, const std::string& b) {
  std::map<std::string, std::array<long double, 2>> counts;
  for (size_t i = 0; i < 2; ++i) {
    std::istringstream words(i == 0 ? a : b);
    for (std::string word; words >> word;) ++counts[word][i];
  }
  std::array<long double, 3> sums{};
  for (const auto& [word, count] : counts) {
    sums = {sums[0] + Square(count[0]), sums[1] + Square(count[1]), sums[2] + count[0] * count[1]};
  }
  if (sums[0] == 0 || sums[1] == 0) return sums[0] == sums[1] ? 0 : 1;
  return static_cast<double>(1 - sums[2] / std::sqrt(sums[0] * sums[1]));
}

// Returns the `morph` distance with an empty vocabulary, for words of the letters a to z.
double ReferenceMorph(bool weighted, const std::string& a, const std::string& b) {
  using Features = std::map<std::string, long double>;
  const auto extract_features = [weighted](const std::string& word) {
    std::array<Features, 3> result;
    const size_t min_length = std::min<size_t>(3, word.size());
    for (size_t length = word.size(); length >= min_length && length > 0; --length) {
      std::string prefix = word.substr(0, length);
      long double weight = 0.6L * (length == word.size() ? 0.42L : 1);
      if (length == 3 || length == 4) weight *= length == 3 ? 0.25L : 0.7L;
      result[0][prefix] = std::pow(0.64L, length) * (weighted ? weight : 1);
      result[1][prefix.substr(length - min_length)] = std::pow(0.64L, length);
      std::ranges::sort(prefix);
      result[2][prefix] = std::pow(0.64L, length);
    }
    return result;
  };
  const auto dot = [](const Features& x, const Features& y) {
    long double sum = 0;
    for (const auto& [feature, weight] : x) sum += y.contains(feature) ? weight * y.at(feature) : 0;
    return sum;
  };
  if (a.empty() || b.empty()) return a == b ? 0 : 1;
  long double cosine = 0;
  for (size_t i = 0; const double family_weight : {1 / 1.02, 0.01 / 1.02, 0.01 / 1.02}) {
    const Features x = extract_features(a)[i];
    const Features y = extract_features(b)[i++];
    cosine += family_weight * dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
  }
  return static_cast<double>(1 - cosine);
}

// Generates mutations of a few fingerprints that each have up to `max_set_bits` bits set.
Generator MakeFingerprintGenerator(size_t bytes, size_t max_set_bits) {
  return [=](Random& random) {
    Random family = CreateSeededRandom(random() % 40);
    std::string bits(bytes, '\0');
    const auto flip = [&](uint64_t bit) {
      char& byte = bits[bit / 8 % bytes];
      byte = static_cast<char>(byte ^ 1 << bit % 8);
    };
    for (size_t remaining = family() % max_set_bits; remaining > 0; --remaining) flip(family());
    for (size_t remaining = random() % 6; remaining > 0; --remaining) flip(random());
    return bits;
  };
}

template <typename Operation>
double CountBits(const std::string& a, const std::string& b, Operation operation) {
  size_t count = 0;
  for (size_t i = 0; i < a.size(); ++i) count += std::bitset<8>(operation(a[i], b[i])).count();
  return static_cast<double>(count);
}

double ReferenceHamming(const std::string& a, const std::string& b) {
  return CountBits(a, b, std::bit_xor<>());
}

double ReferenceJaccard(const std::string& a, const std::string& b) {
  const double union_size = CountBits(a, b, std::bit_or<>());
  return union_size == 0 ? 0 : (union_size - CountBits(a, b, std::bit_and<>())) / union_size;
}

CollectionConfig MakeConfig(std::string metric, Options options = {}) {
  CollectionConfig config;
  config.name = "test";
  config.metric = std::move(metric);
  config.settings.options = std::move(options);
  return config;
}

TestDataset MakeWeightedDataset() {
  CollectionConfig config = MakeConfig("mahalanobis");
  for (int i = 0; i < 20; ++i) config.settings.weights.push_back(std::pow(10.0, i % 5 - 2));
  return {"weighted", config, MakeClusterGenerator(20, 3),
          [weights = config.settings.weights](const std::string& a, const std::string& b) {
            return static_cast<double>(
                std::sqrt(SumTerms(a, b, [&](size_t i, long double x, long double y) {
                  return weights[i] * (x - y) * (x - y);
                })));
          }};
}

// The covariance I + 1 1' has the inverse I - 1 1' / (n + 1).
TestDataset MakeCorrelatedDataset() {
  constexpr size_t kDimension = 19;
  CollectionConfig config = MakeConfig("mahalanobis", {{"sketch_width", "6"}});
  for (size_t i = 0; i < kDimension * kDimension; ++i) {
    config.settings.covariance.push_back(i % (kDimension + 1) == 0 ? 2 : 1);
  }
  return {"correlated", config, MakeClusterGenerator(kDimension, 3),
          [](const std::string& a, const std::string& b) {
            const long double total =
                SumTerms(a, b, [](size_t, long double x, long double y) { return x - y; });
            return static_cast<double>(std::sqrt(Square<long double>(ReferenceL2(a, b)) -
                                                 total * total / (kDimension + 1)));
          }};
}

}  // namespace

std::vector<std::string> TestDataset::GenerateObjects(size_t count, Random& random) const {
  std::vector<std::string> objects(count);
  for (std::string& object : objects) object = generate_object(random);
  return objects;
}

const std::vector<TestDataset>& GetTestDatasets() {
  static const std::vector<TestDataset> kDatasets = {
      {"l2_plane", MakeConfig("l2"), MakeClusterGenerator(2, 0.3F), ReferenceL2},
      {"l2_embedding", MakeConfig("l2"), MakeClusterGenerator(150, 8), ReferenceL2},
      {"l2_tight", MakeConfig("l2", {{"sketch_width", "9"}}), MakeClusterGenerator(33, 1e-5F, 1e4F),
       ReferenceL2},
      {"l2_unsketched", MakeConfig("l2", {{"sketches", "false"}, {"page_size", "1024"}}),
       MakeLatticeGenerator(5), ReferenceL2},
      {"l2_tiny", MakeConfig("l2"), MakeClusterGenerator(5, 1, 1e-38F), ReferenceL2},
      // Every code is at its extreme, where a narrow sum would overflow.
      {"l2_corners", MakeConfig("l2", {{"sketch_width", "36"}}), MakeCornerGenerator(36),
       ReferenceL2},
      {"l2_corners_4_bits", MakeConfig("l2", {{"sketch_width", "150"}, {"sketch_bits", "4"}}),
       MakeCornerGenerator(150), ReferenceL2},
      {"l2_corners_2_bits", MakeConfig("l2", {{"sketch_width", "150"}, {"sketch_bits", "2"}}),
       MakeCornerGenerator(150), ReferenceL2},
      {"l2_tight_4_bits", MakeConfig("l2", {{"sketch_width", "9"}, {"sketch_bits", "4"}}),
       MakeClusterGenerator(33, 1e-5F, 1e4F), ReferenceL2},
      {"l2_outliers_2_bits", MakeConfig("l2", {{"sketch_bits", "2"}}), MakeOutlierGenerator(7),
       ReferenceL2},
      {"cosine_embedding_4_bits", MakeConfig("cosine", {{"sketch_bits", "4"}}),
       MakeClusterGenerator(70, 8), ReferenceCosine},
      {"l2_heavy_tails_4_bits", MakeConfig("l2", {{"sketch_bits", "4"}}),
       MakeHeavyTailGenerator(100), ReferenceL2},
      {"l2_lattice", MakeConfig("l2"), MakeLatticeGenerator(5), ReferenceL2},
      {"l2_outliers", MakeConfig("l2"), MakeOutlierGenerator(7), ReferenceL2},
      {"l2_outliers_projected", MakeConfig("l2", {{"sketch_width", "5"}}), MakeOutlierGenerator(7),
       ReferenceL2},
      {"cosine_embedding", MakeConfig("cosine", {{"sketch_width", "32"}}),
       MakeClusterGenerator(70, 8), ReferenceCosine},
      {"cosine_lattice", MakeConfig("cosine"), MakeLatticeGenerator(4), ReferenceCosine},
      {"cosine_outliers", MakeConfig("cosine"), MakeOutlierGenerator(7), ReferenceCosine},
      {"l2_float16", MakeConfig("l2", {{"dtype", "float16"}}),
       RoundToFloat16(MakeClusterGenerator(38, 8)), ReadFloat16(ReferenceL2)},
      {"l1_float16", MakeConfig("l1", {{"dtype", "float16"}}),
       RoundToFloat16(MakeClusterGenerator(5, 1, 1e-4F)), ReadFloat16(ReferenceL1)},
      {"dot_embedding", MakeConfig("dot"), VaryNorms(MakeClusterGenerator(70, 8)), ReferenceDot},
      {"dot_embedding_4_bits", MakeConfig("dot", {{"sketch_width", "32"}, {"sketch_bits", "4"}}),
       VaryNorms(MakeClusterGenerator(70, 8, 1e-3F)), ReferenceDot},
      {"dot_lattice", MakeConfig("dot"), MakeLatticeGenerator(4), ReferenceDot},
      {"dot_outliers", MakeConfig("dot"), MakeOutlierGenerator(7), ReferenceDot},
      {"sparse_dot_counts", MakeConfig("sparse_dot"), MakeSparseGenerator(SampleCount),
       ReferenceSparseDot},
      {"sparse_dot_signed", MakeConfig("sparse_dot"), MakeSparseGenerator(SampleNormal),
       ReferenceSparseDot},
      {"sparse_dot_outliers", MakeConfig("sparse_dot"), MakeSparseGenerator(SampleAnyMagnitude),
       ReferenceSparseDot},
      MakeWeightedDataset(),
      MakeCorrelatedDataset(),
      {"l1_plane", MakeConfig("l1"), MakeClusterGenerator(2, 0.3F), ReferenceL1},
      {"l1_embedding", MakeConfig("l1"), MakeClusterGenerator(45, 8), ReferenceL1},
      {"l1_lattice", MakeConfig("l1"), MakeLatticeGenerator(5), ReferenceL1},
      {"l1_outliers", MakeConfig("l1"), MakeOutlierGenerator(7), ReferenceL1},
      {"edit_words", MakeConfig("edit"), MakeStringGenerator(40, GetLatinLetters()), ReferenceEdit},
      {"edit_han", MakeConfig("edit"), MakeStringGenerator(24, GetHanLetters()), ReferenceEdit},
      {"edit_lines", MakeConfig("edit"), MakeStringGenerator(300, GetLatinLetters()),
       ReferenceEdit},
      {"damerau_words", MakeConfig("damerau"), AddSwaps(MakeStringGenerator(12, GetLatinLetters())),
       ReferenceDamerau},
      {"jaro_winkler_words", MakeConfig("jaro_winkler"),
       AddSwaps(MakeStringGenerator(40, GetLatinLetters())), ReferenceJaroWinkler},
      {"jaro_winkler_han", MakeConfig("jaro_winkler"), MakeStringGenerator(24, GetHanLetters()),
       ReferenceJaroWinkler},
      {"haversine", MakeConfig("haversine"), GenerateCoordinates, ReferenceHaversine},
      {"tfidf", MakeConfig("tfidf"), GenerateDocument, ReferenceTfidf},
      {"bm25", MakeConfig("bm25"), GenerateDocument, nullptr},
      {"morph", MakeConfig("morph", {{"weighted", "false"}}),
       MakeStringGenerator(24, {"a", "e", "s", "t", "n"}), std::bind_front(ReferenceMorph, false)},
      {"morph_weighted", MakeConfig("morph"), MakeStringGenerator(24, {"a", "e", "s", "t", "n"}),
       std::bind_front(ReferenceMorph, true)},
      {"hamming_dense", MakeConfig("hamming"), MakeFingerprintGenerator(8, 100), ReferenceHamming},
      {"hamming_sparse", MakeConfig("hamming"), MakeFingerprintGenerator(128, 50),
       ReferenceHamming},
      {"jaccard_short", MakeConfig("jaccard"), MakeFingerprintGenerator(21, 30), ReferenceJaccard},
      {"jaccard_sparse", MakeConfig("jaccard"), MakeFingerprintGenerator(256, 60),
       ReferenceJaccard},
  };
  return kDatasets;
}

const TestDataset& FindTestDataset(std::string_view name) {
  return *std::ranges::find(GetTestDatasets(), name, &TestDataset::name);
}

}  // namespace nearwell
