#include "core/filter/resolver.h"

#include <charconv>
#include <ranges>

#include "base/dates.h"
#include "base/text.h"
#include "core/space/text/folding.h"

namespace nearwell {
namespace {

using enum ValueType;

constexpr size_t kMaxWarningCount = 10;

// Shortens a part of the request for a message, which gRPC limits in size.
std::string Abbreviate(std::string_view text) { return TruncateUtf8(text, 100); }

template <typename Visitor>
void ForEachAttributeTable(const Snapshot& snapshot, Visitor visit) {
  for (const SegmentView& view : snapshot.segments) view.ForEachAttributeTable(visit);
}

bool IsNonIsoDate(std::string_view text) {
  return !ParseIsoInstant(text) &&
         (ConvertToIso(text, DateOrder::kDayFirst) || ConvertToIso(text, DateOrder::kMonthFirst));
}

// Returns a form of `path` that is equal for names that differ only in letter case or in quoting.
std::u32string FoldCase(const AttributePath& path) {
  std::u32string folded;
  Folding{.letter_case = true}.Apply(fmt::to_string(fmt::join(path, ".")), folded);
  return folded;
}

// Returns a literal of one of `types`, which is `literal` in another spelling where there is one.
std::string SuggestLiteral(const Literal& literal, TypeMask types) {
  const std::string text(literal.is_quoted() ? *GetText(literal.key) : literal.source_text);
  double number = 0;
  const bool is_number =
      !text.empty() && std::from_chars(text.data(), text.data() + text.size(), number).ptr ==
                           text.data() + text.size();
  if ((types & ToMask(kNumber)) != 0) return is_number ? Abbreviate(text) : "1";
  if ((types & ToMask(kString)) != 0) return Quote(text);
  if ((types & ToMask(kDate)) != 0) return R"("2024-03-01")";
  return text == "false" || text == "False" || text == "0" ? "false" : "true";
}

std::string DescribeTypes(TypeMask types) {
  std::vector<std::string> names;
  for (const ValueType type : kValueTypes) {
    if ((types & ToMask(type)) != 0) names.push_back(fmt::format("{}s", GetName(type)));
  }
  return fmt::to_string(fmt::join(names, " and "));
}

Status MakeError(std::string_view field, size_t column, std::string_view message) {
  return WithField(field,
                   InvalidArgument("{}{}: {}", field,
                                   column == 0 ? "" : fmt::format(", column {}", column), message));
}

}  // namespace

StatusOr<Predicate> AttributeResolver::ResolveFilter(const Filter& filter) {
  RETURN_IF_ERROR(ReportMistake(CheckExpression(filter.root, filter.field)));
  return Predicate::Compile(filter.root);
}

StatusOr<AttributePath> AttributeResolver::ResolvePath(std::string_view text,
                                                       std::string_view field) {
  ASSIGN_OR_RETURN(AttributePath path, ParsePath(text, field));
  RETURN_IF_ERROR(ReportMistake(CheckPath(path, {field, 0}).status()));
  return path;
}

bool AttributeResolver::HasOnlyUnknownNames() const {
  return std::ranges::all_of(profiles_, [](const auto& entry) { return entry.second.types == 0; });
}

Status AttributeResolver::CheckExpression(const Expression& expression, std::string_view field) {
  for (const Expression& operand : expression.operands)
    RETURN_IF_ERROR(CheckExpression(operand, field));
  if (expression.kind != Expression::Kind::kComparison) return OkStatus();
  const Comparison& comparison = expression.comparison;
  ASSIGN_OR_RETURN(const ValueProfile profile,
                   CheckPath(comparison.path, {field, comparison.column}));
  for (const Literal& literal : comparison.literals)
    RETURN_IF_ERROR(CheckLiteral(comparison, literal, profile, field));
  return OkStatus();
}

StatusOr<AttributeResolver::ValueProfile> AttributeResolver::CheckPath(const AttributePath& path,
                                                                       Location location) {
  if (path.empty()) return profiles_[path] = {.types = ToMask(kString)};
  if (const auto found = profiles_.find(path); found != profiles_.end()) return found->second;
  RETURN_IF_ERROR(context_.Check());
  ASSIGN_OR_RETURN(const ValueProfile profile, ReadProfile(path));
  profiles_[path] = profile;
  if (profile.types != 0 || snapshot_.CountItems() == 0) return profile;
  ASSIGN_OR_RETURN(const std::optional<AttributePath> variant, FindCaseVariant(path));
  const std::string message =
      fmt::format("no item has the attribute {}", Abbreviate(FormatPath(path)));
  if (variant) {
    return MakeError(
        location.field, location.column,
        fmt::format("{}; {}, so write {}", message,
                    variant->size() == path.size() ? "names are case-sensitive"
                                                   : "a dot outside quotes reaches into an object",
                    Abbreviate(FormatPath(*variant))));
  }
  Warn(location.field, message);
  return profile;
}

StatusOr<AttributeResolver::ValueProfile> AttributeResolver::ReadProfile(
    const AttributePath& path) {
  // The tables' own statistics rule out most types without a lookup.
  TypeMask possible_types = 0;
  ForEachAttributeTable(snapshot_, [&](const AttributeTable& table) {
    const AttributeTable::Path* const listed = table.FindPath(path);
    if (listed != nullptr) possible_types |= listed->types;
    if (listed == nullptr && !table.lists_all_paths()) possible_types = kAllTypes;
  });
  ValueProfile profile;
  for (const ValueType type : kValueTypes) {
    if ((possible_types & ToMask(type)) == 0) continue;
    ASSIGN_OR_RETURN(const std::optional<ItemRef> item,
                     FindAnyMatch(snapshot_, Predicate::CreateLeaf(path, ToMask(type)), context_));
    if (item) profile.types |= ToMask(type);
    if (!item || type != kString) continue;
    IoCounters io;
    ASSIGN_OR_RETURN(const PinnedSlice attributes, snapshot_.ReadAttributes(*item, io));
    ForEachValue(attributes.bytes(), path, [&](const EncodedValue& value) {
      if (value.kind == EncodedValue::Kind::kString && IsNonIsoDate(value.bytes))
        profile.has_non_iso_dates = true;
    });
  }
  return profile;
}

StatusOr<std::optional<AttributePath>> AttributeResolver::FindCaseVariant(
    const AttributePath& path) {
  const std::u32string folded = FoldCase(path);
  if (folded == U"id" && path.front() != "id") return AttributePath();
  if (!paths_by_folded_name_) {
    paths_by_folded_name_.emplace();
    for (const AttributePath& listed : ListPaths(snapshot_))
      paths_by_folded_name_->emplace(FoldCase(listed), listed);
  }
  const auto [first, last] = paths_by_folded_name_->equal_range(folded);
  for (const auto& [name, variant] : std::ranges::subrange(first, last)) {
    ASSIGN_OR_RETURN(const std::optional<ItemRef> item,
                     FindAnyMatch(snapshot_, Predicate::CreateLeaf(variant, kAllTypes), context_));
    if (item) return variant;
  }
  return std::nullopt;
}

Status AttributeResolver::CheckLiteral(const Comparison& comparison, const Literal& literal,
                                       ValueProfile profile, std::string_view field) {
  // The elements of a list are compared in its place, and empty lists suit any literal.
  const TypeMask types = profile.types & ~ToMask(kList);
  const auto has = [&](ValueType type) { return (types & ToMask(type)) != 0; };
  const auto get_name = [&] { return Abbreviate(FormatPath(comparison.path)); };
  const auto fail = [&](std::string_view problem, std::string_view example) {
    return MakeError(
        field, literal.column,
        fmt::format("{}; write {} {} {}", problem, get_name(), comparison.operator_text, example));
  };
  if (types == 0) return OkStatus();
  const ValueType literal_type = GetType(literal.key);
  bool is_comparable = has(literal_type) || (literal.is_quoted() && (has(kString) || has(kDate)));
  if (!is_comparable && literal.is_quoted() && has(kNumber)) {
    ASSIGN_OR_RETURN(is_comparable, HasLargeIntegers(comparison.path));
  }
  if (!is_comparable && types == ToMask(kObject)) {
    return MakeError(
        field, literal.column,
        fmt::format("{0} has only objects; compare a member, as in {0}.name", get_name()));
  }
  if (!is_comparable) {
    const std::string problem = fmt::format("{} has only {}, and {} is not one", get_name(),
                                            DescribeTypes(types), Abbreviate(literal.source_text));
    const bool is_text_test = comparison.op == Comparison::Operator::kStartsWith ||
                              comparison.op == Comparison::Operator::kContains;
    if (comparison.is_range() && literal_type == kNumber && types == ToMask(kString)) {
      return MakeError(field, literal.column,
                       fmt::format("{}; store numbers, as `import --type` can, or write {} {} {} "
                                   "to compare text, in which \"100\" precedes \"20\"",
                                   problem, get_name(), comparison.operator_text,
                                   SuggestLiteral(literal, types)));
    }
    return is_text_test ? MakeError(field, literal.column, problem)
                        : fail(problem, SuggestLiteral(literal, types));
  }
  if (has(kNumber) && has(kString)) {
    Warn(field,
         fmt::format("{} has both numbers and strings, and a literal matches only its own type",
                     get_name()));
  }
  if (!literal.is_quoted() || comparison.path.empty()) return OkStatus();

  const std::string_view text = *GetText(literal.key);
  const bool has_only_dates = has(kDate) && !has(kString);
  const bool is_equality = comparison.op <= Comparison::Operator::kNotIn;
  if (literal_type != kDate &&
      (comparison.is_range() ? IsNonIsoDate(text) || (has_only_dates && !IsPartialIsoDate(text))
                             : is_equality && has_only_dates && IsNonIsoDate(text))) {
    const auto day_first = ConvertToIso(text, DateOrder::kDayFirst);
    const auto month_first = ConvertToIso(text, DateOrder::kMonthFirst);
    const bool is_ambiguous = day_first && month_first && day_first != month_first;
    return fail(fmt::format("{} is not an ISO 8601 date", Quote(text)),
                Quote(is_ambiguous ? "YYYY-MM-DD"
                                   : day_first.value_or(month_first.value_or("YYYY-MM-DD"))));
  }
  if (literal_type == kDate && profile.has_non_iso_dates) {
    const std::string problem = fmt::format(
        "{} has dates that are not ISO 8601, and so are compared only as text; import "
        "them again, or update them to the form YYYY-MM-DD",
        get_name());
    if (!has(kDate)) return MakeError(field, literal.column, problem);
    Warn(field, problem);
  }
  return OkStatus();
}

StatusOr<bool> AttributeResolver::HasLargeIntegers(const AttributePath& path) {
  std::optional<bool>& has_large_integers = profiles_[path].has_large_integers;
  if (!has_large_integers) {
    ASSIGN_OR_RETURN(
        const std::optional<ItemRef> item,
        FindAnyMatch(snapshot_, Predicate::CreateLeaf(path, GetLargeIntegerRanges()), context_));
    has_large_integers = item.has_value();
  }
  return *has_large_integers;
}

Status AttributeResolver::ReportMistake(const Status& status) {
  if (!snapshot_.is_partial || !absl::IsInvalidArgument(status)) return status;
  warnings_.emplace_back(GetStatusMessage(status));
  return OkStatus();
}

void AttributeResolver::Warn(std::string_view field, std::string_view message) {
  std::string warning = fmt::format("{}: {}", field, message);
  if (warnings_.size() < kMaxWarningCount && !std::ranges::contains(warnings_, warning))
    warnings_.push_back(std::move(warning));
}

StatusOr<Selection> SelectItems(const Snapshot& snapshot, std::string_view filter,
                                Warnings& warnings, const TaskContext& context) {
  if (filter.empty())
    return Selection(std::from_range, std::views::transform(snapshot.segments, GetLiveSlots));
  ASSIGN_OR_RETURN(const Filter parsed, Filter::Parse(filter));
  ASSIGN_OR_RETURN(const Predicate predicate,
                   AttributeResolver(snapshot, warnings, context).ResolveFilter(parsed));
  return FindMatches(snapshot, predicate, context);
}

std::set<AttributePath> ListPaths(const Snapshot& snapshot) {
  std::set<AttributePath> paths;
  ForEachAttributeTable(snapshot, [&](const AttributeTable& table) {
    for (const AttributeTable::Path& path : table.paths()) paths.insert(path.names);
  });
  return paths;
}

}  // namespace nearwell
