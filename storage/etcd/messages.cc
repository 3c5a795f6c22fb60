#include "storage/etcd/messages.h"

namespace nearwell::etcd {
namespace {

void EncodeCompare(const Compare& condition, etcdserverpb::Compare& message) {
  message.set_key(condition.key);
  switch (condition.kind) {
    case Compare::Kind::kModRevisionEquals:
      message.set_target(etcdserverpb::Compare::MOD);
      message.set_mod_revision(condition.revision);
      break;
    case Compare::Kind::kCreateRevisionEquals:
      message.set_target(etcdserverpb::Compare::CREATE);
      message.set_create_revision(condition.revision);
      break;
    case Compare::Kind::kValueIsLess:
      message.set_result(etcdserverpb::Compare::LESS);
      message.set_target(etcdserverpb::Compare::VALUE);
      message.set_value(condition.value);
      break;
  }
}

}  // namespace

etcdserverpb::TxnRequest EncodeTransaction(const Transaction& transaction) {
  etcdserverpb::TxnRequest request;
  for (const Compare& condition : transaction.conditions) {
    EncodeCompare(condition, *request.add_compare());
  }
  for (const Transaction::Put& put : transaction.puts) {
    etcdserverpb::PutRequest& message = *request.add_success()->mutable_request_put();
    message.set_key(put.key);
    message.set_value(put.value);
    message.set_lease(put.lease);
  }
  for (const KeyRange& range : transaction.deletes) {
    SetKeyRange(range, *request.add_success()->mutable_request_delete_range());
  }
  for (const std::string& key : transaction.reads_on_failure) {
    request.add_failure()->mutable_request_range()->set_key(key);
  }
  return request;
}

KeyValue TakeEntry(etcdserverpb::KeyValue& entry) {
  return {.key = std::move(*entry.mutable_key()),
          .value = std::move(*entry.mutable_value()),
          .create_revision = entry.create_revision(),
          .mod_revision = entry.mod_revision(),
          .lease = entry.lease()};
}

std::optional<KeyValue> TakeFirstEntry(etcdserverpb::RangeResponse& response) {
  if (response.kvs().empty()) return std::nullopt;
  return TakeEntry(*response.mutable_kvs(0));
}

}  // namespace nearwell::etcd
