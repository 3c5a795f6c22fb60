#include "client/readers/json/layout.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "client/readers/json/values.h"

namespace nearwell::cli {
namespace {

// The fields that occur in a file's first rows.
class FieldSummary {
 public:
  explicit FieldSummary(const ReadOptions& options) : options_(options) {}

  void AddRow(std::string_view text) {
    const Status status = parser_.Parse(text, [&](json::value row) {
      if (row.type() == json::json_type::object) {
        for (json::field field : row.get_object()) {
          const std::string name(field.unescaped_key().value());
          AddField(name, field.value());
        }
      } else {
        (CouldBeObject(row, /*is_named=*/true) ? has_bare_object_ : has_other_type_) = true;
      }
      return OkStatus();
    });
    has_syntax_error_ = has_syntax_error_ || !status.ok();
  }

  bool Contains(std::string_view name) const {
    return std::ranges::any_of(names_, std::bind_front(EqualsIgnoreCase, name));
  }
  // The names of the fields that could be the object.
  const std::set<std::string>& candidates() const { return candidates_; }
  bool is_export() const { return is_export_; }

  // Fails if the rows are well-formed, but hold only values of types that the metric does not take.
  Status CheckMetric() const {
    if (!candidates_.empty() || has_bare_object_ || has_syntax_error_ || !has_other_type_)
      return OkStatus();
    if (names_.empty()) return options_.MetricMismatchError("the rows are of another type");
    return options_.MetricMismatchError(
        fmt::format("none of the fields {} has that type; give another --metric, or --column",
                    QuoteAll(std::vector(std::from_range, names_))));
  }

 private:
  void AddField(const std::string& name, json::value value) {
    names_.insert(name);
    if (EqualsIgnoreCase(name, options_.id_name())) return;
    is_export_ = is_export_ || parser_.IsEmptyVector(name, value);
    if (CouldBeObject(value, EqualsIgnoreCase(name, options_.object_name()))) {
      candidates_.insert(name);
    } else {
      has_other_type_ = true;
    }
  }

  // `is_named` means that the object is expected here, so that less evidence suffices.
  bool CouldBeObject(json::value& value, bool is_named) const {
    const json::json_type type = value.type();
    if (options_.field == ObjectField::kSparse)
      return type == json::json_type::object || (is_named && type == json::json_type::string);
    if (options_.field != ObjectField::kVector) {
      return type == json::json_type::string ||
             (is_named && options_.field == ObjectField::kBits && type == json::json_type::number);
    }
    if (type == json::json_type::string) return is_named || IsBracketedList(value.get_string());
    if (type != json::json_type::array) return false;
    std::string_view elements = parser_.PeekElements(value);
    if (elements.starts_with('[')) elements = Trim(elements.substr(1));
    return is_named ? !elements.starts_with(']') : elements.find_first_of("-0123456789") == 0;
  }

  const ReadOptions& options_;
  JsonValueParser parser_;
  std::set<std::string> names_;
  std::set<std::string> candidates_;
  bool has_bare_object_ = false;
  bool has_other_type_ = false;
  bool has_syntax_error_ = false;
  bool is_export_ = false;
};

}  // namespace

StatusOr<JsonLayout> JsonLayout::Infer(std::span<const std::string_view> sample,
                                       const ReadOptions& options) {
  FieldSummary fields(options);
  for (const std::string_view row : sample) fields.AddRow(row);
  JsonLayout layout{.object_name = options.object_name(), .is_export = fields.is_export()};
  if (!options.named_fields.empty()) {
    if (!sample.empty() && !fields.Contains("fields"))
      RETURN_IF_ERROR(options.CheckFieldColumns(std::bind_front(&FieldSummary::Contains, &fields)));
    return layout;
  }
  if (options.object) {
    if (options.field != ObjectField::kVector || !options.object->contains(',')) return layout;
    const std::vector<std::string> names = absl::StrSplit(*options.object, ',');
    ASSIGN_OR_RETURN(const std::vector<size_t> order, options.OrderCoordinates(names));
    for (const size_t index : order) layout.coordinates.push_back(names[index]);
    return layout;
  }
  const bool has_default_name = fields.Contains(layout.object_name);
  const std::vector<std::string>& coordinates = options.schema.coordinates;
  if (!has_default_name && !coordinates.empty() && fields.Contains(coordinates[0])) {
    layout.coordinates = coordinates;
    return layout;
  }
  RETURN_IF_ERROR(fields.CheckMetric());
  if (!has_default_name && fields.candidates().size() == 1) {
    layout.object_name = *fields.candidates().begin();
    layout.is_guessed = true;
    options.on_notice(
        fmt::format("using the {} from {}", GetName(options.field), Quote(layout.object_name)));
  }
  return layout;
}

}  // namespace nearwell::cli
