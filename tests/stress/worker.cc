#include "tests/stress/worker.h"

namespace nearwell::stress {
namespace {

size_t EraseGroup(int group, Items& items) {
  return std::erase_if(items, [&](const auto& entry) { return entry.second.group == group; });
}

}  // namespace

Worker::Worker(int worker_index, uint64_t seed)
    : worker_index_(worker_index),
      name_(fmt::format("w{}", worker_index)),
      metric_(worker_index % 2 == 0 ? v1::L2 : v1::EDIT),
      random_(seed) {}

Status Worker::RunRandomOperation(const Client& client) {
  const uint64_t choice = random_() % 100;
  const bool shared = !expected_state_.private_items || random_() % 2 == 0;
  if (in_doubt_state_) return Search(client, shared || !in_doubt_state_->private_items);
  if (!expected_state_.private_items && choice < 30) return Create(client);
  if (choice < 40) return Upsert(client, shared);
  if (choice < 50) return Delete(client, shared);
  if (choice < 64) return Update(client, shared);
  if (choice < 72) return Count(client, shared);
  if (choice == 72 && expected_state_.private_items) return Replace(client);
  if (choice < 94) return Search(client, shared);
  if (choice == 99 && expected_state_.private_items) return Drop(client);
  v1::OptimizeRequest request;
  request.set_collection(shared ? kSharedCollection : name_);
  request.set_new_items_only(choice < 98);
  return client.Optimize(request, [](const std::string& /*stage*/) {});
}

std::string Worker::GenerateId() { return fmt::format("{}-{}", name_, random_() % 500); }

std::string Worker::GetGroupFilter(int group) const {
  return fmt::format("owner = {} AND group = {}", worker_index_, group);
}

void Worker::AddRandomItems(v1::Metric metric, v1::UpsertRequest& request, Items& items) {
  for (uint64_t remaining = 1 + random_() % (random_() % 8 == 0 ? 200 : 10); remaining > 0;
       --remaining) {
    v1::Item& item = *request.add_items();
    item.set_id(GenerateId());
    const Content& content = items[item.id()] = Content::Generate(metric, random_);
    item.mutable_vector()->Add(content.vector.begin(), content.vector.end());
    if (content.vector.empty()) item.set_text(content.text);
    auto& attributes = *item.mutable_attributes()->mutable_fields();
    attributes["note"].set_string_value(content.note);
    attributes["group"].set_number_value(content.group);
    attributes["owner"].set_number_value(worker_index_);
  }
}

Status Worker::Upsert(const Client& client, bool shared) {
  ExpectedState next_state = expected_state_;
  v1::UpsertRequest request;
  request.set_collection(GetCollectionName(shared));
  if (const auto group = static_cast<int>(random_() % (8UZ * kGroupCount)); group < kGroupCount) {
    request.set_delete_filter(GetGroupFilter(group));
    EraseGroup(group, next_state.GetItems(shared));
  }
  AddRandomItems(shared ? v1::L2 : metric_, request, next_state.GetItems(shared));
  return RecordWriteResult(client.Upsert(request).status(), std::move(next_state));
}

Status Worker::Delete(const Client& client, bool shared) {
  ExpectedState next_state = expected_state_;
  v1::DeleteRequest request;
  request.set_collection(GetCollectionName(shared));
  size_t expected = 0;
  if (const auto group = static_cast<int>(random_() % (3UZ * kGroupCount)); group < kGroupCount) {
    request.set_filter(GetGroupFilter(group));
    expected = EraseGroup(group, next_state.GetItems(shared));
  } else {
    for (uint64_t remaining = 1 + random_() % 40; remaining > 0; --remaining)
      expected += next_state.GetItems(shared).erase(*request.add_ids() = GenerateId());
  }
  const StatusOr<v1::DeleteResponse> reply = client.Delete(request);
  RETURN_IF_ERROR(RecordWriteResult(reply.status(), std::move(next_state)));
  if (reply->deleted() == expected) return OkStatus();
  return Error(StatusCode::kDataLoss, "{} deleted {} items of {}", name_, reply->deleted(),
               expected);
}

Status Worker::Update(const Client& client, bool shared) {
  ExpectedState next_state = expected_state_;
  const auto group = static_cast<int>(random_() % kGroupCount);
  const Content values = Content::Generate(v1::L2, random_);
  v1::UpdateRequest request;
  request.set_collection(GetCollectionName(shared));
  (*request.mutable_set()->mutable_fields())["note"].set_string_value(values.note);
  (*request.mutable_set()->mutable_fields())["group"].set_number_value(values.group);
  if (random_() % 2 == 0) {
    request.set_filter(GetGroupFilter(group));
  } else {
    request.set_condition(fmt::format("group != {}", group));
    for (int i = 0; i < 20; ++i) request.add_ids(GenerateId());
  }
  bool fails_condition = false;
  for (auto& [id, content] : next_state.GetItems(shared)) {
    if (request.ids().empty() ? content.group != group : !std::ranges::contains(request.ids(), id))
      continue;
    fails_condition = fails_condition || (!request.ids().empty() && content.group == group);
    content.note = values.note;
    content.group = values.group;
  }
  const Status status = client.Update(request).status();
  if (!fails_condition) return RecordWriteResult(status, std::move(next_state));
  if (status.ok()) return Error(StatusCode::kDataLoss, "{}: a condition was ignored", name_);
  return absl::IsFailedPrecondition(status) ? OkStatus() : status;
}

Status Worker::Count(const Client& client, bool shared) {
  const auto group = static_cast<int>(random_() % kGroupCount);
  std::vector<std::string> expected_ids;
  for (const auto& [id, content] : expected_state_.GetItems(shared)) {
    if (content.group == group) expected_ids.push_back(id);
  }
  v1::CountRequest count_request;
  count_request.set_collection(GetCollectionName(shared));
  count_request.set_filter(GetGroupFilter(group));
  v1::ListRequest list_request;
  list_request.set_collection(count_request.collection());
  list_request.set_filter(count_request.filter());
  list_request.set_page_size(1000);
  ASSIGN_OR_RETURN(const v1::CountResponse count, client.Count(count_request));
  ASSIGN_OR_RETURN(const v1::ListResponse list, client.List(list_request));
  ++counts_.answers;
  if (count.count() == expected_ids.size() &&
      std::ranges::equal(list.items(), expected_ids, {}, &v1::Item::id))
    return OkStatus();
  return Error(StatusCode::kDataLoss, "wrong answer to {}", count_request.ShortDebugString());
}

Status Worker::Replace(const Client& client) {
  const std::string next_name = name_ + "-next";
  if (const Status status = client.Drop(next_name); !absl::IsNotFound(status))
    RETURN_IF_ERROR(status);
  v1::CreateCollectionRequest create_request;
  create_request.set_collection(next_name);
  create_request.set_metric(metric_);
  RETURN_IF_ERROR(client.Create(create_request).status());
  v1::UpsertRequest upsert_request;
  upsert_request.set_collection(next_name);
  Items items;
  AddRandomItems(metric_, upsert_request, items);
  RETURN_IF_ERROR(client.Upsert(upsert_request).status());
  return RecordWriteResult(client.Rename(next_name, name_, /*replace=*/true),
                           {expected_state_.shared, std::move(items)});
}

Status Worker::Search(const Client& client, bool shared) {
  v1::SearchRequest request =
      GenerateSearchRequest(shared ? kSharedCollection : name_, shared ? v1::L2 : metric_, random_);
  if (shared) request.set_filter(fmt::format("owner = {}", worker_index_));
  ASSIGN_OR_RETURN(const v1::SearchResponse answer, client.Search(request));
  ++counts_.answers;
  const auto matches = [&](const ExpectedState& state) {
    return GetHits(answer) == BruteForce(shared ? state.shared : *state.private_items, request);
  };
  if (matches(expected_state_) || (in_doubt_state_ && matches(*in_doubt_state_))) return OkStatus();
  return Error(StatusCode::kDataLoss, "wrong answer to {}", request.ShortDebugString());
}

// Creates the private collection, either empty or from the backup taken before the last drop.
Status Worker::Create(const Client& client) {
  if (!backup_.empty() && random_() % 2 == 0) {
    v1::RestoreRequest request;
    request.set_collection(name_);
    std::string unsent_bytes = backup_;
    const auto source = [&](std::string& data) {
      data = std::exchange(unsent_bytes, "");
      return OkStatus();
    };
    return RecordWriteResult(client.Restore(request, source).status(),
                             {expected_state_.shared, backup_items_});
  }
  constexpr std::array kIndexes = {v1::AUTO, v1::SCAN, v1::LIST_OF_CLUSTERS, v1::GNAT};
  v1::CreateCollectionRequest request;
  request.set_collection(name_);
  request.set_metric(metric_);
  request.set_index(kIndexes[random_() % kIndexes.size()]);
  return RecordWriteResult(client.Create(request).status(), {expected_state_.shared, Items()});
}

Status Worker::Drop(const Client& client) {
  std::string bytes;
  RETURN_IF_ERROR(client.Backup(name_, [&](const v1::BackupResponse& reply) {
    bytes += reply.data();
    return OkStatus();
  }));
  backup_ = std::move(bytes);
  backup_items_ = *expected_state_.private_items;
  return RecordWriteResult(client.Drop(name_), {expected_state_.shared, std::nullopt});
}

Status Worker::RecordWriteResult(const Status& result, ExpectedState next_state) {
  if (result.ok()) {
    expected_state_ = std::move(next_state);
    ++counts_.writes;
  } else {
    in_doubt_state_ = std::move(next_state);
  }
  return result;
}

Status Worker::ReconcileState(const Client& client, const Items& all_shared, bool crashed) {
  ExpectedState actual{{all_shared.lower_bound(name_ + "-"), all_shared.lower_bound(name_ + ".")},
                       {}};
  ASSIGN_OR_RETURN(actual.private_items, ReadItems(client, name_));
  if (actual == in_doubt_state_ && crashed) expected_state_ = actual;
  if (actual != expected_state_) {
    return Error(StatusCode::kDataLoss, "{}: {}", name_,
                 actual == in_doubt_state_ ? "a write that was refused has been stored"
                                           : "a write has been lost, or stored in part");
  }
  in_doubt_state_.reset();
  return expected_state_.private_items ? Search(client, false) : OkStatus();
}

}  // namespace nearwell::stress
