#include "core/space/text/string_space.h"

#include "base/blank_text.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

class StringSpace final : public Space {
 public:
  StringSpace(StringMetric metric, Folding folding) : metric_(metric), folding_(folding) {}

  StatusOr<uint32_t> Check(std::string_view object) const override {
    const size_t length = object.size() <= metric_.max_code_points ? 0 : CountCodePoints(object);
    if (length <= metric_.max_code_points) return 0;
    return InvalidArgument("the text has {} code points; the limit is {}", length,
                           metric_.max_code_points);
  }

  double Distance(std::string_view a, std::string_view b) const override {
    std::array<std::u32string, 2> texts;
    folding_.Apply(a, texts[0]);
    folding_.Apply(b, texts[1]);
    return metric_.compute_distance(texts[0], texts[1]);
  }

  uint32_t max_denominator() const override { return metric_.counts_edits ? 1 : 0; }
  bool has_blanks() const override { return true; }
  bool IsBlank(std::string_view object) const override { return IsBlankText(object); }

  ContentHash HashContent(std::string_view object) const override {
    std::u32string text;
    folding_.Apply(object, text);
    return HashBytes(AsBytes(text));
  }

  std::shared_ptr<const Quantizer> CreateUntrainedQuantizer(uint32_t /*dimension*/) const override {
    return std::make_shared<EditQuantizer>(folding_, Alphabet::Train({}), metric_.create_scorer);
  }

  StatusOr<std::shared_ptr<const Quantizer>> Train(Objects objects, TrainingHints /*hints*/,
                                                   const TaskContext& /*task*/) const override {
    constexpr size_t kMaxSampleStrings = 65'536;
    constexpr size_t kMaxSampleBytes = size_t{2} << 20;
    std::vector<std::u32string> sample;
    for (size_t bytes = 0;
         const uint32_t position : SampleIndices(objects.size(), kMaxSampleStrings)) {
      folding_.Apply(objects[position], sample.emplace_back());
      bytes += objects[position].size();
      if (bytes > kMaxSampleBytes) break;
    }
    return std::make_shared<EditQuantizer>(folding_, Alphabet::Train(sample),
                                           metric_.create_scorer);
  }

  StatusOr<std::shared_ptr<const Quantizer>> LoadQuantizer(std::string_view bytes) const override {
    ByteReader reader(bytes);
    Alphabet alphabet = Alphabet::Read(reader);
    RETURN_IF_ERROR(reader.Finish("quantizer"));
    return std::make_shared<EditQuantizer>(folding_, std::move(alphabet), metric_.create_scorer);
  }

 private:
  StringMetric metric_;
  Folding folding_;
};

}  // namespace

std::shared_ptr<const Space> MakeStringSpace(StringMetric metric, const Options& options) {
  return std::make_shared<StringSpace>(metric,
                                       Folding{.letter_case = kFoldCaseOption.IsEnabled(options),
                                               .accents = kFoldAccentsOption.IsEnabled(options)});
}

}  // namespace nearwell
