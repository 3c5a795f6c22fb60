#include "client/cli/subcommands.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include "base/limits.h"

namespace nearwell::cli {
namespace {

// CLI11 would read a number with leading zeros as octal.
std::string StripLeadingZeros(const std::string& number) {
  return number.substr(
      std::min(number.find_first_not_of('0'), std::max<size_t>(number.size(), 1) - 1));
}

class SubcommandBuilder {
 public:
  SubcommandBuilder(CLI::App& app, Arguments& arguments, Command& command)
      : app_(app), arguments_(arguments), command_(command) {}

  void AddAll() {
    CLI::App& create = AddCollectionCommand("create", "Create an empty collection", RunCreate,
                                            "create points --metric l2");
    AddSettings(create);
    AddReadingFlags(create, arguments_.reading);
    AddImport();
    AddSearch();
    AddJoin();
    AddCluster();
    AddStem();
    AddCommand("list", "List the collections", RunList, "list");
    AddCollectionCommand("describe", "Show a collection's settings, indexes and distances",
                         RunDescribe, "describe points")
        .add_flag("--recall", arguments_.with_recall,
                  "Measure recall and time under quotas and target recalls");
    AddCollectionCommand("get", "Print items", RunGet, "get points a b")
        .add_option("ID", arguments_.ids)
        ->required();
    AddCount();
    AddUpdateAndDelete();
    AddExport();
    AddCollectionCommand("optimize", "Rebuild the index and free the space of deleted items",
                         RunOptimize, "optimize points");
    AddCollectionCommand("drop", "Delete a collection and all its items", RunDrop, "drop points")
        .add_flag("-y,--yes", arguments_.confirmed, "Do not prompt for confirmation");
    AddRename();
    AddBackups();
    AddCommand("nodes", "List the nodes of a cluster, with their shards and lag", RunNodes,
               "nodes\nnodes points")
        .add_option("NAME", arguments_.collection, "Show only the shards of this collection");
    AddCommand("health", "Succeed if the server is running and accepts writes", RunHealth,
               "health");
  }

 private:
  void AddBackups() {
    BackupArguments& files = arguments_.backup;
    CLI::App& backup = AddCollectionCommand(
        "backup", "Write a snapshot of a collection without blocking its reads or writes",
        RunBackup, "backup points points.backup");
    backup.add_option("FILE", files.file, "The backup file, or - for standard output")->required();
    backup.add_flag("--replace", files.replace, "Overwrite FILE once the new backup is complete");
    CLI::App& restore = AddCollectionCommand("restore", "Create a collection from a backup",
                                             RunRestore, "restore points points.backup");
    restore.add_option("FILE", files.file, "The backup file, or - for standard input")->required();
    restore.add_flag("--check", files.check, "Verify the backup's integrity without restoring it");
    AddPlacement(restore);
  }

  // Adds the flags that spread a new collection over the nodes of a cluster.
  void AddPlacement(CLI::App& subcommand) {
    const auto add = [&](const char* name, uint32_t& count, const char* help) {
      subcommand.add_option(name, count, help)
          ->transform(StripLeadingZeros)
          ->check(CLI::Range(size_t{1}, limits::kShards).description(""));
    };
    add("--shards", arguments_.create.shard_count,
        "In a cluster: the number of shards; by default one for each node");
    add("--replicas", arguments_.create.replica_count,
        "In a cluster: the number of nodes that serve each shard; 2 by default");
  }

  CLI::App& AddCommand(const std::string& name, const std::string& summary, Command command,
                       std::string_view example) {
    CLI::App& subcommand = *app_.add_subcommand(name, summary);
    subcommand.callback([&chosen = command_, command] { chosen = command; });
    subcommand.footer(
        "Every command also takes --format, --server and the other flags of `nearwell "
        "--help`.\n\n" +
        FormatExamples(example));
    return subcommand;
  }

  // Adds a command whose first argument is a collection.
  CLI::App& AddCollectionCommand(const std::string& name, const std::string& summary,
                                 Command command, std::string_view example) {
    CLI::App& subcommand = AddCommand(name, summary, command, example);
    subcommand.add_option("NAME", arguments_.collection, "The collection")->required();
    return subcommand;
  }

