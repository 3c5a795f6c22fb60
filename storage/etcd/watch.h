#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <stop_token>

#include "base/status.h"
#include "storage/etcd/etcd_client.h"

namespace nearwell::etcd {

class Transport;

// Implements Client::Watch().
Status RunWatch(Transport& transport, const KeyRange& range, Revision revision,
                const std::stop_token& stop,
                absl::FunctionRef<void(std::span<const WatchEvent>)> visit);

}  // namespace nearwell::etcd
