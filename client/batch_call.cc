#include "client/batch_call.h"

#include <absl/strings/str_replace.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "client/rpc_status.h"
#include "client/validate_utf8.h"

namespace nearwell::client {
namespace {

// Holds each request from when the source yields it until all its queries are answered, so that it
// can be sent again. Flow control bounds their number. Thread-safe.
class RequestQueue {
 public:
  using Request = std::shared_ptr<const v1::SearchBatchRequest>;

  // Reads `source` until it ends or fails, at most one request ahead of TakeUnsent().
  Status Fill(Client::QuerySource source, const std::stop_token& stop) {
    Status status = [&]() -> Status {
      while (WaitUntilAllSent(stop)) {
        auto request = std::make_shared<v1::SearchBatchRequest>();
        ASSIGN_OR_RETURN(const bool has_more, source(*request));
        RETURN_IF_ERROR(ValidateUtf8(*request));
        if (!has_more) break;
        const std::lock_guard lock(mutex_);
        unsent_.push_back(std::move(request));
        changed_.notify_all();
      }
      return OkStatus();
    }();
    const std::lock_guard lock(mutex_);
    has_input_ended_ = true;
    changed_.notify_all();
    return status;
  }

  // Waits for the next request to send. Returns null at the end of the input, or once stopped.
  Request TakeUnsent(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return !unsent_.empty() || has_input_ended_; });
    if (unsent_.empty() || stop.stop_requested()) return nullptr;
    sent_.push_back(std::move(unsent_.front()));
    unsent_.pop_front();
    changed_.notify_all();
    return sent_.back();
  }

  // Records that `count` more queries are answered, and frees the requests that they complete.
  void Acknowledge(int count) {
    const std::lock_guard lock(mutex_);
    answered_count_ += count;
    while (answered_count_ > 0 && !sent_.empty() &&
           answered_count_ >= sent_.front()->queries_size()) {
      answered_count_ -= sent_.front()->queries_size();
      sent_.pop_front();
    }
  }

  // Makes the unanswered queries the next to be sent.
  void Rewind() {
    const std::lock_guard lock(mutex_);
    if (answered_count_ > 0 && !sent_.empty()) {
      auto remainder = std::make_shared<v1::SearchBatchRequest>(*sent_.front());
      remainder->mutable_queries()->DeleteSubrange(0, std::exchange(answered_count_, 0));
      sent_.front() = std::move(remainder);
    }
    unsent_.insert(unsent_.begin(), sent_.begin(), sent_.end());
    sent_.clear();
  }

 private:
  bool WaitUntilAllSent(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return unsent_.empty(); });
    return !stop.stop_requested();
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Request> sent_;
  std::deque<Request> unsent_;
  int answered_count_ = 0;  // The answered queries of `sent_.front()`.
  bool has_input_ended_ = false;
};

// Adds `offset` to the index of the query, if any, that `status` is attributed to.
Status OffsetQueryIndex(const Status& status, uint64_t offset) {
  ErrorDetails details = GetErrorDetails(status);
  if (offset == 0 || !details.index) return status;
  const std::string old_element = fmt::format("queries[{}]", *details.index);
  details.index = *details.index + offset;
  const std::string element = fmt::format("queries[{}]", *details.index);
  absl::StrReplaceAll({{old_element, element}}, &details.field);
  return SetErrorDetails(
      {status.code(), absl::StrReplaceAll(status.message(), {{old_element, element}})}, details);
}

// Sends the queries from `next_query` on, and advances it past each answer that it visits.
Status RunBatchAttempt(Attempt& attempt, RequestQueue& queue, Client::AnswerVisitor visit,
                       uint64_t& next_query) {
  const uint64_t first_query = next_query;
  queue.Rewind();
  const auto stream = attempt.endpoint.stub->SearchBatch(&attempt.context);
  std::jthread sender([&](const std::stop_token& stop) {
    while (const RequestQueue::Request request = queue.TakeUnsent(stop)) {
      if (!stream->Write(*request)) break;
    }
    stream->WritesDone();
  });

  v1::SearchResponse merged_result;
  Status status = ReadReplies(attempt, *stream, [&](const v1::SearchBatchResponse& reply) {
    int answer_count = 0;
    for (const v1::Answer& answer : reply.answers()) {
      const bool is_single_chunk = !answer.continues() && !merged_result.has_stats();
      if (!is_single_chunk) merged_result.MergeFrom(answer.result());
      if (answer.continues()) continue;
      RETURN_IF_ERROR(visit(next_query++, is_single_chunk ? answer.result() : merged_result));
      ++answer_count;
      if (!is_single_chunk) merged_result = {};
    }
    queue.Acknowledge(answer_count);
    return OkStatus();
  });
  sender.request_stop();
  sender.join();
  attempt.has_progressed = next_query > first_query;
  status.Update(OffsetQueryIndex(FromGrpc(stream->Finish()), first_query));
  return status;
}

}  // namespace

Status CallSearchBatch(Connection& connection, Client::QuerySource source,
                       Client::AnswerVisitor visit) {
  RequestQueue queue;
  Status source_status;
  // The source has its own thread, so that a failover does not wait for one that is blocked.
  std::jthread reader(
      [&](const std::stop_token& stop) { source_status = queue.Fill(source, stop); });
  uint64_t next_query = 0;
  Status status = connection.Call(CallKind::kRead, [&](Attempt& attempt) {
    attempt.is_repeatable = connection.can_fail_over();
    return RunBatchAttempt(attempt, queue, visit, next_query);
  });
  reader.request_stop();
  reader.join();
  status.Update(source_status);
  return status;
}

}  // namespace nearwell::client