  static void AddReadingFlags(CLI::App& command, ReadOptions& options) {
    static const std::map<std::string, DecimalMark> kMarks = {{"point", DecimalMark::kPoint},
                                                              {"comma", DecimalMark::kComma}};
    const auto add = [&](const char* name, const char* type, auto& value, const std::string& help) {
      return command.add_option(name, value, help)->type_name(type)->group("Reading files");
    };
    add("--column,--text", "COLUMN", options.object,
        "The object column, by name or 1-based number; for a vector, also x,y or v0:v99");
    add("--input-format", "NAME", options.format,
        "The format, instead of detecting it: " + ListFormats());
    add("--encoding", "NAME", options.encoding,
        "The text encoding, if not UTF-8, such as windows-1252, utf-16le or shift_jis");
    add("--separator", "CHAR|tab", options.separator, "The cell separator of a table")
        ->transform([](const std::string& text) {
          if (text == "tab" || text == "\\t") return std::string("\t");
          if (text.size() != 1 || absl::ascii_isalnum(text[0]) || text == "\"") {
            throw CLI::ValidationError("expected one punctuation mark, a space, or tab");
          }
          return text;
        });
    add("--decimal", "point|comma", options.decimal, "The decimal mark of every column")
        ->transform(CLI::CheckedTransformer(kMarks).description(""));
    add("--base", "2|10|16", options.base, "The base of fingerprints that have only decimal digits")
        ->check(CLI::IsMember({2, 10, 16}).description(""));
    const auto add_switch = [&](const char* names, std::optional<bool>& value, const char* help) {
      command.add_flag_function(
                 names, [&value](int64_t count) { value = count > 0; }, help)
          ->group("Reading files");
    };
    add_switch("--header,!--no-header", options.header, "Whether a table has a header");
    add_switch("--quotes,!--no-quotes", options.quotes,
               "Whether quotes enclose cells, or are text");
  }

  // Adds the flags that configure a new collection.
  void AddSettings(CLI::App& subcommand) {
    CreateArguments& create = arguments_.create;
    CLI::Option* const metric =
        subcommand.add_option("--metric", create.metric, ListNames(*v1::Metric_descriptor()));
    CLI::Option* const index =
        subcommand.add_option("--index", create.index, ListNames(*v1::Index_descriptor()));
    subcommand
        .add_option("--field", create.fields,
                    "A named field, which a file has in the column of that name")
        ->type_name("NAME:METRIC[:INDEX]")
        ->allow_extra_args(false)
        ->excludes(metric, index);
    subcommand.add_option("--option", create.options, "An option of the metric or index")
        ->type_name("[FIELD.]KEY=VALUE")
        ->allow_extra_args(false);
    subcommand.add_option("--weights", create.weights, "For mahalanobis: a weight per dimension")
        ->type_name("1,2,3");
    CLI::Option* const matrix = subcommand
                                    .add_option("--covariance", create.covariance_file,
                                                "For mahalanobis: the covariance matrix")
                                    ->type_name("FILE");
    subcommand
        .add_option("--covariance-from", create.sample_file,
                    "For mahalanobis: vectors from which to estimate the covariance matrix")
        ->type_name("FILE")
        ->excludes(matrix);
    AddPlacement(subcommand);
  }

  void AddImport() {
    CLI::App& subcommand = AddCollectionCommand(
        "import", "Store and index the rows of files; with --metric, create the collection",
        RunImport,
        "import points points.npy --metric l2\n"
        "import names customers.csv --metric edit --id account --text name\n"
        "import notes notes/ --metric tfidf\n"
        "import docs docs.jsonl --field embedding:cosine --field body:bm25");
    subcommand
        .add_option("FILE", arguments_.import.files,
                    "CSV, TSV, JSON, JSON Lines, text, .npy, .npz, .fvecs, .bvecs or .fps, "
                    "optionally gzipped; a directory of text files; or - for standard input")
        ->required();
    AddSettings(subcommand);
    AddRepeated(subcommand, "--missing", "TEXT", arguments_.import.missing_markers,
                "A text, such as N/A, that means that a row lacks a named field");
    AddRepeated(subcommand, "--field-column", "FIELD=COLUMN", arguments_.import.field_columns,
                "Read a named field from a column of another name; in a table, also from several: "
                "first,last");
    subcommand
        .add_option("--id", arguments_.reading.id,
                    "The column of ids; by default `id`, if there is one")
        ->type_name("COLUMN");
    subcommand.add_option(
        "--id-prefix", arguments_.import.id_prefix,
        "The prefix of implicit ids: row positions, file paths and inferred id columns");
    subcommand.add_flag("--replace", arguments_.import.replace,
                        "Allow implicit ids to overwrite stored items");
    CLI::Option* const skip_bad_rows = subcommand.add_flag(
        "--skip-bad-rows", arguments_.import.skip_bad_rows,
        "List invalid rows and duplicate ids on standard error, and store the rest");
    subcommand
        .add_option("--type", arguments_.import.types,
                    "The type of an attribute column: " + ListColumnTypes())
        ->type_name("COLUMN=TYPE")
        ->allow_extra_args(false);
    subcommand
        .add_option("--unless-within", arguments_.import.unless_within,
                    "Skip a row that is within this distance of another item")
        ->type_name("R");
    AddField(subcommand, "--within-field", "The field that --unless-within compares");
    subcommand
        .add_option("--delete-filter", arguments_.import.delete_filter,
                    "Delete the items that match, and store the rows, as one write")
        ->type_name("EXPR")
        ->excludes(skip_bad_rows);
    AddCondition(subcommand);
    AddReadingFlags(subcommand, arguments_.reading);
  }

