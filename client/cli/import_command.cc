#include <atomic>
#include <chrono>
#include <csignal>

#include "base/blank_text.h"
#include "client/cli/collection_schema.h"
#include "client/cli/commands.h"
#include "client/cli/import_target.h"
#include "client/cli/seen_ids.h"
#include "client/cli/uploader.h"
#include "client/readers/text_buffer.h"

namespace nearwell::cli {
namespace {

std::atomic<bool> interrupted = false;

// While this exists, the first SIGINT only sets `interrupted`, so that the import can report which
// rows are stored.
class InterruptGuard {
 public:
  InterruptGuard() {
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { interrupted = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    sigaction(SIGINT, &action, &previous_action_);
  }
  ~InterruptGuard() { sigaction(SIGINT, &previous_action_, nullptr); }
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;

 private:
  struct sigaction previous_action_{};
};

v1::UpsertRequest CreateRequestTemplate(const Arguments& arguments) {
  v1::UpsertRequest request;
  request.set_collection(arguments.collection);
  request.set_delete_filter(arguments.import.delete_filter.value_or(""));
  request.set_condition(arguments.items.condition);
  request.set_field(arguments.search.field);
  if (arguments.import.unless_within) request.set_unless_within(*arguments.import.unless_within);
  return request;
}

// Adds --type to `options`, and what `collection` shows about the types of its attributes.
Status SetColumnTypes(const ImportArguments& arguments, const v1::Collection& collection,
                      ReadOptions& options) {
  for (const std::string& assignment : arguments.types) {
    const size_t equals = assignment.rfind('=');
    if (equals == std::string::npos)
      return InvalidArgument("--type is {}; expected COLUMN=TYPE", Quote(assignment));
    ASSIGN_OR_RETURN(options.types[ToLower(assignment.substr(0, equals))],
                     ParseColumnType(assignment.substr(equals + 1)));
  }
  options.column_profiles = std::make_shared<ColumnProfiles>();
  for (const v1::Attribute& attribute : collection.attributes()) {
    if (attribute.types().size() != 1) continue;
    // A name with spaces or punctuation is in quotes.
    std::string name = attribute.name();
    if (name.starts_with('"')) name = name.substr(1, name.size() - 2);
    options.column_profiles->try_emplace(name, name)
        .first->second.set_stored_type(attribute.types().begin()->first);
  }
  return OkStatus();
}

class Importer {
 public:
  Importer(const Client& client, const Arguments& arguments, ImportTarget& target, RowStream rows)
      : arguments_(arguments.import),
        has_analyzer_(target.collection().metric() == v1::TFIDF ||
                      target.collection().metric() == v1::BM25),
        rows_(std::move(rows)),
        uploader_(
            client, CreateRequestTemplate(arguments), rows_,
            [&] { return target.CreateIfMissing(rows_.schema()); },
            std::bind_front(&Importer::SkipBadRow, this)) {
    google::protobuf::Map<std::string, std::string> options;
    AddSchema(rows_.schema(), options);
    for (const auto& [name, value] : target.collection().options()) options.erase(name);
    uploader_.set_first_write_options(std::move(options));
  }

  // The message of an error says which rows were stored.
  Status Run() {
    const InterruptGuard guard;
    const Status upload = Upload();
    // An error of the batch in flight concerns earlier rows, so it takes precedence.
    Status status = uploader_.Wait();
    status.Update(upload);
    if (!status.ok()) {
      return SetErrorDetails(Error(status.code(), "{}. {}{}", GetStatusMessage(status),
                                   DescribeStored(), GetAdvice(status)),
                             GetErrorDetails(status));
    }
    if (!totals().last_stored && arguments_.delete_filter) {
      return InvalidArgument(
          "there are no rows, so --delete-filter was not applied; to only delete, use `nearwell "
          "delete --filter`");
    }
    if (totals().last_stored || skipped_count_ == 0) return OkStatus();
    return InvalidArgument("every row is invalid. Nothing was stored.");
  }

