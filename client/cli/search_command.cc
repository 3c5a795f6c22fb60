#include <atomic>
#include <deque>
#include <mutex>

#include "base/arithmetic.h"
#include "client/cli/clauses.h"
#include "client/cli/commands.h"
#include "client/cli/explanation.h"
#include "client/cli/fields.h"
#include "client/readers/row_stream.h"

namespace nearwell::cli {
namespace {

constexpr size_t kQueryBytesPerRequest = size_t{4} << 20;

template <typename Request>
Status SetCommonFields(const Arguments& arguments, Request& request) {
  const SearchArguments& search = arguments.search;
  SetSearchScope(arguments, request);
  request.set_with_vectors(search.with_vectors);
  request.set_explain(search.explain);
  request.set_group_by(search.group_by);
  request.set_tie_break(search.tie_break);
  request.mutable_select()->Add(search.select.begin(), search.select.end());
  if (search.dimension_weights) {
    std::vector<double> weights;
    RETURN_IF_ERROR(ParseNumbers(*search.dimension_weights, weights));
    request.mutable_weights()->Add(weights.begin(), weights.end());
  }
  if (search.group_size) request.set_group_size(*search.group_size);
  if (search.quota) request.set_quota(*search.quota);
  if (search.target_recall) request.set_target_recall(*search.target_recall);
  if (search.fusion_depth) request.set_fusion_depth(*search.fusion_depth);
  if (search.fusion) {
    ASSIGN_OR_RETURN(const v1::Fusion fusion, ParseName<v1::Fusion>("--fusion", *search.fusion));
    request.set_fusion(fusion);
  }
  if (search.ranking) {
    ASSIGN_OR_RETURN(const v1::Ranking ranking,
                     ParseName<v1::Ranking>("--ranking", *search.ranking));
    request.set_ranking(ranking);
  }
  return OkStatus();
}

// Prints answers, and ends a table with what they cost.
class AnswerPrinter {
 public:
  AnswerPrinter(const Arguments& arguments, const v1::Collection& collection)
      : collection_(collection),
        numbered_(arguments.search.queries_file.has_value()),
        csv_(arguments.format == Format::kCsv),
        explained_(arguments.search.explain && arguments.format != Format::kJsonLines),
        shortened_(arguments.format == Format::kTable && !arguments.search.with_vectors),
        output_(arguments.format, MakeRow("query", "query_id", MakeHeader())) {}

  Status Print(uint64_t query, const std::string& query_id, const v1::SearchResponse& answer) {
    ++query_count_;
    ReportWarnings(answer.warnings());
    if (!answer.exact()) {
      ++inexact_count_;
      certain_radius_ = std::min(certain_radius_, answer.certain_radius());
    }
    hit_count_ += answer.hits().size();
    if (answer.has_explanation()) explanation_.Add(answer);
    micros_ += answer.stats().micros();
    examined_ += answer.stats().examined();
    pages_ += answer.stats().pages();
    disk_pages_ += answer.stats().disk_pages();
    return output_.Print(answer, [&] {
      for (const v1::Hit& hit : answer.hits()) {
        output_.AddRow(MakeRow(std::to_string(query), query_id, FormatHit(hit)));
      }
    });
  }

  Progress& progress() { return output_.progress(); }

  Status Finish() {
    if (query_count_ == 0) return output_.Finish("The file contains no queries.");
    const std::string certainty =
        inexact_count_ == 0
            ? "exact"
            : fmt::format("{}not proven exact: certain within {:g}",
                          numbered_ ? FormatCount(inexact_count_, "answer") + " " : "",
                          certain_radius_);
    // CSV has no footer, so an inexact answer is reported on standard error.
    if (inexact_count_ > 0 && csv_) Warn(certainty);
    RETURN_IF_ERROR(output_.Finish(
        fmt::format("{}, {}.  {}{:.0f} us, {} examined, {} read ({} from disk).",
                    FormatCount(hit_count_, "hit"), certainty, numbered_ ? "Per query: " : "",
                    micros_ / static_cast<double>(query_count_), examined_ / query_count_,
                    FormatCount(pages_ / query_count_, "page"), disk_pages_ / query_count_)));
    if (explained_) fmt::print(csv_ ? stderr : stdout, "\n{}", explanation_.Describe());
    return OkStatus();
  }

 private:
  Output::Row MakeHeader() const {
    Output::Row header = {"id", "distance"};
    if (!collection_.fields().empty()) header.emplace_back("clauses");
    header.append_range(ListObjectColumns(collection_));
    header.emplace_back("attributes");
    return header;
  }

  Output::Row FormatHit(const v1::Hit& hit) const {
    Output::Row row = {hit.id(), fmt::format("{}", hit.distance())};
    std::vector<std::string> clauses;
    for (const v1::Hit::ClauseDistance& clause : hit.clauses()) {
      if (clause.has_distance())
        clauses.push_back(
            fmt::format("{}={:.{}g}", clause.field(), clause.distance(), csv_ ? 17 : 4));
    }
    if (!collection_.fields().empty()) row.push_back(fmt::to_string(fmt::join(clauses, " ")));
    for (std::string& cell : FormatObjects(hit, collection_))
      row.push_back(shortened_ ? output_.TruncateCell(cell) : std::move(cell));
    row.push_back(FormatAttributes(hit));
    return row;
  }

