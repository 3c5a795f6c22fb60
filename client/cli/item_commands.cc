// get, delete and export.
#include <ranges>
#include <set>

#include "client/cli/commands.h"
#include "client/cli/fields.h"

namespace nearwell::cli {
namespace {

Status PrintItems(const Client& client, const Arguments& arguments,
                  absl::FunctionRef<Status(Client::ItemVisitor)> read) {
  ASSIGN_OR_RETURN(const v1::Collection collection, client.Describe(arguments.collection));
  Output::Row header = {"id", "attributes"};
  header.append_range(ListObjectColumns(collection));
  Output output(arguments.format, std::move(header));
  RETURN_IF_ERROR(read([&](const v1::Item& item) {
    return output.Print(item, [&] {
      Output::Row row = {item.id(), FormatAttributes(item)};
      row.append_range(FormatObjects(item, collection) | std::views::as_rvalue);
      output.AddRow(std::move(row));
    });
  }));
  return output.Finish();
}

template <typename Reply>
Status PrintReply(const Reply& reply, Client::ItemVisitor print) {
  ReportWarnings(reply.warnings());
  for (const v1::Item& item : reply.items()) RETURN_IF_ERROR(print(item));
  return OkStatus();
}

Status ListItems(const Client& client, const Arguments& arguments, Client::ItemVisitor print) {
  v1::ListRequest request;
  request.set_collection(arguments.collection);
  request.set_filter(arguments.search.filter);
  request.set_order_by(arguments.items.order_by.value_or(""));
  request.mutable_select()->Add(arguments.search.select.begin(), arguments.search.select.end());
  request.set_with_vectors(true);
  for (uint32_t remaining_count = arguments.items.limit.value_or(UINT32_MAX);
       remaining_count > 0;) {
    request.set_page_size(remaining_count);
    ASSIGN_OR_RETURN(const v1::ListResponse page, client.List(request));
    RETURN_IF_ERROR(PrintReply(page, print));
    if (page.next_page_token().empty()) break;
    request.set_page_token(page.next_page_token());
    remaining_count -= page.items().size();
  }
  return OkStatus();
}

}  // namespace

Status RunGet(const Client& client, const Arguments& arguments) {
  std::set<std::string> missing(std::from_range, arguments.ids);
  RETURN_IF_ERROR(PrintItems(client, arguments, [&](Client::ItemVisitor print) {
    return client.Get(arguments.collection, arguments.ids, [&](const v1::Item& item) {
      missing.erase(item.id());
      return print(item);
    });
  }));
  if (missing.empty()) return OkStatus();
  return Error(StatusCode::kNotFound, "{} not found, such as {}", FormatCount(missing.size(), "id"),
               Quote(*missing.begin()));
}

Status RunExport(const Client& client, const Arguments& arguments) {
  const bool is_listing =
      arguments.items.order_by || arguments.items.limit || !arguments.search.select.empty();
  return PrintItems(client, arguments, [&](Client::ItemVisitor print) {
    if (is_listing) return ListItems(client, arguments, print);
    v1::ExportRequest request;
    request.set_collection(arguments.collection);
    request.set_filter(arguments.search.filter);
    return client.Export(request,
                         [&](const v1::ItemsResponse& reply) { return PrintReply(reply, print); });
  });
}

Status RunDelete(const Client& client, const Arguments& arguments) {
  v1::DeleteRequest request;
  RETURN_IF_ERROR(SetWriteTargets(arguments, request));
  ASSIGN_OR_RETURN(const v1::DeleteResponse reply, client.Delete(request));
  ReportWarnings(reply.warnings());
  return Report(arguments.format, reply,
                fmt::format("Deleted {}.", DescribeTargets(reply.deleted(), arguments)));
}

}  // namespace nearwell::cli
