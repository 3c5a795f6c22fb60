#pragma once

#include "tests/stress/model.h"

namespace nearwell::stress {

inline constexpr const char* kSharedCollection = "shared";

// One stress client. It is the only writer of its ids in the shared collection and of its private
// collection, so it knows their exact contents despite concurrent writers.
class Worker {
 public:
  struct Counts {
    uint64_t writes = 0;  // Counts only acknowledged writes.
    uint64_t answers = 0;
  };

  Worker(int worker_index, uint64_t seed);

  // Makes one random call. Returns the server's error, or DATA_LOSS for a wrong result. After a
  // failed write it only reads, until ReconcileState().
  Status RunRandomOperation(const Client& client);

  // Compares the server's contents with the expected state. A failed write may be present only if
  // `crashed`, and only in full.
  Status ReconcileState(const Client& client, const Items& all_shared, bool crashed);

  const Counts& counts() const { return counts_; }

 private:
  struct ExpectedState {
    Items shared;
    std::optional<Items> private_items;

    Items& GetItems(bool is_shared) { return is_shared ? shared : *private_items; }
    bool operator==(const ExpectedState&) const = default;
  };

  Status Upsert(const Client& client, bool shared);
  Status Delete(const Client& client, bool shared);
  // Updates the items of one group, or some ids on the condition that none is in that group.
  Status Update(const Client& client, bool shared);
  Status Count(const Client& client, bool shared);
  // Replaces the private collection with a new one, by a rename.
  Status Replace(const Client& client);
  Status Search(const Client& client, bool shared);
  Status Create(const Client& client);
  Status Drop(const Client& client);
  Status RecordWriteResult(const Status& result, ExpectedState next_state);
  std::string GenerateId();
  std::string GetCollectionName(bool shared) const { return shared ? kSharedCollection : name_; }
  // Returns a filter for this worker's items in `group`.
  std::string GetGroupFilter(int group) const;
  void AddRandomItems(v1::Metric metric, v1::UpsertRequest& request, Items& items);

  int worker_index_;
  std::string name_;
  v1::Metric metric_;
  Random random_;
  ExpectedState expected_state_;
  std::optional<ExpectedState> in_doubt_state_;  // The state if the failed write was stored.
  std::string backup_;                           // Last backup of the private collection.
  Items backup_items_;
  Counts counts_;
};

}  // namespace nearwell::stress
