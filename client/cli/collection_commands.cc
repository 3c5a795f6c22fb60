// create, list, describe, optimize, rename and drop.
#include <cmath>
#include <iostream>

#include "base/coordinate_names.h"
#include "base/text.h"
#include "client/cli/collection_schema.h"
#include "client/cli/commands.h"
#include "client/cli/covariance.h"
#include "client/cli/distance_histogram.h"
#include "client/cli/fields.h"

namespace nearwell::cli {
namespace {

template <typename Map>
std::string FormatSettings(const Map& settings) {
  constexpr size_t kMaxValueBytes = 100;  // The option `columns` may have thousands of names.
  std::vector<std::string> pairs;
  for (const auto& [name, value] : settings) {
    pairs.push_back(
        fmt::format("{}={}", name, TruncateUtf8(fmt::to_string(value), kMaxValueBytes)));
  }
  std::ranges::sort(pairs);
  return fmt::format("{}", fmt::join(pairs, " "));
}

std::string DescribeAttribute(const v1::Attribute& attribute) {
  std::vector<std::string> types;
  for (const auto& [type, count] : attribute.types())
    types.push_back(count == attribute.items() ? type : fmt::format("{} in {}", type, count));
  std::ranges::sort(types);
  return fmt::format("{}: {}", FormatCount(attribute.items(), "item"), fmt::join(types, ", "));
}

Status PrintRecall(const v1::Collection& collection, Format format) {
  Output::Row header = {"quota", "recall", "proven_exact", "examined", "micros", "target_recall"};
  if (!collection.fields().empty()) header.emplace_back("field");
  Output output(format, std::move(header));
  bool has_trials = false;
  const auto add_trials = [&](const auto& description, const std::string& field) {
    std::vector<v1::QuotaTrial> trials(std::from_range, description.quota_trials());
    // The exact search stays last.
    if (!trials.empty()) trials.insert_range(trials.end() - 1, description.target_trials());
    for (const v1::QuotaTrial& trial : trials) {
      Output::Row row = {
          trial.has_quota() ? std::to_string(trial.quota()) : "none",
          fmt::format("{:.3f}", trial.recall()),
          fmt::format("{:.2f}", trial.exact_share()),
          fmt::format("{:.0f}", trial.examined()),
          fmt::format("{:.0f}", trial.micros()),
          trial.has_target_recall() ? fmt::format("{}", trial.target_recall()) : "none"};
      if (!field.empty()) row.push_back(field);
      output.AddRow(std::move(row));
      has_trials = true;
    }
  };
  RETURN_IF_ERROR(output.Print(collection, [&] {
    add_trials(collection, "");
    for (const v1::FieldDescription& field : collection.fields()) add_trials(field, field.name());
  }));
  return output.Finish(
      !has_trials
          ? "--recall requires at least 2 items."
          : "Measured for the 10 nearest neighbours of sampled items, one search at a time.");
}

void AddDistances(const v1::DistanceProfile& distances, Output& output) {
  if (distances.intrinsic_dimension() > 0) {
    output.AddRow({"intrinsic dimension", fmt::format("{:.1f}", distances.intrinsic_dimension())});
  }
  output.AddRow({"nearest item", fmt::format("median distance {:.6g}", distances.nearest())});
  output.AddRow(
      {"tenth nearest item", fmt::format("median distance {:.6g}", distances.tenth_nearest())});
  output.AddRow({"random pairs", fmt::format("mean distance {:.6g}, standard deviation {:.3g}",
                                             distances.mean(), distances.standard_deviation())});
  double max_share = 0;
  for (const auto& bin : distances.histogram()) max_share = std::max(max_share, bin.share());
  for (const auto& bin : distances.histogram()) {
    output.AddRow(
        {bin.from() == bin.to() ? fmt::format("  at {:.6g}", bin.to())
                                : fmt::format("  {:.6g} to {:.6g}", bin.from(), bin.to()),
         fmt::format("{:5.1f}%{}", 100 * bin.share(), FormatBar(bin.share(), max_share))});
  }
}

// `description` is a Collection or a FieldDescription.
template <typename Description>
void AddSettings(const Description& description, Output& output) {
  output.AddRow({"metric", GetName(description.metric())});
  output.AddRow({"index", GetName(description.index())});
  if (!description.options().empty())
    output.AddRow({"options", FormatSettings(description.options())});
  if (description.dimension() > 0)
    output.AddRow({"dimension", std::to_string(description.dimension())});
}

template <typename Message>
std::string DescribeIndex(const Message& message) {
  const std::string parameters = FormatSettings(message.parameters());
  return GetName(message.index()) + (parameters.empty() ? "" : " " + parameters);
}

std::string DescribeIndexes(const v1::Segment& segment) {
  std::vector<std::string> indexes;
  for (const auto& field : segment.fields())
    indexes.push_back(field.name() + " " + DescribeIndex(field));
  return indexes.empty() ? DescribeIndex(segment) : fmt::to_string(fmt::join(indexes, ", "));
}

std::string DescribeMetrics(const v1::Collection& collection) {
  std::vector<std::string> fields;
  for (const v1::FieldDescription& field : collection.fields())
    fields.push_back(field.name() + ":" + GetName(field.metric()));
  return fields.empty() ? GetName(collection.metric()) : fmt::to_string(fmt::join(fields, " "));
}

}  // namespace

StatusOr<v1::Collection> DescribeSelectedField(const Client& client, const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::Collection collection, client.Describe(arguments.collection));
  return SelectField(std::move(collection), arguments.search.field);
}

