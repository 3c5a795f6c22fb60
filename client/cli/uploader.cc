#include "client/cli/uploader.h"

#include "base/limits.h"
#include "client/cli/output.h"
#include "client/rpc_status.h"

namespace nearwell::cli {
namespace {

// Large enough to make the sync of each a small part of its time.
constexpr size_t kBatchBytes = size_t{4} << 20;
constexpr size_t kBatchItems = 32'768;
// A reply can list this many skipped items, whatever their ids.
constexpr size_t kDeduplicatedBatchItems = 2048;

}  // namespace

Uploader::Uploader(const Client& client, v1::UpsertRequest request_template, const RowStream& rows,
                   std::function<Status()> before_first_batch, BadRowHandler on_bad_row)
    : client_(client),
      request_template_(std::move(request_template)),
      rows_(rows),
      before_first_batch_(std::move(before_first_batch)),
      on_bad_row_(std::move(on_bad_row)) {}

Status Uploader::Add(const Row& row, bool keep_existing) {
  if (is_single_write()) {
    keep_existing = keep_existing || pending_.keep_existing;
  } else if (keep_existing != pending_.keep_existing && !pending_.end_offsets.empty()) {
    RETURN_IF_ERROR(SendPending());
  }
  pending_.keep_existing = keep_existing;
  AppendItem(row, rows_.field(), rows_.named_fields(), pending_.items);
  pending_.end_offsets.push_back(pending_.items.size());
  pending_.locations.push_back(rows_.location());
  if (is_single_write()) {
    if (pending_.items.size() + 2 * limits::kFilterBytes <= limits::kRequestBytes)
      return OkStatus();
    return Error(StatusCode::kOutOfRange,
                 "with --delete-filter the rows are one write, and they exceed its limit of {} MiB",
                 limits::kRequestBytes >> 20);
  }
  const bool full =
      pending_.items.size() >= kBatchBytes ||
      pending_.end_offsets.size() ==
          (request_template_.has_unless_within() ? kDeduplicatedBatchItems : kBatchItems);
  return full ? SendPending() : OkStatus();
}

Status Uploader::Flush() {
  RETURN_IF_ERROR(SendPending());
  return Wait();
}

Status Uploader::SendPending() {
  RETURN_IF_ERROR(Wait());
  if (before_first_batch_) RETURN_IF_ERROR(std::exchange(before_first_batch_, nullptr)());
  std::swap(pending_, sending_);
  pending_.items.clear();
  pending_.end_offsets.clear();
  pending_.locations.clear();
  in_flight_ = std::async(std::launch::async, [this] { return SendBatch(sending_); });
  return OkStatus();
}

// After a rejected row the request size shrinks, and it doubles with each success, so that many bad
// rows do not each cost a resend of the whole batch.
Status Uploader::SendBatch(const Batch& batch) {
  const size_t size = batch.end_offsets.size();
  std::vector<size_t> rejected_indexes;  // In descending order.
  for (size_t begin = 0, request_size = size; begin < size;) {
    if (!rejected_indexes.empty() && rejected_indexes.back() == begin) {
      rejected_indexes.pop_back();
      ++begin;
      continue;
    }
    const size_t end =
        std::min(begin + request_size, rejected_indexes.empty() ? size : rejected_indexes.back());
    Status status = Upsert(batch, begin, end);
    if (status.ok()) {
      request_size = 2 * (end - std::exchange(begin, end)) + 16;
      continue;
    }
    const std::optional<size_t> index = GetErrorDetails(status).index;
    if (!index || *index >= end - begin) return status;
    rejected_indexes.push_back(begin + *index);
    request_size = 2 * *index + 16;
    RETURN_IF_ERROR(on_bad_row_(
        rows_.AddRowLocation(status, std::span(batch.locations).subspan(begin, end - begin))));
  }
  return OkStatus();
}

Status Uploader::Upsert(const Batch& batch, size_t begin, size_t end) {
  v1::UpsertRequest request = request_template_;
  request.set_keep_existing(batch.keep_existing);
  if (!totals_.last_stored) *request.mutable_options() = first_write_options_;
  const size_t from = begin == 0 ? 0 : batch.end_offsets[begin - 1];
  const StatusOr<v1::UpsertResponse> reply = client_.Write(
      request, std::string_view(batch.items).substr(from, batch.end_offsets[end - 1] - from));
  if (client::IsOutcomeUnknown(reply.status())) {
    totals_.last_unacknowledged = batch.locations[end - 1];
  }
  RETURN_IF_ERROR(reply.status());
  ReportWarnings(reply->warnings());
  for (const v1::SkippedItem& skipped : reply->skipped()) {
    Warn(fmt::format("skipped {} (id {}): it is at distance {} from {}",
                     rows_.FormatLocation(batch.locations.at(begin + skipped.index())),
                     Quote(skipped.id()), skipped.distance(), Quote(skipped.match())));
  }
  totals_.stored += reply->stored();
  totals_.deleted += reply->deleted();
  totals_.near_duplicates += reply->skipped().size();
  totals_.unchanged += end - begin - reply->stored() - reply->skipped().size();
  totals_.last_stored = batch.locations[end - 1];
  return OkStatus();
}

}  // namespace nearwell::cli
