#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <utility>

namespace nearwell {

// A map in least-recently-used order, with a charge for each entry. It evicts nothing itself, since
// each owner has its own rule for which entries may go. Not thread-safe.
template <typename Key, typename Value>
class LruMap {
 public:
  struct Entry {
    const Key key;
    Value value;
    size_t charge;  // Change this only through SetCharge().
  };
  using Iterator = std::list<Entry>::iterator;

  // Iteration starts at the least recently used entry. Erase() invalidates only its own iterator.
  Iterator begin() { return entries_.begin(); }
  Iterator end() { return entries_.end(); }
  size_t size() const { return entries_.size(); }
  size_t total_charge() const { return total_charge_; }

  // Returns the entry with `key`, or end(), without changing the order.
  Iterator Find(const Key& key) {
    const auto found = entries_by_key_.find(key);
    return found == entries_by_key_.end() ? end() : found->second;
  }

  // Adds the most recently used entry, replacing any that has `key`.
  void Insert(const Key& key, Value value, size_t charge = 0) {
    if (const auto existing = Find(key); existing != end()) Erase(existing);
    entries_by_key_.emplace(key, entries_.insert(end(), {key, std::move(value), charge}));
    total_charge_ += charge;
  }

  // Returns the erased value, so that the caller can destroy it outside a lock.
  Value Erase(Iterator entry) {
    Value value = std::move(entry->value);
    total_charge_ -= entry->charge;
    entries_by_key_.erase(entry->key);
    entries_.erase(entry);
    return value;
  }

  void MarkMostRecent(Iterator entry) { entries_.splice(end(), entries_, entry); }
  void MarkLeastRecent(Iterator entry) { entries_.splice(begin(), entries_, entry); }
  void SetCharge(Entry& entry, size_t charge) {
    total_charge_ += charge - std::exchange(entry.charge, charge);
  }

 private:
  std::list<Entry> entries_;
  std::map<Key, Iterator> entries_by_key_;
  size_t total_charge_ = 0;
};

}  // namespace nearwell
