// Handlers of the Get, Export and List calls.
#include <absl/strings/escaping.h>

#include "core/query/listing.h"
#include "core/query/projection.h"
#include "server/convert.h"
#include "server/handlers/item_calls.h"
#include "server/reply_stream.h"

namespace nearwell {
namespace {

// Sends `warnings`, and the records that `read` visits.
Status StreamItems(Call& call, const CollectionReader& collection, const Warnings& warnings,
                   absl::FunctionRef<Status(RecordVisitor)> read) {
  ASSIGN_OR_RETURN(const MemoryReservation reservation, call.ReserveForNewWork(kStreamBytes));
  ReplyStream<v1::ItemsResponse> replies(call);
  RETURN_IF_ERROR(replies.AddWarnings(warnings));
  RETURN_IF_ERROR(read([&](const Record& record) {
    ASSIGN_OR_RETURN(v1::ItemsResponse* const reply,
                     replies.ReserveBytes(EstimateWireBytes(record.item, collection.schema())));
    SetItem(record.item, collection.schema(), *reply->add_items());
    return OkStatus();
  }));
  return replies.Flush();
}

// A page token of List holds the position of the last item, so the server keeps no state for it.
std::string EncodeListToken(const std::string& order_by, const ListPosition& position) {
  ByteWriter writer;
  writer.PutArray(order_by);
  writer.PutArray(position.sort_key);
  writer.PutArray(position.id);
  return absl::WebSafeBase64Escape(writer.Finish());
}

StatusOr<std::optional<ListPosition>> DecodeListToken(const v1::ListRequest& request) {
  if (request.page_token().empty()) return std::nullopt;
  std::string bytes;
  const bool is_base64 = absl::WebSafeBase64Unescape(request.page_token(), &bytes);
  ByteReader reader(bytes);
  const bool has_same_order = reader.GetString() == request.order_by();
  ListPosition position{std::string(reader.GetString()), std::string(reader.GetString())};
  if (is_base64 && reader.Finish("page token").ok() && has_same_order &&
      (position.sort_key.empty() || IsScalar(GetType(position.sort_key)))) {
    return position;
  }
  return WithField("page_token", InvalidArgument("page_token is not the next_page_token of a List "
                                                 "with this order_by"));
}

}  // namespace

Status HandleGet(Call& call, const v1::GetRequest& request, const CollectionReader& collection) {
  ASSIGN_OR_RETURN(const std::vector<std::string_view> ids, ToIds(request.ids()));
  return StreamItems(call, collection, {},
                     [&](RecordVisitor visit) { return collection.Get(ids, visit); });
}

Status HandleExport(Call& call, const v1::ExportRequest& request,
                    const CollectionView& collection) {
  if (request.filter().empty()) {
    return StreamItems(call, collection, {},
                       [&](RecordVisitor visit) { return collection.Export(visit); });
  }
  const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
  Warnings warnings;
  ASSIGN_OR_RETURN(const Selection selection,
                   SelectItems(*snapshot, request.filter(), warnings, call.CreateTaskContext()));
  return StreamItems(call, collection, warnings, [&](RecordVisitor visit) {
    return VisitInWriteOrder(*snapshot, selection, visit);
  });
}

Status HandleList(Call& call, const v1::ListRequest& request, const CollectionView& collection,
                  v1::ListResponse& reply) {
  constexpr size_t kDefaultPageSize = 100;
  const size_t page_size = request.page_size() == 0
                               ? kDefaultPageSize
                               : std::min<size_t>(request.page_size(), limits::kListPageItems);
  ASSIGN_OR_RETURN(const std::optional<ListPosition> after, DecodeListToken(request));
  ASSIGN_OR_RETURN(MemoryReservation reservation, call.ReserveForNewWork(256 * page_size));
  const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
  const TaskContext context = call.CreateTaskContext();
  Warnings warnings;
  AttributeResolver resolver(*snapshot, warnings, context);
  ASSIGN_OR_RETURN(const Ordering ordering,
                   request.order_by().empty()
                       ? Ordering()
                       : Ordering::Resolve(request.order_by(), "order_by", resolver));
  ASSIGN_OR_RETURN(const Projection projection, Projection::Resolve(request.select(), resolver));
  ASSIGN_OR_RETURN(const Selection selection,
                   SelectItems(*snapshot, request.filter(), warnings, context));
  // One further item shows whether there is another page.
  ASSIGN_OR_RETURN(
      const std::vector<ListedItem> items,
      ListItems(*snapshot, selection, ordering, after, page_size + 1, reservation, context));
  AddWarnings(warnings, reply);

  const Schema& schema = collection.schema();
  const FieldMask fields = GetReturnedFields(schema, request.with_vectors());
  // A page token may hold the longest order_by and the longest attribute.
  constexpr size_t kMaxPageBytes =
      limits::kReplyPayloadBytes - 2 * (limits::kFilterBytes + limits::kAttributeBytes);
  IoCounters io;
  std::string scratch;
  for (size_t i = 0, page_bytes = 0; i < items.size(); ++i) {
    ASSIGN_OR_RETURN(const PinnedItem pinned, snapshot->ReadItem(items[i].item, fields, io));
    const ItemView item = projection.Apply(pinned.view(), scratch);
    page_bytes += EstimateWireBytes(item, schema);
    if (i == page_size || (i > 0 && page_bytes > kMaxPageBytes)) {
      reply.set_next_page_token(EncodeListToken(request.order_by(), items[i - 1].position));
      break;
    }
    RETURN_IF_ERROR(reservation.GrowTo(kMessageMemoryFactor * RoundUp(page_bytes, 16'384)));
    SetItem(item, schema, *reply.add_items(), fields);
  }
  return OkStatus();
}

}  // namespace nearwell