  void AddFilter(CLI::App& subcommand) {
    subcommand
        .add_option("--filter", arguments_.search.filter,
                    "Use only the items that match, as in: lang = \"en\" AND year > 2020")
        ->type_name("EXPR");
  }

  void AddField(CLI::App& subcommand, const char* flag = "--field",
                const char* help = "The named field to compare") {
    subcommand.add_option(flag, arguments_.search.field, help)->type_name("NAME");
  }

  static void AddRepeated(CLI::App& subcommand, const char* flag, const char* type,
                          std::vector<std::string>& values, const char* help) {
    subcommand.add_option(flag, values, help)->type_name(type)->allow_extra_args(false);
  }

  void AddMinSimilarity(CLI::App& subcommand) {
    subcommand
        .add_option("--min-similarity", arguments_.search.min_similarity,
                    "In place of --radius: the least cosine, inner product or other similarity")
        ->excludes("--radius");
  }

  void AddClauseSettings(CLI::App& subcommand, const char* weight_help) {
    AddRepeated(subcommand, "--weight", "FIELD=W", arguments_.search.weights, weight_help);
    AddRepeated(subcommand, "--missing-distance", "FIELD=D", arguments_.search.missing_distances,
                "In a sum, the distance of an item that lacks the field");
  }

  // Adds the flags that say how a join or a clustering compares items.
  void AddComparison(CLI::App& subcommand) {
    AddField(subcommand, "--field", "The only field to compare");
    AddClauseSettings(subcommand,
                      "Compare the fields named so, at these weights; by default all, at 1");
    AddRepeated(subcommand, "--same", "ATTRIBUTE", arguments_.structure.same,
                "Link only items that have equal values of this attribute");
  }

  void AddClauses(CLI::App& subcommand) {
    SearchArguments& search = arguments_.search;
    AddRepeated(subcommand, "--query", "FIELD=VALUE", search.field_queries,
                "A clause of the query: a text, a vector or bits");
    AddClauseSettings(subcommand, "The weight of a field's clause; 1 by default");
    subcommand.add_option("--fusion", search.fusion,
                          "How clauses are combined: " + ListNames(*v1::Fusion_descriptor()));
    subcommand
        .add_option("--fusion-depth", search.fusion_depth,
                    "The hits of each clause that rrf ranks; 100 by default")
        ->transform(StripLeadingZeros);
  }

  void AddQuery(CLI::App& subcommand) {
    SearchArguments& search = arguments_.search;
    subcommand.add_option("TEXT", search.text, "The query: this text, or these bits in hex");
    subcommand.add_option("--vector", search.vector, "The query: this vector")->type_name("1,2,3");
    subcommand.add_option("--sparse", search.sparse, "The query: this sparse vector")
        ->type_name("3:0.5,7:1");
    subcommand.add_option("--id", search.id, "The query: this stored item")->type_name("ID");
    AddField(subcommand);
  }

