#include "client/cli/commands.h"
#include "client/readers/row_stream.h"

namespace nearwell::cli {
namespace {

// Each request explores its words' classes afresh, so large ones repeat less.
constexpr size_t kWordBytesPerRequest = size_t{16} << 20;
// This overhead is added to each word's size, so that a request stays within the word count limit.
constexpr size_t kBytesPerWord = 8;

Status SendRequest(const Client& client, const v1::StemRequest& request, Output& output) {
  return client.Stem(request, [&](const v1::StemResponse& reply) {
    if (reply.has_progress()) output.progress().Show(reply.progress());
    ReportWarnings(reply.warnings());
    for (const v1::Stemmed& stemmed : reply.stems()) {
      RETURN_IF_ERROR(
          output.Print(stemmed, [&] { output.AddRow({stemmed.word(), stemmed.stem()}); }));
    }
    return OkStatus();
  });
}

Status SendFile(const Client& client, const std::string& file, ReadOptions options,
                v1::StemRequest& request, Output& output) {
  options.field = ObjectField::kText;
  ASSIGN_OR_RETURN(RowStream rows, RowStream::Open({file}, options));
  for (bool has_more = true; has_more; request.clear_words()) {
    std::vector<RowStream::Location> locations;
    Row row;
    for (size_t bytes = 0; bytes < kWordBytesPerRequest;) {
      ASSIGN_OR_RETURN(has_more, rows.Next(row));
      if (!has_more) break;
      locations.push_back(rows.location());
      bytes += row.text.size() + kBytesPerWord;
      request.add_words(row.text);
    }
    RETURN_IF_ERROR(rows.AddRowLocation(SendRequest(client, request, output), locations));
  }
  return OkStatus();
}

}  // namespace

Status RunStem(const Client& client, const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.structure.words;
  const SearchArguments& search = arguments.search;
  if (words.empty() != search.queries_file.has_value()) {
    return InvalidArgument("give either words or --queries");
  }
  v1::StemRequest request;
  request.set_collection(arguments.collection);
  request.set_field(arguments.search.field);
  request.set_filter(search.filter);
  if (search.radius) request.set_radius(*search.radius);
  request.mutable_words()->Add(words.begin(), words.end());
  Output output(arguments.format, {"word", "stem"});
  RETURN_IF_ERROR(search.queries_file
                      ? SendFile(client, *search.queries_file, arguments.reading, request, output)
                      : SendRequest(client, request, output));
  return output.Finish();
}

}  // namespace nearwell::cli
