#pragma once

#include <chrono>
#include <span>
#include <string>

#include "base/status.h"
#include "core/runtime/task_context.h"
#include "nearwell/v1/nearwell.pb.h"
#include "server/call.h"

namespace nearwell {

// Buffers the results of a streaming call into messages. Not thread-safe.
template <typename Reply>
class ReplyStream {
 public:
  explicit ReplyStream(Call& call) : call_(call) {}

  // Returns the message to which the caller may add `bytes` bytes, flushing first if it is full.
  StatusOr<Reply*> ReserveBytes(size_t bytes) {
    // Messages are small enough that the client processes one while the server builds the next.
    constexpr size_t kMessageBytes = size_t{256} << 10;
    if (bytes_ + bytes > kMessageBytes) RETURN_IF_ERROR(Flush());
    bytes_ += bytes;
    return &reply_;
  }

  Status AddWarnings(std::span<const std::string> warnings) {
    for (const std::string& warning : warnings) {
      ASSIGN_OR_RETURN(Reply* const reply, ReserveBytes(warning.size()));
      reply->add_warnings(warning);
    }
    return OkStatus();
  }

  // Sends the buffered message. It must be called after the last result is added.
  Status Flush() {
    if (status_.ok() && bytes_ > 0) status_ = call_.Write(reply_);
    reply_.Clear();
    bytes_ = 0;
    return status_;
  }

  // Sends the progress of `task`, with the buffered results, at most once per kProgressInterval.
  void ForwardProgress(TaskContext& task) {
    task.on_stage = [this](std::string_view stage) {
      stage_ = stage;
      MaybeSendProgress(0, 0);
    };
    task.on_progress = [this](uint64_t done, uint64_t total) { MaybeSendProgress(done, total); };
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kProgressInterval{200};

  void MaybeSendProgress(uint64_t done, uint64_t total) {
    if (Clock::now() < next_progress_time_) return;
    reply_.mutable_progress()->set_stage(stage_);
    reply_.mutable_progress()->set_done(done);
    reply_.mutable_progress()->set_total(total);
    ++bytes_;
    Flush().IgnoreError();  // The task observes a failed write as cancellation.
    next_progress_time_ = Clock::now() + kProgressInterval;
  }

  Call& call_;
  Reply reply_;
  size_t bytes_ = 0;
  Status status_;
  std::string stage_;
  Clock::time_point next_progress_time_ = Clock::now() + kProgressInterval;
};

// Returns the context of a build whose stages `call` streams as OptimizeResponses.
inline TaskContext CreateStageReporter(Call& call) {
  TaskContext task = call.CreateTaskContext();
  task.on_stage = [&call](std::string_view stage) {
    v1::OptimizeResponse progress;
    progress.set_stage(stage.data(), stage.size());
    call.Write(progress).IgnoreError();  // The task observes a failed write as cancellation.
  };
  return task;
}

}  // namespace nearwell