  const Uploader::Totals& totals() const { return uploader_.totals(); }

  // Returns the counts that qualify the number of stored items, each in parentheses.
  std::string DescribeCounts() const {
    std::string text;
    if (totals().unchanged > 0) text += fmt::format(" ({} unchanged)", totals().unchanged);
    if (arguments_.delete_filter) text += fmt::format(" ({} deleted)", totals().deleted);
    if (totals().near_duplicates > 0)
      text += fmt::format(" ({} skipped)", FormatCount(totals().near_duplicates, "near-duplicate"));
    if (skipped_count_ > 0)
      text += fmt::format(" ({} skipped)", FormatCount(skipped_count_, "bad row"));
    for (size_t i = 0; i < lacking_counts_.size(); ++i) {
      if (lacking_counts_[i] > 0)
        text += fmt::format(" ({} without {})", lacking_counts_[i], rows_.named_fields()[i].name);
    }
    if (blank_count_ > 0) {
      text += fmt::format(
          " ({}, which no join or clustering pairs)",
          FormatCount(blank_count_, has_analyzer_ ? "blank or wordless text" : "blank text"));
    }
    return text;
  }

 private:
  Status Upload() {
    Progress progress;
    Row row;
    for (uint64_t position = 0;; ++position) {
      const StatusOr<bool> found = rows_.Next(row);
      if (interrupted) return absl::CancelledError("interrupted");
      if (found.ok() && !*found) return uploader_.Flush();
      RETURN_IF_ERROR(found.ok() ? AddRow(row, position) : SkipBadRow(found.status()));
      if (position % 256 == 0) progress.Show("Importing", position, "row", rows_.fraction_read());
    }
  }

  Status AddRow(Row& row, uint64_t position) {
    const bool has_no_id = row.id.empty();
    // Another file may have the same implicit id for a different item.
    const bool is_implicit = has_no_id || rows_.has_implicit_ids();
    if (has_no_id) row.id = fmt::format_int(position).c_str();
    if (is_implicit) row.id.insert(0, arguments_.id_prefix);
    if (const std::optional<RowStream::Location> earlier =
            seen_ids_.Add(row.id, rows_.location())) {
      return SkipBadRow(InvalidArgument("{}: the id {} is a duplicate of the id at {}",
                                        rows_.FormatLocation(rows_.location()), Quote(row.id),
                                        rows_.FormatLocation(*earlier)));
    }
    ApplyMissingMarkers(row);
    lacking_counts_.resize(row.fields.size());
    for (size_t i = 0; i < row.fields.size(); ++i)
      lacking_counts_[i] += row.fields[i].has_object ? 0 : 1;
    if (row.fields.empty() && rows_.field() == ObjectField::kText &&
        (has_analyzer_ ? IsWordless : IsBlankText)(row.text)) {
      ++blank_count_;
    }
    return uploader_.Add(row, is_implicit && !arguments_.replace);
  }

  // A likely marker may be a real name, so it is only reported unless --missing gives it.
  void ApplyMissingMarkers(Row& row) {
    for (auto&& [value, field] : std::views::zip(row.fields, rows_.named_fields())) {
      if (!value.has_object || field.kind != ObjectField::kText) continue;
      const std::string_view text = Trim(value.text);
      if (std::ranges::contains(arguments_.missing_markers, text)) {
        value.has_object = false;
      } else if (IsMissing(text) && reported_markers_.emplace(text).second) {
        Warn(fmt::format(
            "{}: {} is stored as a text of {}; if it means a missing value, give --missing {}",
            rows_.FormatLocation(rows_.location()), Quote(text), field.name, Quote(text)));
      }
    }
  }

  Status SkipBadRow(const Status& error) {
    if (!arguments_.skip_bad_rows || !absl::IsInvalidArgument(error)) return error;
    ++skipped_count_;
    Warn(fmt::format("skipped {}", GetStatusMessage(error)));
    return OkStatus();
  }

