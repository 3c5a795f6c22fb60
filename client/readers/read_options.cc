#include "client/readers/read_options.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace nearwell::cli {
namespace {

std::string_view DescribeObjects(ObjectField field) {
  constexpr std::array kDescriptions = {"vectors", "text", "fingerprints", "sparse vectors"};
  return kDescriptions.at(static_cast<size_t>(field));
}

}  // namespace

std::optional<ColumnType> ReadOptions::FindType(std::string_view name) const {
  const auto found = types.empty() ? types.end() : types.find(ToLower(name));
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

Status ReadOptions::MetricMismatchError(std::string_view finding) const {
  return InvalidArgument("{} takes {}, but {}", metric.empty() ? "the command" : "metric " + metric,
                         DescribeObjects(field), finding);
}

Status ReadOptions::CheckFieldColumns(
    absl::FunctionRef<bool(const std::string&)> has_column) const {
  for (const NamedField& named_field : named_fields) {
    if (!named_field.is_required || has_column(named_field.column)) continue;
    return InvalidArgument(
        "there is no column for the field {}. Name it with --field-column. To store the rows "
        "without it, add an empty one, or "
        "give --field for only the others",
        Quote(named_field.name));
  }
  if (AnyObjectName(has_column) || (allow_id_only && has_column(id_name()))) return OkStatus();
  return InvalidArgument("there is no column for any field, such as {}",
                         Quote(named_fields.front().name));
}

Status ReadOptions::CheckColumnlessFormat(ObjectField content) const {
  if (!named_fields.empty())
    return InvalidArgument(
        "named fields need a table or JSON objects; for queries of one field, give --field");
  if (content != field) {
    return MetricMismatchError(fmt::format("this format contains {}", DescribeObjects(content)));
  }
  return id || object ? InvalidArgument("this format has no columns for --id or --column to select")
                      : OkStatus();
}

StatusOr<std::vector<size_t>> ReadOptions::OrderCoordinates(
    std::span<const std::string> names) const {
  absl::flat_hash_map<std::string, size_t> indexes;
  for (size_t i = 0; i < names.size(); ++i) indexes.try_emplace(ToLower(names[i]), i);
  std::vector<size_t> order;
  bool is_reordered = false;
  for (size_t i = 0; i < schema.coordinates.size(); ++i) {
    if (const auto match = indexes.extract(ToLower(schema.coordinates[i]))) {
      order.push_back(match.mapped());
      is_reordered = is_reordered || match.mapped() != i;
    }
  }
  if (!is_reordered) return std::views::iota(0UZ, names.size()) | std::ranges::to<std::vector>();
  if (order.size() == names.size()) return order;
  return InvalidArgument("--column selects {}, but the collection's coordinates are {}",
                         QuoteAll(names), QuoteAll(schema.coordinates));
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

std::string ToLower(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

std::string QuoteAll(std::span<const std::string> names) {
  constexpr size_t kMaxNames = 12;
  return fmt::format(
      "{}{}", fmt::join(names | std::views::take(kMaxNames) | std::views::transform(Quote), ", "),
      names.size() > kMaxNames ? " and more" : "");
}

}  // namespace nearwell::cli