StatusOr<ReadOptions> MakeReadOptions(const v1::Collection& collection,
                                      const Arguments& arguments) {
  ReadOptions options = arguments.reading;
  if (!collection.fields().empty()) {
    if (options.object)
      return InvalidArgument(
          "--column does not apply to named fields; each is read from the column of its name");
    options.field = ObjectField::kText;
    options.named_fields = ListNamedFields(collection);
    const std::vector<std::string>& flags = arguments.create.fields;
    for (NamedField& field : options.named_fields) {
      const auto is_its_flag = [&](const std::string& flag) {
        return flag.starts_with(field.name + ":");
      };
      field.is_required = !arguments.search.queries_file &&
                          (flags.empty() || std::ranges::any_of(flags, is_its_flag));
    }
  }
  for (const std::string& assignment : arguments.import.field_columns) {
    ASSIGN_OR_RETURN(auto parsed, ParseFieldAssignment("--field-column", assignment, collection));
    if (const std::string first = ToLower(parsed.second.substr(0, parsed.second.find(',')));
        parsed.first.metric() == v1::HAVERSINE && parsed.second.contains(',') &&
        IsLongitudeName(first)) {
      return InvalidArgument("--field-column is {}; metric haversine expects the latitude first",
                             Quote(assignment));
    }
    std::ranges::find(options.named_fields, parsed.first.name(), &NamedField::name)->column =
        std::move(parsed.second);
  }
  if (!options.named_fields.empty()) return options;
  options.field = ParseObjectField(collection.object_field());
  options.metric = GetName(collection.metric());
  options.dimension = collection.dimension();
  ASSIGN_OR_RETURN(options.schema, GetSchema(collection.options()));
  options.has_unnamed_vectors = options.schema.coordinates.empty() && collection.items() > 0;
  return options;
}

StatusOr<v1::CreateCollectionRequest> BuildCreateRequest(const Arguments& arguments,
                                                         const v1::Collection* existing) {
  const CreateArguments& create = arguments.create;
  v1::CreateCollectionRequest request;
  request.set_collection(arguments.collection);
  if (create.metric.empty() && create.fields.empty())
    return InvalidArgument("give --metric, or a --field for each field");
  ASSIGN_OR_RETURN(const v1::Metric metric, create.fields.empty()
                                                ? ParseName<v1::Metric>("--metric", create.metric)
                                                : v1::METRIC_UNSPECIFIED);
  ASSIGN_OR_RETURN(const v1::Index index,
                   ParseName<v1::Index>("--index", create.index.value_or("auto")));
  request.set_metric(metric);
  request.set_index(index);
  request.set_shards(create.shard_count);
  request.set_replicas(create.replica_count);
  for (const std::string& option : create.options) {
    const size_t equals = option.find('=');
    if (equals == std::string::npos) {
      return InvalidArgument("--option is {}; expected KEY=VALUE", Quote(option));
    }
    (*request.mutable_options())[option.substr(0, equals)] = option.substr(equals + 1);
  }
  if (create.weights) {
    std::vector<double> weights;
    RETURN_IF_ERROR(ParseNumbers(*create.weights, weights));
    request.mutable_weights()->Add(weights.begin(), weights.end());
  }
  ReadOptions reading = arguments.reading;
  ASSIGN_OR_RETURN(reading.schema,
                   GetSchema(existing != nullptr ? existing->options() : request.options()));
  if (create.covariance_file || create.sample_file) {
    ASSIGN_OR_RETURN(const Covariance covariance,
                     create.covariance_file ? ReadCovariance(*create.covariance_file)
                                            : EstimateCovariance(*create.sample_file, reading));
    request.mutable_covariance()->Add(covariance.values.begin(), covariance.values.end());
    if (!reading.schema.coordinates.empty() && !covariance.schema.coordinates.empty() &&
        !std::ranges::equal(reading.schema.coordinates, covariance.schema.coordinates,
                            EqualsIgnoreCase)) {
      return InvalidArgument("the covariance has the columns {}; expected {}",
                             QuoteAll(covariance.schema.coordinates),
                             QuoteAll(reading.schema.coordinates));
    }
    if (existing == nullptr && create.fields.empty())
      AddSchema(covariance.schema, *request.mutable_options());
  }
  if (!create.fields.empty()) RETURN_IF_ERROR(AddFields(create.fields, request));
  return request;
}