  std::string DescribeStored() const {
    const Uploader::Totals& sent = totals();
    const std::string lost_batch =
        sent.last_unacknowledged ? fmt::format("the batch up to {}, whose reply was lost",
                                               rows_.FormatLocation(*sent.last_unacknowledged))
                                 : "";
    if (!sent.last_stored) {
      return sent.last_unacknowledged
                 ? fmt::format("Nothing was stored, except possibly {}.", lost_batch)
                 : "Nothing was stored.";
    }
    return fmt::format("Stored before the error: {}, up to {}{}.",
                       FormatCount(sent.stored + sent.unchanged, "item"),
                       rows_.FormatLocation(*sent.last_stored),
                       sent.last_unacknowledged ? "; possibly also " + lost_batch : "");
  }

  static std::string_view GetAdvice(const Status& status) {
    if (GetErrorDetails(status).reason == reason::kItemExists) {
      return " Give these rows new ids with --id-prefix, or overwrite with --replace.";
    }
    // An error in a flag has a field, but no index.
    if (const ErrorDetails details = GetErrorDetails(status);
        absl::IsInvalidArgument(status) && (details.field.empty() || details.index)) {
      return " Correct the row and import again, or skip invalid rows with --skip-bad-rows.";
    }
    return absl::IsCancelled(status) || absl::IsUnavailable(status)
               ? " The same command can safely be run again."
               : "";
  }

  const ImportArguments& arguments_;
  const bool has_analyzer_;
  RowStream rows_;
  SeenIds seen_ids_;
  std::atomic<uint64_t> skipped_count_ = 0;
  uint64_t blank_count_ = 0;
  std::vector<uint64_t> lacking_counts_;  // For each named field, the rows without it.
  std::set<std::string> reported_markers_;
  Uploader uploader_;
};

}  // namespace

Status RunImport(const Client& client, const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<std::string>& files = arguments.import.files;
  if (!ValidateText(arguments.import.id_prefix).ok())
    return InvalidArgument("--id-prefix is not UTF-8");
  if (arguments.import.delete_filter == "") return InvalidArgument("--delete-filter is empty");
  ASSIGN_OR_RETURN(ImportTarget target, ImportTarget::Find(client, arguments));
  ASSIGN_OR_RETURN(ReadOptions options, MakeReadOptions(target.collection(), arguments));
  RETURN_IF_ERROR(SetColumnTypes(arguments.import, target.collection(), options));
  ASSIGN_OR_RETURN(RowStream rows, RowStream::Open(files, std::move(options)));
  Importer importer(client, arguments, target, std::move(rows));
  if (Status status = importer.Run(); !status.ok()) {
    // After a lost reply the server is unreachable, and the batch may have been stored.
    if (importer.totals().last_unacknowledged) return status;
    if (const Status rollback = target.RollBack(); !rollback.ok()) {
      Warn(GetStatusMessage(AddContext("the new collection could not be dropped", rollback)));
    }
    return status;
  }

  const Uploader::Totals& totals = importer.totals();
  if (!totals.last_stored) Warn(fmt::format("there are no rows in {}", fmt::join(files, ", ")));
  const std::string summary =
      fmt::format("Imported {} into {}{}", FormatCount(totals.stored, "item"), arguments.collection,
                  importer.DescribeCounts());
  const Status indexed = Optimize(client, arguments.collection, /*new_items_only=*/true);
  if (!indexed.ok()) return AddContext(summary + ", but indexing did not finish", indexed);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  v1::UpsertResponse reply;
  reply.set_stored(static_cast<uint32_t>(totals.stored));
  reply.set_deleted(static_cast<uint32_t>(totals.deleted));
  return Report(arguments.format, reply, fmt::format("{} in {:.1f} s.", summary, time.count()));
}

}  // namespace nearwell::cli
