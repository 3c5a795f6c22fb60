#pragma once

#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/client.h"
#include "client/readers/row_stream.h"

namespace nearwell::cli {

// Sends rows in atomic batches, one at a time and in order, while the next is being read. So after
// a failure, what is stored is exactly a prefix of the rows.
class Uploader {
 public:
  struct Totals {
    uint64_t stored = 0;
    uint64_t unchanged = 0;
    uint64_t deleted = 0;
    uint64_t near_duplicates = 0;
    std::optional<RowStream::Location> last_stored;  // The last row that the server stored.
    std::optional<RowStream::Location>
        last_unacknowledged;  // The last row of a batch whose reply was lost.
  };

  // Receives the error for a row that the server rejects, on another thread. If it returns OK, the
  // upload continues.
  using BadRowHandler = std::function<Status(const Status&)>;

  // Every request has the fields of `request_template`. If that has a `delete_filter`, all rows
  // must fit in one request. `before_first_batch` is called before anything is sent.
  Uploader(const Client& client, v1::UpsertRequest request_template, const RowStream& rows,
           std::function<Status()> before_first_batch, BadRowHandler on_bad_row);

  // Sends `options` with the first write, which stores them if the collection has had none. It must
  // be called before any batch is sent.
  void set_first_write_options(google::protobuf::Map<std::string, std::string> options) {
    first_write_options_ = std::move(options);
  }

  // Adds the last row that was read from `rows`.
  Status Add(const Row& row, bool keep_existing);
  // Sends the remaining rows and waits for the reply.
  Status Flush();
  // Waits for the batch in flight, and returns its status.
  Status Wait() { return in_flight_.valid() ? in_flight_.get() : OkStatus(); }

  // The totals are valid after Wait().
  const Totals& totals() const { return totals_; }

 private:
  struct Batch {
    bool keep_existing = false;
    std::string items;  // An encoded UpsertRequest.
    std::vector<size_t> end_offsets;
    std::vector<RowStream::Location> locations;
  };

  bool is_single_write() const { return !request_template_.delete_filter().empty(); }
  Status SendPending();
  Status SendBatch(const Batch& batch);
  Status Upsert(const Batch& batch, size_t begin, size_t end);

  const Client& client_;
  const v1::UpsertRequest request_template_;
  const RowStream& rows_;
  std::function<Status()> before_first_batch_;
  BadRowHandler on_bad_row_;
  google::protobuf::Map<std::string, std::string> first_write_options_;
  Batch pending_;
  Batch sending_;
  Totals totals_;
  std::future<Status> in_flight_;  // It is declared last, so that its destructor waits first.
};

}  // namespace nearwell::cli