Status RunCreate(const Client& client, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::CreateCollectionRequest request, BuildCreateRequest(arguments));
  ASSIGN_OR_RETURN(const v1::Collection collection, client.Create(request));
  return Report(arguments.format, collection, fmt::format("Created {}.", arguments.collection));
}

Status RunList(const Client& client, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::vector<v1::Collection> collections, client.List());
  Output output(arguments.format, {"collection", "metric", "index", "dimension", "items"});
  for (const v1::Collection& c : collections) {
    if (c.has_error()) Warn(c.error());
    RETURN_IF_ERROR(output.Print(c, [&] {
      output.AddRow({c.collection(), DescribeMetrics(c), GetName(c.index()),
                     c.dimension() == 0 ? "" : std::to_string(c.dimension()),
                     c.has_error() ? "corrupt" : std::to_string(c.items())});
    }));
  }
  return output.Finish(collections.empty() ? "There are no collections." : "");
}

Status RunDescribe(const Client& client, const Arguments& arguments) {
  v1::GetCollectionRequest request;
  request.set_collection(arguments.collection);
  request.set_with_recall(arguments.with_recall);
  request.set_with_distances(!arguments.with_recall);
  request.set_with_attributes(!arguments.with_recall);
  ASSIGN_OR_RETURN(const v1::Collection collection, client.Describe(request));
  if (arguments.with_recall) return PrintRecall(collection, arguments.format);
  Output output(arguments.format, {"property", "value"});
  RETURN_IF_ERROR(output.Print(collection, [&] {
    output.AddRow({"collection", collection.collection()});
    if (collection.fields().empty()) AddSettings(collection, output);
    if (collection.shards() > 0) {
      output.AddRow({"shards", std::to_string(collection.shards())});
      output.AddRow({"replicas", std::to_string(collection.replicas())});
    }
    output.AddRow({"items", std::to_string(collection.items())});
    output.AddRow({"unindexed items", std::to_string(collection.unindexed_items())});
    for (const v1::Attribute& attribute : collection.attributes())
      output.AddRow({"attribute " + attribute.name(), DescribeAttribute(attribute)});
    for (int i = 0; const v1::Segment& segment : collection.segments()) {
      output.AddRow(
          {fmt::format("segment {}", ++i),
           fmt::format("{}: {}, {} deleted, {:.1f} MB in {} ({} of objects)",
                       DescribeIndexes(segment), FormatCount(segment.items(), "item"),
                       segment.deleted_items(), static_cast<double>(segment.bytes()) / 1e6,
                       FormatCount(segment.pages(), "page"), segment.object_pages())});
    }
    if (collection.has_distances()) AddDistances(collection.distances(), output);
    for (const v1::FieldDescription& field : collection.fields()) {
      output.AddRow({"field " + field.name(), FormatCount(field.items(), "item")});
      AddSettings(field, output);
      if (field.has_distances()) AddDistances(field.distances(), output);
    }
  }));
  return output.Finish();
}

Status Optimize(const Client& client, const std::string& collection, bool new_items_only) {
  v1::OptimizeRequest request;
  request.set_collection(collection);
  request.set_new_items_only(new_items_only);
  Progress progress;
  return client.Optimize(
      request, [&](const std::string& stage) { progress.Show("Building the index: " + stage); });
}

Status RunOptimize(const Client& client, const Arguments& arguments) {
  RETURN_IF_ERROR(Optimize(client, arguments.collection, /*new_items_only=*/false));
  ASSIGN_OR_RETURN(const v1::Collection collection, client.Describe(arguments.collection));
  return Report(arguments.format, collection,
                fmt::format("Optimized {}: {} in {}.", arguments.collection,
                            FormatCount(collection.items(), "item"),
                            FormatCount(collection.segments().size(), "segment")));
}

Status RunRename(const Client& client, const Arguments& arguments) {
  RETURN_IF_ERROR(
      client.Rename(arguments.collection, arguments.new_name, arguments.replaces_collection));
  return Report(arguments.format, v1::RenameCollectionResponse(),
                fmt::format("Renamed {} to {}.", arguments.collection, arguments.new_name));
}

Status RunDrop(const Client& client, const Arguments& arguments) {
  if (!arguments.confirmed && isatty(STDIN_FILENO) != 0) {
    ASSIGN_OR_RETURN(const v1::Collection collection, client.Describe(arguments.collection));
    fmt::print(stderr, "Permanently delete {} and its {}? [y/N] ", collection.collection(),
               FormatCount(collection.items(), "item"));
    std::string reply;
    std::getline(std::cin, reply);
    absl::AsciiStrToLower(&reply);
    if (reply != "y" && reply != "yes") return absl::CancelledError("nothing was dropped");
  }
  RETURN_IF_ERROR(client.Drop(arguments.collection));
  return Report(arguments.format, v1::DropCollectionResponse(),
                fmt::format("Dropped {}.", arguments.collection));
}

}  // namespace nearwell::cli
