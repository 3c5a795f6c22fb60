// count and update.
#include "client/cli/commands.h"
#include "client/readers/json/row_parser.h"
#include "client/readers/text_buffer.h"

namespace nearwell::cli {
namespace {

// Adds NAME=VALUE to `attributes`. The value is JSON, or else is taken as a string.
Status ParseAssignment(const std::string& assignment, google::protobuf::Struct& attributes) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || !ValidateText(assignment).ok())
    return InvalidArgument("--set is {}; expected NAME=VALUE in UTF-8", Quote(assignment));
  std::string name = assignment.substr(0, equals);
  if (name.size() >= 2 && name.starts_with('"') && name.ends_with('"')) {
    name = name.substr(1, name.size() - 2);
  } else if (name.contains('.')) {
    return InvalidArgument(
        "--set {} has a dot, but only a whole attribute can be set; give all of its value as JSON, "
        "or put a name that has a dot in double quotes",
        Quote(name));
  }
  const std::string text = assignment.substr(equals + 1);
  std::string encoded;
  google::protobuf::Struct member;
  if (EncodeJsonValue(text, ValueWriter(encoded, name)).ok() && member.ParseFromString(encoded)) {
    (*attributes.mutable_fields())[name] = member.fields().at(name);
  } else if (text.find_first_of("[{\"") == 0) {
    return InvalidArgument("--set {} starts as JSON does, but is not valid JSON",
                           Quote(assignment));
  } else {
    (*attributes.mutable_fields())[name].set_string_value(text);
  }
  return OkStatus();
}

std::string FormatGroupValue(const google::protobuf::Value& value) {
  if (value.has_null_value()) return "";
  return value.has_string_value() ? value.string_value() : ToJson(value);
}

}  // namespace

Status RunCount(const Client& client, const Arguments& arguments) {
  const SearchArguments& search = arguments.search;
  v1::CountRequest request;
  request.set_collection(arguments.collection);
  request.set_filter(search.filter);
  request.set_group_by(search.group_by);
  request.set_max_groups(arguments.items.limit.value_or(0));
  if (search.radius) request.set_radius(*search.radius);
  if (search.min_similarity) request.set_min_similarity(*search.min_similarity);
  ASSIGN_OR_RETURN(const v1::Collection collection, DescribeSelectedField(client, arguments));
  request.set_field(arguments.search.field);
  RETURN_IF_ERROR(SetQuery(arguments, collection, request));
  ASSIGN_OR_RETURN(const v1::CountResponse reply, client.Count(request));
  ReportWarnings(reply.warnings());
  if (search.group_by.empty())
    return Report(arguments.format, reply, std::to_string(reply.count()));
  Output output(arguments.format, {search.group_by, "count"});
  RETURN_IF_ERROR(output.Print(reply, [&] {
    for (const v1::CountResponse::Group& group : reply.groups())
      output.AddRow({FormatGroupValue(group.value()), std::to_string(group.count())});
  }));
  return output.Finish(fmt::format("{} in {}.", FormatCount(reply.count(), "item"),
                                   FormatCount(reply.group_count(), "group")));
}

Status RunUpdate(const Client& client, const Arguments& arguments) {
  v1::UpdateRequest request;
  RETURN_IF_ERROR(SetWriteTargets(arguments, request));
  for (const std::string& assignment : arguments.items.assignments)
    RETURN_IF_ERROR(ParseAssignment(assignment, *request.mutable_set()));
  request.mutable_unset()->Add(arguments.items.unset.begin(), arguments.items.unset.end());
  ASSIGN_OR_RETURN(const v1::UpdateResponse reply, client.Update(request));
  ReportWarnings(reply.warnings());
  return Report(arguments.format, reply,
                fmt::format("Updated {}.", DescribeTargets(reply.updated(), arguments)));
}

}  // namespace nearwell::cli
