#include "client/readers/json/row_parser.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <ranges>

#include "client/readers/fingerprint.h"
#include "client/readers/json/layout.h"
#include "client/readers/json/values.h"

namespace nearwell::cli {
namespace {

Status ReadVector(json::array array, Row& row) {
  for (json::value element : array) {
    double number = 0;
    if (ParseDouble(element).get(number) != simdjson::SUCCESS) {
      return InvalidArgument(
          "vector[{}] is {}; expected a finite number", row.vector.size(),
          GetToken(element).starts_with('"') ? "a string" : Quote(GetToken(element)));
    }
    row.vector.emplace_back();
    if (!row.SetCoordinate(row.vector.size() - 1, number))
      return RoundedIntegerError(GetToken(element));
  }
  return OkStatus();
}

// A quantizer that is given a batch of one text returns a matrix of one row.
Status ReadSingleRowMatrix(json::array matrix, Row& row) {
  for (size_t row_count = 0; json::value vector : matrix) {
    if (++row_count > 1) return InvalidArgument("the vector is a matrix; expected only one row");
    RETURN_IF_ERROR(ReadVector(vector.get_array(), row));
  }
  return OkStatus();
}

Status ReadCoordinate(std::string_view name, json::value value, size_t index, Row& row) {
  if (!std::isnan(row.vector[index])) return InvalidArgument("{} is given twice", Quote(name));
  if (value.type() != json::json_type::number) {
    return InvalidArgument("{} is not a number", Quote(name));
  }
  const std::string_view token = GetToken(value);
  return row.SetCoordinate(index, ParseDouble(value)) ? OkStatus() : RoundedIntegerError(token);
}

Status ReadId(json::value value, Row& row) {
  if (GetToken(value).find_first_of("[{") == 0)
    return InvalidArgument("the id is an array or an object; {}", kExpectedRows);
  if (value.type() == json::json_type::number) {
    row.id = GetToken(value);
    if (!ParseNumber(row.id, DecimalMark::kPoint)) row.id.clear();
  } else if (value.type() == json::json_type::string) {
    row.id = value.get_string().value();
  }
  return row.id.empty() ? InvalidArgument("the id must be a number, or a string that is not empty")
                        : OkStatus();
}

}  // namespace

class JsonRowParser::Impl {
 public:
  explicit Impl(const ReadOptions& options) : options_(options), id_name_(options.id_name()) {}

  Status InferLayout(std::span<const std::string_view> sample) {
    ASSIGN_OR_RETURN(layout_, JsonLayout::Infer(sample, options_));
    for (const std::string& name : layout_.coordinates) {
      if (!coordinate_indexes_.try_emplace(ToLower(name), coordinate_indexes_.size()).second) {
        return InvalidArgument("--column selects {} twice", Quote(name));
      }
    }
    if (!options_.named_fields.empty()) return InferFieldDecoders(sample);
    if (options_.field != ObjectField::kBits) return OkStatus();
    std::vector<std::string> fingerprints;
    for (const std::string_view text : sample) {
      if (Row row; Parse(text, row).ok() && row.has_object) fingerprints.push_back(row.text);
    }
    ASSIGN_OR_RETURN(decoder_,
                     FingerprintDecoder::Create(fingerprints, layout_.is_export, options_));
    return OkStatus();
  }

  ObjectSchema schema() const { return {.coordinates = layout_.coordinates}; }

  Status Parse(std::string_view text, Row& row) {
    row.fields.resize(options_.named_fields.size());
    RETURN_IF_ERROR(parser_.Parse(text, [&](json::value value) {
      if (value.type() == json::json_type::object) return ReadRow(value.get_object(), row);
      return row.fields.empty() ? ReadObject(value, options_.field, row)
                                : InvalidArgument("the row is not an object; {}", kExpectedRows);
    }));
    for (auto&& [value, decoder] : std::views::zip(row.fields, field_decoders_)) {
      if (value.has_object && decoder) RETURN_IF_ERROR(decoder->ConvertToHex(value.text));
    }
    return decoder_ && row.has_object ? decoder_->ConvertToHex(row.text) : OkStatus();
  }

  bool ParseAttributes(std::string_view text, Row& row) {
    std::string encoded;
    const Status status = parser_.Parse(text, [&](json::value value) {
      names_.clear();
      RETURN_IF_ERROR(ReadAttributes(value.get_object(), encoded));
      return CheckDistinct(names_);
    });
    if (status.ok()) row.attributes += encoded;
    return status.ok();
  }