  void AddSearch() {
    SearchArguments& search = arguments_.search;
    CLI::App& subcommand = AddCollectionCommand(
        "search", "Find the nearest items, or all within a radius", RunSearch,
        "search points --vector 1,2,3 -k 5\n"
        "search words recieve --radius 2\n"
        "search docs --query body='wing flutter' --query embedding=1,0 --weight body=2\n"
        "search points --queries queries.csv --filter 'year >= 2020' --format csv");
    AddQuery(subcommand);
    AddClauses(subcommand);
    subcommand.add_option("--queries", search.queries_file, "Search with each row of a file")
        ->type_name("FILE");
    AddReadingFlags(subcommand, arguments_.reading);
    subcommand
        .add_option("-k", search.k, "The maximum number of hits; 10 unless --radius is given")
        ->transform(StripLeadingZeros);
    subcommand.add_option("--radius", search.radius, "The maximum distance");
    AddMinSimilarity(subcommand);
    subcommand
        .add_option("--weights", search.dimension_weights,
                    "For l2 and mahalanobis: this search's weight for each dimension")
        ->type_name("1,2,3");
    AddFilter(subcommand);
    subcommand
        .add_option("--group-by", search.group_by,
                    "Limit the hits that share a value of this attribute")
        ->type_name("NAME");
    subcommand.add_option("--group-size", search.group_size, "That limit; 1 by default")
        ->transform(StripLeadingZeros);
    subcommand
        .add_option(
            "--tie-break", search.tie_break,
            "Order equal distances by this attribute; a leading minus sign reverses the order")
        ->type_name("NAME");
    AddSelect(subcommand);
    subcommand
        .add_option("--quota", search.quota,
                    "The maximum number of items to examine; see `describe --recall`")
        ->transform(StripLeadingZeros);
    subcommand.add_option(
        "--target-recall", search.target_recall,
        "Stop once this share of the k nearest, such as 0.99, is expected to be found");
    subcommand.add_option("--ranking", search.ranking,
                          "The order in which zones are visited under --quota: " +
                              ListNames(*v1::Ranking_descriptor()));
    subcommand.add_flag("--with-vectors", search.with_vectors, "Print the hits' vectors or bits");
    subcommand.add_flag("--explain", search.explain,
                        "Show the nodes and blocks visited, the blocks pruned and the pages read");
  }

  void AddJoin() {
    CLI::App& subcommand = AddCollectionCommand(
        "join", "Find all the pairs of items that are near each other", RunJoin,
        "join names watchlist --radius 2\n"
        "join customers accounts --one-to-one --weight name=1 --weight city=0.5 --same country");
    subcommand.add_option("OTHER", arguments_.structure.other,
                          "A second collection, whose items are paired with those of NAME");
    AddComparison(subcommand);
    subcommand.add_option("-k", arguments_.search.k, "Pair each item with its k nearest")
        ->transform(StripLeadingZeros);
    subcommand.add_option("--radius", arguments_.search.radius, "The maximum distance");
    AddMinSimilarity(subcommand);
    subcommand.add_flag("--one-to-one", arguments_.structure.one_to_one,
                        "Take pairs nearest first, and use each item at most once");
    AddSelect(subcommand, "Print these attributes of both items");
    AddFilter(subcommand);
    subcommand
        .add_option("--other-filter", arguments_.structure.other_filter,
                    "The filter for the items of OTHER")
        ->type_name("EXPR");
  }

  void AddCluster() {
    SearchArguments& search = arguments_.search;
    StructureArguments& structure = arguments_.structure;
    CLI::App& subcommand =
        AddCollectionCommand("cluster", "Cluster the items, and flag outliers", RunCluster,
                             "cluster points --report clusters.html");
    AddComparison(subcommand);
    subcommand.add_option("-k", search.k, "Link items that are each among the other's k nearest")
        ->transform(StripLeadingZeros);
    subcommand
        .add_option_function<std::string>(
            "--radius",
            [&](const std::string& text) {
              structure.choose_radius = text == "auto";
              if (!structure.choose_radius && !absl::SimpleAtod(text, &search.radius.emplace())) {
                throw CLI::ValidationError("--radius", "expected a number or auto");
              }
            },
            "The maximum distance of a link. Without --radius and -k, both are chosen "
            "automatically")
        ->type_name("R|auto");
    AddMinSimilarity(subcommand);
    subcommand
        .add_option("--min-size", structure.min_size,
                    "The minimum cluster size; smaller components are outliers")
        ->transform(StripLeadingZeros);
    AddFilter(subcommand);
    CLI::Option* const hierarchy =
        subcommand.add_flag("--hierarchy", structure.hierarchy,
                            "Print the counts for each smaller k or radius, instead of the items");
    CLI::Option* const report =
        subcommand.add_option("--report", structure.report, "Write an HTML report of the clusters")
            ->type_name("FILE.html");
    for (CLI::Option* const of :
         {subcommand.add_option("--of", search.id, "Find only this item's cluster")
              ->type_name("ID"),
          subcommand.add_option("--of-text", search.text,
                                "Find only the cluster of this text, or of these bits in hex"),
          subcommand
              .add_option("--of-vector", search.vector, "Find only the cluster of this vector")
              ->type_name("1,2,3")}) {
      of->excludes(hierarchy, report);
    }
  }

