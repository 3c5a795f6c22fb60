#include "core/collection/config.h"

#include "base/tagged.h"

namespace nearwell {
namespace {

// A named field is a nested message with the same tags as its collection.
enum class ConfigTag : uint8_t {
  kName = 1,
  kMetric,
  kIndex,
  kDimension,
  kWeights,
  kCovariance,
  kOption,
  kField
};
enum class OptionTag : uint8_t { kKey = 1, kValue };

std::pair<std::string, std::string> ReadOption(TaggedField& message) {
  std::pair<std::string, std::string> option;
  message.ReadMessage<OptionTag>([&](OptionTag tag, TaggedField& field) {
    if (tag == OptionTag::kKey) option.first = field.GetBytes();
    if (tag == OptionTag::kValue) option.second = field.GetBytes();
  });
  return option;
}

template <typename Config>
TaggedWriter<ConfigTag> WriteSettings(const Config& config, uint32_t dimension) {
  TaggedWriter<ConfigTag> writer;
  writer.PutBytes(ConfigTag::kName, config.name);
  writer.PutBytes(ConfigTag::kMetric, config.metric);
  writer.PutBytes(ConfigTag::kIndex, config.index);
  writer.PutInteger(ConfigTag::kDimension, dimension);
  writer.PutBytes(ConfigTag::kWeights, AsBytes(config.settings.weights));
  writer.PutBytes(ConfigTag::kCovariance, AsBytes(config.settings.covariance));
  for (const auto& [key, value] : config.settings.options) {
    TaggedWriter<OptionTag> option;
    option.PutBytes(OptionTag::kKey, key);
    option.PutBytes(OptionTag::kValue, value);
    writer.PutBytes(ConfigTag::kOption, option.Finish());
  }
  return writer;
}

template <typename Config>
void ReadSetting(ConfigTag tag, TaggedField& field, Config& config, uint32_t& dimension) {
  if (tag == ConfigTag::kName) config.name = field.GetBytes();
  if (tag == ConfigTag::kMetric) config.metric = field.GetBytes();
  if (tag == ConfigTag::kIndex) config.index = field.GetBytes();
  if (tag == ConfigTag::kDimension) dimension = static_cast<uint32_t>(field.GetInteger());
  if (tag == ConfigTag::kWeights) config.settings.weights = field.GetDoubles();
  if (tag == ConfigTag::kCovariance) config.settings.covariance = field.GetDoubles();
  if (tag == ConfigTag::kOption) config.settings.options.insert(ReadOption(field));
}

}  // namespace

std::vector<FieldConfig> CollectionConfig::ListFields() const {
  std::vector<FieldConfig> all_fields = fields;
  if (all_fields.empty()) all_fields.emplace_back("", metric, index, settings);
  return all_fields;
}

std::string CollectionConfig::Serialize(std::span<const uint32_t> dimensions) const {
  const auto get_dimension = [&](size_t field) {
    return field < dimensions.size() ? dimensions[field] : 0;
  };
  TaggedWriter<ConfigTag> writer = WriteSettings(*this, fields.empty() ? get_dimension(0) : 0);
  for (size_t i = 0; i < fields.size(); ++i)
    writer.PutBytes(ConfigTag::kField, WriteSettings(fields[i], get_dimension(i)).Finish());
  return writer.Finish();
}

StatusOr<std::pair<CollectionConfig, Dimensions>> CollectionConfig::Parse(std::string_view bytes) {
  CollectionConfig config;
  uint32_t dimension = 0;
  Dimensions field_dimensions;
  const auto read_field = [&](ConfigTag tag, TaggedField& message) {
    if (tag != ConfigTag::kField) return ReadSetting(tag, message, config, dimension);
    config.fields.emplace_back();
    field_dimensions.push_back(0);
    message.ReadMessage<ConfigTag>([&](ConfigTag field_tag, TaggedField& value) {
      ReadSetting(field_tag, value, config.fields.back(), field_dimensions.back());
    });
  };
  RETURN_IF_ERROR(ReadTaggedFields<ConfigTag>(bytes, "collection config", read_field));
  if (config.name.empty()) return MalformedError("collection config");
  if (config.fields.empty()) field_dimensions = {dimension};
  return std::pair(std::move(config), std::move(field_dimensions));
}

}  // namespace nearwell
