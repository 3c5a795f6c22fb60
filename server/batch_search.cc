#include "server/batch_search.h"

#include <google/protobuf/arena.h>

#include "core/runtime/ordered_executor.h"
#include "server/convert.h"
#include "server/queries.h"
#include "server/search_reply.h"

namespace nearwell {
namespace {

using google::protobuf::Arena;

// A tile is a range of consecutive queries that are searched together.

// For fewer queries than this, the overhead of another thread exceeds its benefit.
constexpr size_t kMinTileQueries = 16;

// An upper bound on the serialized size of an Answer, excluding its hits.
constexpr size_t kAnswerOverheadBytes = 256;

struct BatchRequest {
  MemoryReservation reservation;
  Arena arena;
  v1::SearchBatchRequest& message = *Arena::CreateMessage<v1::SearchBatchRequest>(&arena);
  std::shared_ptr<SearchTarget> target;
  ReplyFormat format;
};

struct Tile {
  std::shared_ptr<const BatchRequest> request;  // Owns the bytes that `queries` refer to.
  uint64_t first_query = 0;                     // The index of the first query within the call.
  std::vector<ResolvedQuery> queries;
  SearchOptions options{};
};

// Splits the request stream of a SearchBatch call into tiles. Not thread-safe.
class TileReader {
 public:
  TileReader(Call& call, Backend& backend, size_t thread_count)
      : call_(call), backend_(backend), thread_count_(thread_count) {}

  // Returns the error that ended the input, if any.
  const Status& status() const { return input_status_; }

  // Returns a tile with no queries at the end of the input. Queries are validated before the next
  // request is read, so an invalid query ends the input at once.
  Tile ReadTile() {
    while (!input_ended_ && (!request_ || position_ == request_->message.queries_size()))
      ReadRequest();
    if (input_ended_) return {};
    Tile tile{request_, next_query_, {}};
    input_status_ = FillTile(tile);
    input_ended_ = !input_status_.ok();
    return tile;
  }

 private:
  void ReadRequest() {
    request_ = std::make_shared<BatchRequest>();
    position_ = 0;
    const StatusOr<bool> has_request = call_.Read(request_->message, request_->reservation);
    input_status_ = has_request.status();
    input_ended_ = !has_request.value_or(false);
    if (input_ended_) return;
    input_status_ = [&]() -> Status {
      ASSIGN_OR_RETURN(request_->target,
                       backend_.OpenSearchTarget(call_, request_->message.collection()));
      call_.collection = request_->message.collection();
      ASSIGN_OR_RETURN(request_->format,
                       ReplyFormat::Create(request_->message, request_->target->collection()));
      const std::string& filter = request_->message.filter();
      return filter.empty() ? OkStatus() : Filter::Parse(filter).status();
    }();
    input_ended_ = !input_status_.ok();
  }

  Status FillTile(Tile& tile) {
    // The first request may be the only one, so it is divided among the threads. Later requests use
    // larger tiles, because the next request keeps the other threads busy.
    const size_t query_count = request_->message.queries().size();
    const size_t remaining_count = query_count - position_;
    const size_t max_tile_size =
        std::clamp(DivideRoundingUp(query_count, thread_count_),
                   std::cmp_equal(next_query_, position_) ? kMinTileQueries
                                                          : SearchExecutor::kBatchQueries / 2,
                   SearchExecutor::kBatchQueries);
    const size_t tile_size =
        DivideRoundingUp(remaining_count, DivideRoundingUp(remaining_count, max_tile_size));

    CollectionReader& collection = request_->target->collection();
    const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
    for (size_t bytes = 0; tile.queries.size() < tile_size && bytes < SearchExecutor::kBatchBytes;
         ++position_, ++next_query_) {
      StatusOr<ResolvedQuery> query =
          ResolveQuery(request_->message.queries(position_), collection, snapshot);
      if (!query.ok()) return WithElement("queries", next_query_, query.status());
      if (tile.queries.empty()) {
        ASSIGN_OR_RETURN(tile.options,
                         ToSearchOptions(request_->message, *query, collection.schema()));
      } else if (const ResolvedQuery& first = tile.queries.front();
                 query->field != first.field || query->clauses.empty() != first.clauses.empty()) {
        break;
      }
      bytes += tile.queries.emplace_back(*std::move(query)).CountObjectBytes();
    }
    return OkStatus();
  }

