#include "core/collection/tail_registry.h"

#include <algorithm>
#include <ranges>

namespace nearwell {

TailRegistry::Entry::Entry(TailRegistry& registry) : registry_(registry) {
  const MutexLock lock(registry_.mutex_);
  position_ = registry_.entries_.insert(registry_.entries_.end(), this);
}

TailRegistry::Entry::~Entry() {
  SetBytes(0);
  const MutexLock lock(registry_.mutex_);
  registry_.entries_.erase(position_);
}

void TailRegistry::Entry::SetOwner(std::weak_ptr<Collection> owner) {
  const MutexLock lock(registry_.mutex_);
  owner_ = std::move(owner);
}

std::vector<std::weak_ptr<Collection>> TailRegistry::ListLargest() const {
  using Tail = std::pair<size_t, std::weak_ptr<Collection>>;
  std::vector<Tail> tails;
  size_t sum_bytes = 0;
  MutexLock lock(mutex_);
  for (const Entry* entry : entries_) {
    if (const size_t bytes = entry->bytes_; bytes > 0) {
      tails.emplace_back(bytes, entry->owner_);
      sum_bytes += bytes;
    }
  }
  lock.Unlock();
  const size_t tail_count = tails.size();
  std::erase_if(tails, [&](const Tail& tail) { return tail.first * tail_count < sum_bytes; });
  std::ranges::sort(tails, std::greater<>(), &Tail::first);
  return tails | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace nearwell
