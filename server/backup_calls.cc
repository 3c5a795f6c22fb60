#include "server/backup_calls.h"

#include "server/backup_format.h"
#include "server/convert.h"

namespace nearwell {
namespace {

constexpr size_t kFrameBytes = size_t{1} << 20;

// Reads backup frames from the request stream of a Restore call.
class BackupStreamReader {
 public:
  explicit BackupStreamReader(Call& call) : call_(call) {}

  // Reads the first request, buffers its data, and returns its other fields.
  StatusOr<v1::RestoreRequest> ReadFirstRequest() {
    v1::RestoreRequest request;
    RETURN_IF_ERROR(ReceiveRequest(request).status());
    request.clear_data();
    return request;
  }

  Status ReadFrame(v1::BackupFrame& frame, MemoryReservation& reservation) {
    while (true) {
      ASSIGN_OR_RETURN(const std::optional<std::string_view> bytes, frame_reader_.ReadFrame());
      if (bytes) {
        const grpc::Slice slice(bytes->data(), bytes->size(), grpc::Slice::STATIC_SLICE);
        grpc::ByteBuffer buffer(&slice, 1);
        return call_.Parse(buffer, frame, reservation);
      }
      v1::RestoreRequest request;
      ASSIGN_OR_RETURN(const bool has_more, ReceiveRequest(request));
      if (has_more) continue;
      return InvalidArgument("the backup is truncated: it ends after {} bytes",
                             frame_reader_.position() + frame_reader_.pending_bytes());
    }
  }

  Status CheckEndOfStream() {
    for (bool has_more = true; has_more && frame_reader_.pending_bytes() == 0;) {
      v1::RestoreRequest request;
      ASSIGN_OR_RETURN(has_more, ReceiveRequest(request));
    }
    if (frame_reader_.pending_bytes() == 0) return call_.CheckCancelled();
    return InvalidArgument("the backup has trailing data after byte {}", frame_reader_.position());
  }

 private:
  StatusOr<bool> ReceiveRequest(v1::RestoreRequest& request) {
    MemoryReservation reservation;
    ASSIGN_OR_RETURN(const bool has_more, call_.Read(request, reservation));
    frame_reader_.AppendBytes(request.data());
    RETURN_IF_ERROR(buffer_reservation_.GrowTo(2 * frame_reader_.pending_bytes()));
    return has_more;
  }

  Call& call_;
  FrameReader frame_reader_;
  MemoryReservation buffer_reservation_{call_};
};

}  // namespace

Status HandleBackup(Call& call, const CollectionView& collection) {
  ASSIGN_OR_RETURN(const MemoryReservation reservation, call.ReserveForNewWork(6 * kFrameBytes));
  FrameWriter writer;
  v1::BackupFrame frame;
  v1::BackupResponse reply;
  size_t frame_bytes = 0;
  const auto send_frame = [&] {
    const std::string bytes = writer.EncodeFrame(frame.SerializeAsString());
    reply.set_items(reply.items() + frame.items_size());
    for (size_t begin = 0; begin < bytes.size(); begin += 2 * kFrameBytes) {
      reply.mutable_data()->assign(bytes, begin, 2 * kFrameBytes);
      RETURN_IF_ERROR(call.Write(reply));
    }
    frame.Clear();
    frame_bytes = 0;
    return OkStatus();
  };

  *frame.mutable_settings() = ToRequest(*collection.config());
  RETURN_IF_ERROR(send_frame());
  RETURN_IF_ERROR(collection.Export([&](const Record& record) {
    SetItem(record.item, collection.schema(), *frame.add_items());
    frame_bytes += EstimateWireBytes(record.item, collection.schema());
    return frame_bytes < kFrameBytes ? OkStatus() : send_frame();
  }));
  frame.set_total_items(reply.items() + frame.items_size());
  return send_frame();
}

// Items are validated as in Upsert, because valid checksums do not imply a trusted source.
Status HandleRestore(Call& call, Backend& backend, v1::RestoreResponse& reply) {
  BackupStreamReader reader(call);
  ASSIGN_OR_RETURN(const v1::RestoreRequest request, reader.ReadFirstRequest());
  MemoryReservation settings_reservation;
  v1::BackupFrame settings_frame;
  RETURN_IF_ERROR(reader.ReadFrame(settings_frame, settings_reservation));
  ASSIGN_OR_RETURN(CollectionConfig config, ToConfig(settings_frame.settings()));
  if (!request.validate_only()) config.name = request.collection();
  ASSIGN_OR_RETURN(const Schema schema, Schema::Create(config));
  const ShardLayout layout = {request.shards(), request.replicas()};
  RETURN_IF_ERROR(backend.CheckLayout(layout));
  call.collection = config.name;

  const auto read_items = [&](Backend::ItemSink sink) -> Status {
    while (true) {
      MemoryReservation reservation;
      google::protobuf::Arena arena;
      auto& frame = *google::protobuf::Arena::CreateMessage<v1::BackupFrame>(&arena);
      RETURN_IF_ERROR(reader.ReadFrame(frame, reservation));
      ItemViews views;
      RETURN_IF_ERROR(views.Assign(frame.items(), schema));
      RETURN_IF_ERROR(sink(views.items()));
      reply.set_items(reply.items() + frame.items_size());
      if (!frame.has_total_items()) continue;
      if (frame.total_items() == reply.items()) return reader.CheckEndOfStream();
      return InvalidArgument("the backup contains {} items; expected {}", reply.items(),
                             frame.total_items());
    }
  };
  if (request.validate_only()) {
    Dimensions dimensions = schema.CreateEmptySnapshot().dimensions;
    return read_items([&](std::span<const ItemView> items) -> Status {
      ASSIGN_OR_RETURN(dimensions, CheckItems(items, schema, dimensions));
      return OkStatus();
    });
  }
  return backend.Create(call, std::move(config), layout, read_items).status();
}

}  // namespace nearwell
