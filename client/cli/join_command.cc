#include "client/cli/comparison.h"
#include "client/cli/distance_histogram.h"

namespace nearwell::cli {
namespace {

// Formats the attribute that `name` spells, as a filter would. A string has no quotes.
std::string FormatAttribute(const google::protobuf::Struct& attributes, std::string_view name) {
  const auto find_member = [&](std::string_view key) -> const google::protobuf::Value* {
    const auto member = attributes.fields().find(std::string(key));
    return member == attributes.fields().end() ? nullptr : &member->second;
  };
  const bool is_quoted = name.size() > 1 && name.starts_with('"') && name.ends_with('"');
  const size_t point = is_quoted ? std::string_view::npos : name.find('.');
  const auto* const value =
      find_member(is_quoted ? name.substr(1, name.size() - 2) : name.substr(0, point));
  if (value == nullptr || value->has_null_value()) return "";
  if (point != std::string_view::npos && value->has_struct_value())
    return FormatAttribute(value->struct_value(), name.substr(point + 1));
  return value->has_string_value() ? value->string_value() : ToJson(*value);
}

// Prints each pair as a row in which the two items' values are side by side.
class PairPrinter {
 public:
  PairPrinter(const Arguments& arguments, const Comparison& comparison)
      : comparison_(comparison),
        text_columns_(comparison.ListTextColumns()),
        attributes_(arguments.search.select),
        // A table rounds sums, and has no room for their terms.
        prints_terms_(arguments.format == Format::kCsv),
        output_(arguments.format, MakeHeader()) {}

  Output& output() { return output_; }

  Status Print(const v1::Pair& pair) {
    return output_.Print(pair, [&] { output_.AddRow(MakeRow(pair)); });
  }

 private:
  Output::Row MakeHeader() const {
    Output::Row header = {"a", "b", "distance"};
    for (const Output::Row* const names : {&text_columns_, &attributes_}) {
      for (const std::string& name : *names)
        header.insert(header.end(), {"a_" + name, "b_" + name});
    }
    for (const v1::FieldDescription& field : comparison_.collection().fields()) {
      if (prints_terms_) header.push_back("distance_" + field.name());
    }
    return header;
  }

  Output::Row MakeRow(const v1::Pair& pair) const {
    const bool is_sum = comparison_.has_several_fields();
    Output::Row row = {pair.a(), pair.b(),
                       is_sum && !prints_terms_ ? fmt::format("{:.6g}", pair.distance())
                                                : fmt::format("{}", pair.distance())};
    for (const std::string& name : text_columns_) {
      row.push_back(
          output_.TruncateCell(is_sum ? GetFieldText(pair.a_texts(), name) : pair.a_text()));
      row.push_back(
          output_.TruncateCell(is_sum ? GetFieldText(pair.b_texts(), name) : pair.b_text()));
    }
    for (const std::string& name : attributes_) {
      for (const auto* const attributes : {&pair.a_attributes(), &pair.b_attributes()})
        row.push_back(output_.TruncateCell(FormatAttribute(*attributes, name)));
    }
    for (const v1::Hit::ClauseDistance& clause : pair.clauses()) {
      if (prints_terms_)
        row.push_back(clause.has_distance() ? fmt::format("{}", clause.distance()) : "");
    }
    return row;
  }

  const Comparison& comparison_;
  Output::Row text_columns_;
  Output::Row attributes_;
  bool prints_terms_;
  Output output_;
};

}  // namespace

Status RunJoin(const Client& client, const Arguments& arguments) {
  const SearchArguments& search = arguments.search;
  const StructureArguments& structure = arguments.structure;
  if (!search.k && !search.radius && !search.min_similarity && !structure.one_to_one) {
    return InvalidArgument(
        "give --radius or -k, or else --one-to-one; `nearwell describe` shows the distance "
        "distribution");
  }
  ASSIGN_OR_RETURN(const Comparison comparison, Comparison::Create(client, arguments));
  v1::JoinRequest request;
  comparison.Fill(arguments, request);
  request.set_other(structure.other);
  request.set_other_filter(structure.other_filter);
  request.set_one_to_one(structure.one_to_one);
  request.mutable_select()->Add(search.select.begin(), search.select.end());
  request.set_with_text(arguments.format != Format::kJsonLines);

  PairPrinter printer(arguments, comparison);
  uint64_t pair_count = 0;
  std::vector<double> matched_distances;
  RETURN_IF_ERROR(client.Join(request, [&](const v1::JoinResponse& reply) {
    if (reply.has_progress()) printer.output().progress().Show(reply.progress());
    ReportWarnings(reply.warnings());
    pair_count += reply.pairs().size();
    for (const v1::Pair& pair : reply.pairs()) {
      if (structure.one_to_one) matched_distances.push_back(pair.distance());
      RETURN_IF_ERROR(printer.Print(pair));
    }
    return OkStatus();
  }));
  return printer.output().Finish(FormatDistanceHistogram(matched_distances) +
                                 FormatCount(pair_count, "pair") + ".");
}

}  // namespace nearwell::cli
