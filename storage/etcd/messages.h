// Converts between the client's types and etcd's messages.
#pragma once

#include <optional>

#include "etcdserverpb/rpc.pb.h"
#include "storage/etcd/etcd_client.h"

namespace nearwell::etcd {

template <typename Request>
void SetKeyRange(const KeyRange& range, Request& request) {
  request.set_key(range.begin);
  request.set_range_end(range.end);
}

etcdserverpb::TxnRequest EncodeTransaction(const Transaction& transaction);

// These move the strings out of their arguments.
KeyValue TakeEntry(etcdserverpb::KeyValue& entry);
std::optional<KeyValue> TakeFirstEntry(etcdserverpb::RangeResponse& response);

}  // namespace nearwell::etcd