 private:
  Status InferFieldDecoders(std::span<const std::string_view> sample) {
    std::vector<std::optional<FingerprintDecoder>> decoders(options_.named_fields.size());
    for (size_t i = 0; i < decoders.size(); ++i) {
      if (options_.named_fields[i].kind != ObjectField::kBits) continue;
      std::vector<std::string> fingerprints;
      for (const std::string_view text : sample) {
        if (Row row; Parse(text, row).ok() && row.fields[i].has_object)
          fingerprints.push_back(row.fields[i].text);
      }
      ASSIGN_OR_RETURN(decoders[i],
                       FingerprintDecoder::Create(fingerprints, layout_.is_export, options_));
    }
    field_decoders_ = std::move(decoders);
    return OkStatus();
  }

  // Reads `value` if `name` is one of the collection's fields, and returns whether it is.
  StatusOr<bool> ReadNamedField(std::string_view name, json::value& value, Row& row,
                                std::string NamedField::* key = &NamedField::column) const {
    for (auto&& [field, field_row] : std::views::zip(options_.named_fields, row.fields)) {
      if (!EqualsIgnoreCase(name, field.*key)) continue;
      if (parser_.IsEmptyVector(name, value)) return true;
      if (field_row.has_object) return InvalidArgument("{} is given twice", Quote(name));
      if (const Status status = ReadFieldValue(value, field.kind, field_row); !status.ok())
        return AddContext(Quote(name), status);
      return true;
    }
    return false;
  }

  // A null or blank value is a lack of the field. An export wraps each value, as in {"text": "a"}.
  Status ReadFieldValue(json::value value, ObjectField kind, Row& row) const {
    const std::string_view token = GetToken(value);
    if (token == "null" || token == "NaN" ||
        (token.starts_with('"') && Trim(token.substr(1, token.size() - 2)).empty()) ||
        (token.starts_with('[') && parser_.PeekElements(value).starts_with(']'))) {
      return OkStatus();
    }
    if (!token.starts_with('{')) return ReadObject(value, kind, row);
    if (kind == ObjectField::kSparse &&
        !Trim(parser_.PeekElements(value)).starts_with("\"sparse\""))
      return ReadObject(value, kind, row);
    for (json::field member : value.get_object()) {
      const std::string_view name = member.unescaped_key();
      if (parser_.IsEmptyVector(name, member.value())) continue;
      if (name != GetName(kind) || row.has_object)
        return InvalidArgument("the value has {}; expected only {}", Quote(name), GetName(kind));
      RETURN_IF_ERROR(ReadObject(member.value(), kind, row));
    }
    return OkStatus();
  }

  Status ReadFieldMap(json::object object, Row& row) const {
    for (json::field member : object) {
      const std::string_view name = member.unescaped_key();
      ASSIGN_OR_RETURN(const bool is_field,
                       ReadNamedField(name, member.value(), row, &NamedField::name));
      if (!is_field) return InvalidArgument("the collection has no field {}", Quote(name));
    }
    return OkStatus();
  }

  // Returns the index of the coordinate that the field `name` supplies, if any.
  std::optional<size_t> FindCoordinate(std::string_view name) const {
    if (layout_.coordinates.empty()) return std::nullopt;
    const auto found = coordinate_indexes_.find(ToLower(name));
    return found == coordinate_indexes_.end() ? std::nullopt : std::optional(found->second);
  }

  Status ReadRow(json::object object, Row& row) {
    names_.clear();
    // No JSON number is NaN, so that marks a coordinate which the row has yet to give.
    row.vector.assign(layout_.coordinates.size(), std::numeric_limits<float>::quiet_NaN());
    for (json::field field : object) {
      const std::string_view name = field.unescaped_key();
      json::value value = field.value();
      ASSIGN_OR_RETURN(const bool is_named_field, ReadNamedField(name, value, row));
      if (is_named_field) continue;
      if (!row.fields.empty() && name == "fields" && value.type() == json::json_type::object) {
        RETURN_IF_ERROR(ReadFieldMap(value.get_object(), row));
      } else if (row.fields.empty() && layout_.coordinates.empty() &&
                 EqualsIgnoreCase(name, layout_.object_name)) {
        if (row.has_object) return InvalidArgument("{} is given twice", Quote(name));
        RETURN_IF_ERROR(ReadObject(value, options_.field, row));
        if (EqualsIgnoreCase(name, id_name_)) row.id = row.text;
      } else if (EqualsIgnoreCase(name, id_name_)) {
        if (!row.id.empty()) return InvalidArgument("{} is given twice", Quote(name));
        RETURN_IF_ERROR(ReadId(value, row));
      } else if (const std::optional<size_t> index = FindCoordinate(name)) {
        RETURN_IF_ERROR(ReadCoordinate(name, value, *index, row));
        row.has_object = true;
      } else if (layout_.is_guessed && EqualsIgnoreCase(name, GetName(options_.field))) {
        return Error(StatusCode::kFailedPrecondition,
                     "the row has {}, but earlier rows were read from {}; select one with --column",
                     Quote(name), Quote(layout_.object_name));
      } else if (name == "attributes" && value.type() == json::json_type::object) {
        RETURN_IF_ERROR(ReadAttributes(value.get_object(), row.attributes));
      } else if (!parser_.IsEmptyVector(name, value)) {
        RETURN_IF_ERROR(ReadAttribute(name, value, row.attributes));
      }
    }
    RETURN_IF_ERROR(CheckDistinct(names_));
    for (size_t i = 0; row.has_object && i < layout_.coordinates.size(); ++i) {
      if (std::isnan(row.vector[i])) return MissingFieldError(layout_.coordinates[i], "--column");
    }
    if (options_.id && row.id.empty()) return MissingFieldError(id_name_, "--id");
    const bool is_id_only = !row.id.empty() && row.attributes.empty();
    return row.has_object || !row.fields.empty() || (options_.allow_id_only && is_id_only)
               ? OkStatus()
               : MissingFieldError(
                     layout_.coordinates.empty() ? layout_.object_name : layout_.coordinates[0],
                     "--column");
  }