  Output::Row MakeRow(std::string query, std::string query_id, Output::Row rest) const {
    if (numbered_) rest.insert(rest.begin(), {std::move(query), std::move(query_id)});
    return rest;
  }

  const v1::Collection& collection_;
  bool numbered_;
  bool csv_;
  bool explained_;
  bool shortened_;
  Output output_;
  MeanExplanation explanation_;
  uint64_t query_count_ = 0;
  uint64_t inexact_count_ = 0;
  double certain_radius_ = kInfinity;
  uint64_t hit_count_ = 0;
  uint64_t examined_ = 0;
  uint64_t pages_ = 0;
  uint64_t disk_pages_ = 0;
  double micros_ = 0;
};

Status SearchOne(const Client& client, const Arguments& arguments, const v1::Collection& collection,
                 AnswerPrinter& printer) {
  v1::SearchRequest request;
  RETURN_IF_ERROR(SetCommonFields(arguments, request));
  ASSIGN_OR_RETURN(const v1::Collection selected, SelectField(collection, arguments.search.field));
  RETURN_IF_ERROR(SetQuery(arguments, selected, request));
  ASSIGN_OR_RETURN(const ClauseBuilder clause_builder,
                   ClauseBuilder::Create(arguments, collection));
  ASSIGN_OR_RETURN(*request.mutable_clauses(), clause_builder.BuildFromFlags());
  ASSIGN_OR_RETURN(const v1::SearchResponse answer, client.Search(request));
  return printer.Print(0, "", answer);
}

Status SearchFile(const Client& client, const Arguments& arguments, const std::string& file,
                  const v1::Collection& collection, AnswerPrinter& printer) {
  // With --field, the file is read as for a collection of that field alone.
  const std::string& field = arguments.search.field;
  ASSIGN_OR_RETURN(const v1::Collection selected,
                   field.empty() ? collection : SelectField(collection, field));
  ASSIGN_OR_RETURN(ReadOptions options, MakeReadOptions(selected, arguments));
  ASSIGN_OR_RETURN(const ClauseBuilder clause_builder, ClauseBuilder::Create(arguments, selected));
  options.allow_id_only = true;
  ASSIGN_OR_RETURN(RowStream rows, RowStream::Open({file}, options));
  std::vector<RowStream::Location> locations;
  Row row;
  std::mutex mutex;
  std::deque<std::string> unanswered_ids;
  // The fraction of the file that one query takes. It is negative if the size is unknown.
  std::atomic<double> fraction_per_query = -1;
  const auto next_request = [&](v1::SearchBatchRequest& request) -> StatusOr<bool> {
    RETURN_IF_ERROR(SetCommonFields(arguments, request));
    for (size_t bytes = 0;
         request.queries_size() < Client::kQueriesPerRequest && bytes < kQueryBytesPerRequest;) {
      ASSIGN_OR_RETURN(const bool found, rows.Next(row));
      if (!found) break;
      locations.push_back(rows.location());
      const std::lock_guard lock(mutex);
      unanswered_ids.push_back(row.id);
      v1::Query& query = *request.add_queries();
      if (std::ranges::none_of(row.fields, &Row::has_object)) query = ToQuery(row, rows.field());
      query.set_field(field);
      ASSIGN_OR_RETURN(*query.mutable_clauses(), clause_builder.BuildFromRow(row));
      bytes += query.ByteSizeLong();
    }
    fraction_per_query = rows.fraction_read().value_or(-1) / static_cast<double>(locations.size());
    return !request.queries().empty();
  };
  const Status status =
      client.SearchBatch(next_request, [&](uint64_t query, const v1::SearchResponse& answer) {
        const double fraction = fraction_per_query * static_cast<double>(query);
        printer.progress().Show("Searching", query, "answer",
                                fraction > 0 ? std::optional(fraction) : std::nullopt);
        std::unique_lock lock(mutex);
        const std::string id = std::move(unanswered_ids.front());
        unanswered_ids.pop_front();
        lock.unlock();
        return printer.Print(query, id, answer);
      });
  return rows.AddRowLocation(status, locations);
}

}  // namespace

Status RunSearch(const Client& client, const Arguments& arguments) {
  const SearchArguments& search = arguments.search;
  const std::array given = {search.text.has_value(),         search.vector.has_value(),
                            search.sparse.has_value(),       search.id.has_value(),
                            search.queries_file.has_value(), !search.field_queries.empty()};
  if (std::ranges::count(given, true) != 1) {
    return InvalidArgument("give one of TEXT, --vector, --sparse, --id, --query and --queries");
  }
  ASSIGN_OR_RETURN(const v1::Collection collection, client.Describe(arguments.collection));
  AnswerPrinter printer(arguments, collection);
  RETURN_IF_ERROR(search.queries_file
                      ? SearchFile(client, arguments, *search.queries_file, collection, printer)
                      : SearchOne(client, arguments, collection, printer));
  return printer.Finish();
}

}  // namespace nearwell::cli