  Call& call_;
  Backend& backend_;
  const size_t thread_count_;
  std::shared_ptr<BatchRequest> request_;
  int position_ = 0;  // The index of the next query in `request_`.
  uint64_t next_query_ = 0;
  bool input_ended_ = false;
  Status input_status_;
};

// Reads a tile from the stream, searches it, and sends its answers. With several workers, I/O
// overlaps with searching, and a slow client blocks only its own call.
class BatchWorker final : public TileWorker {
 public:
  BatchWorker(Call& call, TileReader& reader) : call_(call), reader_(reader) {}

  ClaimResult ClaimTile() override {
    tile_ = reader_.ReadTile();
    sent_count_ = 0;
    max_chunk_size_ = tile_.queries.size();
    if (tile_.queries.empty()) return ClaimResult::kEndOfInput;
    return tile_.first_query + tile_.queries.size() < kMinTileQueries
               ? ClaimResult::kClaimed
               : ClaimResult::kClaimedWithBacklog;
  }

  // Only cancelling the call unblocks a read.
  void InterruptClaim() override { call_.Cancel(); }

  Status Process(CheckAborted check_aborted) override {
    const auto check_cancelled = [&] {
      RETURN_IF_ERROR(check_aborted());
      return call_.CheckCancelled();
    };
    const auto remaining_queries = std::span(tile_.queries).subspan(sent_count_);
    const auto chunk = remaining_queries.first(std::min(remaining_queries.size(), max_chunk_size_));
    ASSIGN_OR_RETURN(results_,
                     tile_.request->target->SearchBatch(chunk, tile_.options, tile_.request->format,
                                                        check_cancelled, results_reservation_));
    return OkStatus();
  }

  StatusOr<bool> Deliver() override {
    const SearchResults results = std::move(results_);
    RETURN_IF_ERROR(SendResults(results, tile_.first_query + sent_count_));
    sent_count_ += results.answers.size();
    // Large results cover only a prefix of the tile, and the rest is likely to be similar.
    max_chunk_size_ = 2 * results.answers.size();
    if (sent_count_ < tile_.queries.size()) return true;
    // The worker may now wait a long time for input.
    tile_ = {};
    results_reservation_.ShrinkTo(0);
    return false;
  }

 private:
  Status SendResults(const SearchResults& results, uint64_t query_index) {
    const ReplyFormat& format = tile_.request->format;
    MemoryReservation reservation(call_);
    Arena arena;
    auto* reply = Arena::CreateMessage<v1::SearchBatchResponse>(&arena);
    size_t remaining_bytes = limits::kReplyPayloadBytes;
    const auto flush = [&] {
      Status status = reply->answers().empty() ? OkStatus() : call_.Write(*reply);
      // The message is recreated because Clear() would let its arena keep growing.
      arena.Reset();
      reply = Arena::CreateMessage<v1::SearchBatchResponse>(&arena);
      reservation.ShrinkTo(0);
      remaining_bytes = limits::kReplyPayloadBytes;
      return status;
    };

    for (const Answer& answer : results.answers) {
      size_t next_hit = 0;
      for (bool has_more = true; has_more;) {
        if (remaining_bytes < kAnswerOverheadBytes) RETURN_IF_ERROR(flush());
        remaining_bytes -= kAnswerOverheadBytes;
        v1::Answer& chunk = *reply->add_answers();
        ASSIGN_OR_RETURN(next_hit,
                         FillReply(results, answer, format, next_hit, SIZE_MAX, remaining_bytes,
                                   reservation, *chunk.mutable_result()));
        has_more = next_hit < answer.hits.size();
        chunk.set_query(query_index);
        chunk.set_continues(has_more);
        if (has_more) RETURN_IF_ERROR(flush());
      }
      ++query_index;
    }
    return flush();
  }

  Call& call_;
  TileReader& reader_;
  Tile tile_;
  size_t sent_count_ = 0;
  size_t max_chunk_size_ = 0;
  SearchResults results_;
  MemoryReservation results_reservation_{call_};
};

}  // namespace

Status HandleSearchBatch(Call& call, Backend& backend) {
  const size_t thread_count = backend.searcher().threads();
  TileReader reader(call, backend, thread_count);
  RETURN_IF_ERROR(RunOrdered(thread_count, [&](size_t /*thread_index*/) {
    return std::make_unique<BatchWorker>(call, reader);
  }));
  return reader.status();
}

}  // namespace nearwell
