#include "server/distributed/batched_reader.h"

namespace nearwell::distributed {

BatchedReader::Result BatchedReader::Get(const std::string& key) {
  MutexLock lock(mutex_);
  // The queue exists until its last batch has a result.
  Queue& queue = queues_[key];
  if (!queue.next_batch) queue.next_batch = std::make_shared<Batch>();
  const std::shared_ptr<Batch> batch = queue.next_batch;
  while (!batch->result && queue.is_in_flight) batch->wakeup.Wait(lock);
  if (batch->result) return *batch->result;

  queue = {true, nullptr};
  lock.Unlock();
  Result result = client_.Get(key);
  lock.Lock();
  batch->result = result;
  batch->wakeup.NotifyAll();
  queue.is_in_flight = false;
  if (queue.next_batch) {
    queue.next_batch->wakeup.NotifyOne();
  } else {
    queues_.erase(key);
  }
  return result;
}

}  // namespace nearwell::distributed