  void AddStem() {
    CLI::App& subcommand =
        AddCollectionCommand("stem", "Map words to their stems, by a morph collection's vocabulary",
                             RunStem, "stem spanish apetitosa apetitsoo");
    subcommand.add_option("WORD", arguments_.structure.words);
    AddField(subcommand);
    subcommand.add_option("--queries", arguments_.search.queries_file, "Stem each row of a file")
        ->type_name("FILE");
    AddReadingFlags(subcommand, arguments_.reading);
    subcommand.add_option("--radius", arguments_.search.radius,
                          "The maximum distance between linked words of a class; 0.4 by default");
    AddFilter(subcommand);
  }

  void AddSelect(CLI::App& subcommand, const char* help = "Print only these attributes") {
    subcommand.add_option("--select", arguments_.search.select, help)
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  void AddCondition(CLI::App& subcommand) {
    subcommand
        .add_option("--condition", arguments_.items.condition,
                    "Fail unless every stored item that would change passes this filter")
        ->type_name("EXPR");
  }

  void AddCount() {
    SearchArguments& search = arguments_.search;
    CLI::App& subcommand = AddCollectionCommand(
        "count", "Count the items that pass a filter or are within a radius", RunCount,
        "count points --filter 'year >= 2020' --group-by lang\n"
        "count points --vector 1,2,3 --radius 2");
    AddQuery(subcommand);
    subcommand.add_option("--radius", search.radius, "The maximum distance from the query");
    AddMinSimilarity(subcommand);
    AddFilter(subcommand);
    CLI::Option* const group_by =
        subcommand.add_option("--group-by", search.group_by, "Count each value of this attribute")
            ->type_name("NAME");
    subcommand.add_option("--max-groups", arguments_.items.limit, "Print only the largest groups")
        ->transform(StripLeadingZeros)
        ->needs(group_by);
  }

  void AddUpdateAndDelete() {
    CLI::App& update =
        AddCollectionCommand("update", "Change the attributes of items", RunUpdate,
                             "update points a b --set state=old --set 'tags=[\"x\"]' --unset tmp\n"
                             "update points --filter 'year < 2020' --set archived=true");
    update
        .add_option("--set", arguments_.items.assignments,
                    "Add or replace an attribute; a value that is not JSON is a string")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    update.add_option("--unset", arguments_.items.unset, "Remove an attribute")
        ->type_name("NAME")
        ->allow_extra_args(false);
    CLI::App& remove =
        AddCollectionCommand("delete", "Delete items", RunDelete,
                             "delete points a b\ndelete points --filter 'source = 7'");
    for (CLI::App* const subcommand : {&update, &remove}) {
      subcommand->add_option("ID", arguments_.ids);
      AddFilter(*subcommand);
      AddCondition(*subcommand);
    }
  }

  void AddExport() {
    CLI::App& subcommand = AddCollectionCommand(
        "export", "Print items, by default all of them as JSON lines that `import` reads",
        RunExport,
        "export points > points.jsonl\n"
        "export points --filter 'lang = \"en\"' --order-by=-year --limit 10 --format table");
    AddFilter(subcommand);
    subcommand
        .add_option("--order-by", arguments_.items.order_by,
                    "Order by this attribute, or by id; a leading minus sign reverses the order")
        ->type_name("NAME");
    subcommand.add_option("--limit", arguments_.items.limit, "The maximum number of items")
        ->transform(StripLeadingZeros);
    AddSelect(subcommand);
  }

  void AddRename() {
    CLI::App& subcommand = AddCollectionCommand("rename", "Change a collection's name", RunRename,
                                                "rename points_v2 points --replace");
    subcommand.add_option("NEW_NAME", arguments_.new_name)->required();
    subcommand.add_flag("--replace", arguments_.replaces_collection,
                        "Drop any collection that has NEW_NAME, in the same step");
  }

  CLI::App& app_;
  Arguments& arguments_;
  Command& command_;
};

}  // namespace

void AddSubcommands(CLI::App& app, Arguments& arguments, Command& command) {
  SubcommandBuilder(app, arguments, command).AddAll();
}

std::string FormatExamples(std::string_view commands) {
  return "For example:" +
         absl::StrReplaceAll(fmt::format("\n{}", commands), {{"\n", "\n  nearwell "}});
}

}  // namespace nearwell::cli
