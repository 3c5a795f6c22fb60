// What each subcommand does, given its parsed arguments.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/output.h"
#include "client/cli/text.h"
#include "client/client.h"
#include "client/readers/fingerprint.h"
#include "client/readers/reader.h"

namespace nearwell::cli {

struct CreateArguments {
  std::string metric;
  std::vector<std::string> fields;  // NAME:METRIC[:INDEX]
  std::optional<std::string> index;
  std::vector<std::string> options;  // KEY=VALUE
  std::optional<std::string> weights;
  std::optional<std::string> covariance_file;
  std::optional<std::string> sample_file;  // The vectors from which to estimate the covariance.
  // Zero leaves the choice to the server.
  uint32_t shard_count = 0;
  uint32_t replica_count = 0;
};

struct ImportArguments {
  std::vector<std::string> files;
  std::string id_prefix;
  bool replace = false;
  bool skip_bad_rows = false;
  std::vector<std::string> types;          // COLUMN=TYPE
  std::vector<std::string> field_columns;  // FIELD=COLUMN
  std::vector<std::string> missing_markers;
  std::optional<double> unless_within;
  std::optional<std::string> delete_filter;
};

// The arguments of the commands that list, count and change items.
struct ItemArguments {
  std::optional<std::string> order_by;
  std::optional<uint32_t> limit;
  std::vector<std::string> assignments;  // NAME=VALUE
  std::vector<std::string> unset;
  std::string condition;
};

struct SearchArguments {
  std::optional<std::string> text;
  std::optional<std::string> vector;
  std::optional<std::string> sparse;
  std::optional<std::string> id;
  std::optional<std::string> queries_file;
  std::string field;
  // Each of these is FIELD=VALUE.
  std::vector<std::string> field_queries;
  std::vector<std::string> weights;
  std::vector<std::string> missing_distances;
  std::optional<std::string> fusion;
  std::optional<uint32_t> fusion_depth;
  std::optional<uint32_t> k;
  std::optional<double> radius;
  std::optional<double> min_similarity;
  std::optional<std::string> dimension_weights;
  std::optional<uint32_t> quota;
  std::optional<double> target_recall;
  std::optional<std::string> ranking;
  std::string filter;
  std::string group_by;
  std::optional<uint32_t> group_size;
  std::string tie_break;
  std::vector<std::string> select;
  bool with_vectors = false;
  bool explain = false;
};

// The arguments of join, cluster and stem that are not in SearchArguments.
struct StructureArguments {
  std::string other;
  std::string other_filter;
  std::vector<std::string> same;
  bool one_to_one = false;
  bool choose_radius = false;
  std::optional<uint32_t> min_size;
  bool hierarchy = false;
  std::optional<std::string> report;
  std::vector<std::string> words;
};

struct BackupArguments {
  std::string file;
  bool replace = false;
  bool check = false;
};

struct Arguments {
  std::string collection;
  Format format = Format::kTable;
  ReadOptions reading;
  CreateArguments create;
  ImportArguments import;
  SearchArguments search;
  StructureArguments structure;
  BackupArguments backup;
  ItemArguments items;
  std::string new_name;
  bool replaces_collection = false;
  std::vector<std::string> ids;
  bool confirmed = false;
  bool with_recall = false;
};

using Command = Status (*)(const Client& client, const Arguments& arguments);

Status RunCreate(const Client& client, const Arguments& arguments);
Status RunList(const Client& client, const Arguments& arguments);
Status RunDescribe(const Client& client, const Arguments& arguments);
Status RunOptimize(const Client& client, const Arguments& arguments);
Status RunDrop(const Client& client, const Arguments& arguments);
Status RunRename(const Client& client, const Arguments& arguments);
Status RunCount(const Client& client, const Arguments& arguments);
Status RunUpdate(const Client& client, const Arguments& arguments);
Status RunImport(const Client& client, const Arguments& arguments);
Status RunSearch(const Client& client, const Arguments& arguments);
Status RunJoin(const Client& client, const Arguments& arguments);
Status RunCluster(const Client& client, const Arguments& arguments);
Status RunStem(const Client& client, const Arguments& arguments);
Status RunGet(const Client& client, const Arguments& arguments);
Status RunDelete(const Client& client, const Arguments& arguments);
Status RunExport(const Client& client, const Arguments& arguments);
Status RunBackup(const Client& client, const Arguments& arguments);
Status RunRestore(const Client& client, const Arguments& arguments);
Status RunNodes(const Client& client, const Arguments& arguments);
Status RunHealth(const Client& client, const Arguments& arguments);

// The columns of a covariance file must match the coordinates of `existing`. If that is null, they
// name the coordinates of the new collection.
StatusOr<v1::CreateCollectionRequest> BuildCreateRequest(const Arguments& arguments,
                                                         const v1::Collection* existing = nullptr);

// Returns `arguments.reading`, completed with the description of `collection`.
StatusOr<ReadOptions> MakeReadOptions(const v1::Collection& collection, const Arguments& arguments);

// Returns the collection of `arguments`, as SelectField() gives it for --field.
StatusOr<v1::Collection> DescribeSelectedField(const Client& client, const Arguments& arguments);

// Parses `text` as the object of a query or a clause.
template <typename Message>
Status SetObject(const std::string& text, ObjectField kind, const ReadOptions& reading,
                 Message& message) {
  Row row;
  row.text = text;
  if (kind == ObjectField::kVector) RETURN_IF_ERROR(row.ParseVector(text));
  if (kind == ObjectField::kSparse) RETURN_IF_ERROR(row.ParseSparse(text));
  if (kind == ObjectField::kBits) {
    ASSIGN_OR_RETURN(const auto decoder,
                     FingerprintDecoder::Create({}, /*is_hex_format=*/true, reading));
    RETURN_IF_ERROR(decoder.ConvertToHex(row.text));
  }
  CopyObject(row, kind, message);
  return OkStatus();
}

// Fills in a SearchRequest, a CountRequest or a Query with whichever of TEXT, --vector, --sparse
// and --id are given. `collection` is a result of SelectField().
template <typename Message>
Status SetQuery(const Arguments& arguments, const v1::Collection& collection, Message& query) {
  const SearchArguments& search = arguments.search;
  const auto has_field = [&](std::string_view kind) {
    return collection.object_field() == kind ||
           std::ranges::contains(collection.fields(), kind, &v1::FieldDescription::object_field);
  };
  if (search.text) {
    const bool is_bits = has_field("bits") && !has_field("text");
    RETURN_IF_ERROR(SetObject(*search.text, is_bits ? ObjectField::kBits : ObjectField::kText,
                              arguments.reading, query));
  }
  if (search.id) query.set_id(*search.id);
  if (search.sparse)
    RETURN_IF_ERROR(SetObject(*search.sparse, ObjectField::kSparse, arguments.reading, query));
  return search.vector ? SetObject(*search.vector, ObjectField::kVector, arguments.reading, query)
                       : OkStatus();
}

// Fills in the fields that searches, joins and clusterings share.
template <typename Request>
void SetSearchScope(const Arguments& arguments, Request& request) {
  request.set_collection(arguments.collection);
  if (arguments.search.k) request.set_k(*arguments.search.k);
  if (arguments.search.radius) request.set_radius(*arguments.search.radius);
  if (arguments.search.min_similarity) request.set_min_similarity(*arguments.search.min_similarity);
  request.set_filter(arguments.search.filter);
  if constexpr (requires { request.field(); }) request.set_field(arguments.search.field);
}

// Fills in the fields that select the items of an UpdateRequest or a DeleteRequest.
template <typename Request>
Status SetWriteTargets(const Arguments& arguments, Request& request) {
  if (arguments.ids.empty() == arguments.search.filter.empty())
    return InvalidArgument("give either ids or a --filter that is not empty");
  request.set_collection(arguments.collection);
  request.mutable_ids()->Add(arguments.ids.begin(), arguments.ids.end());
  request.set_filter(arguments.search.filter);
  request.set_condition(arguments.items.condition);
  return OkStatus();
}

// Returns text such as "2 of 3 items" or, for a filter, "2 items".
inline std::string DescribeTargets(uint32_t changed_count, const Arguments& arguments) {
  if (arguments.ids.empty()) return FormatCount(changed_count, "item");
  return fmt::format("{} of {}", changed_count, FormatCount(arguments.ids.size(), "item"));
}

// Builds the collection's index, and shows the progress on a terminal.
Status Optimize(const Client& client, const std::string& collection, bool new_items_only);

}  // namespace nearwell::cli