  Status ReadAttributes(json::object object, std::string& out) {
    for (json::field field : object) {
      const std::string_view name = field.unescaped_key();
      RETURN_IF_ERROR(ReadAttribute(name, field.value(), out));
    }
    return OkStatus();
  }

  // JSON gives each value its type, unless --type names another for a scalar.
  Status ReadAttribute(std::string_view name, json::value value, std::string& out) {
    names_.push_back(name);
    const ValueWriter writer(out, name);
    const std::optional<ColumnType> type = options_.FindType(name);
    const std::string_view token = type ? GetToken(value) : "";
    if (!type || token == "null" || token == "NaN" || token.find_first_of("[{") == 0)
      return EncodeValue(value, 1, writer);
    ColumnNumberParser number_parser(token.starts_with('"') ? options_.decimal
                                                            : DecimalMark::kPoint);
    return ConvertCell(name, token.starts_with('"') ? value.get_string().value() : token, *type,
                       number_parser, writer);
  }

  Status ReadObject(json::value value, ObjectField kind, Row& row) const {
    row.has_object = true;
    const bool is_string = value.type() == json::json_type::string;
    if (kind == ObjectField::kVector) {
      if (is_string) return row.ParseVector(value.get_string().value());
      if (value.type() == json::json_type::array) {
        const bool is_matrix = parser_.PeekElements(value).starts_with('[');
        return (is_matrix ? ReadSingleRowMatrix : ReadVector)(value.get_array(), row);
      }
    } else if (kind == ObjectField::kSparse) {
      return row.ParseSparse(is_string ? value.get_string().value()
                                       : simdjson::to_json_string(value).value());
    } else if (is_string) {
      row.text = value.get_string().value();
      return OkStatus();
    } else if (kind == ObjectField::kBits && value.type() == json::json_type::number) {
      row.text = GetToken(value);
      return OkStatus();
    }
    if (value.type() == json::json_type::object)
      return InvalidArgument("the {} is a JSON object; {}", GetName(kind), kExpectedRows);
    return InvalidArgument("the {} must be {}", GetName(kind),
                           kind == ObjectField::kVector ? "an array of numbers" : "a string");
  }

  Status MissingFieldError(std::string_view name, std::string_view flag) const {
    return InvalidArgument("the row has no field {}; select a field with {} (the fields are [{}])",
                           Quote(name), flag,
                           QuoteAll(std::vector<std::string>(names_.begin(), names_.end())));
  }

  ReadOptions options_;
  std::string id_name_;
  JsonLayout layout_;
  absl::flat_hash_map<std::string, size_t> coordinate_indexes_;  // Keyed by lowercase name.
  std::optional<FingerprintDecoder> decoder_;
  std::vector<std::optional<FingerprintDecoder>> field_decoders_;
  JsonValueParser parser_;
  FieldNames names_;  // The names of the current row's attributes.
};

Status EncodeJsonValue(std::string_view text, const ValueWriter& out) {
  return JsonValueParser().Parse(text,
                                 [&](json::value value) { return EncodeValue(value, 1, out); });
}

JsonRowParser::JsonRowParser(const ReadOptions& options) : impl_(std::make_unique<Impl>(options)) {}
JsonRowParser::JsonRowParser(JsonRowParser&&) noexcept = default;
JsonRowParser::~JsonRowParser() = default;

Status JsonRowParser::InferLayout(std::span<const std::string_view> sample) {
  return impl_->InferLayout(sample);
}

ObjectSchema JsonRowParser::schema() const { return impl_->schema(); }

Status JsonRowParser::Parse(std::string_view json, Row& row) { return impl_->Parse(json, row); }

bool JsonRowParser::ParseAttributes(std::string_view json, Row& row) {
  return impl_->ParseAttributes(json, row);
}

}  // namespace nearwell::cli
