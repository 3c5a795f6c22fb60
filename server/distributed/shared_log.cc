#include "server/distributed/shared_log.h"

#include <numeric>

#include "base/concurrent_io.h"
#include "base/random_id.h"
#include "core/collection/record_buffer.h"
#include "server/distributed/errors.h"
#include "storage/checksum.h"

namespace nearwell::distributed {
namespace {

// A replay fetches this many entries at once, unless they exceed the size.
constexpr size_t kReplayWindowEntries = 32;
constexpr size_t kReplayWindowBytes = size_t{32} << 20;
// Skipping fewer bytes than this does not justify a second request.
constexpr size_t kMaxGapBytes = size_t{256} << 10;

// A larger range takes long enough that the object store should bear its traffic, and not the
// leader.
constexpr size_t kMaxPeerFetchBytes = size_t{256} << 10;

Status MakeTrimmedError() { return absl::OutOfRangeError("the log has been trimmed"); }

}  // namespace

Status SharedLog::Append(const Head& base, etcd::Revision leader_revision, LogEntry entry,
                         std::span<const uint32_t> dimensions,
                         const std::optional<std::string>& config) {
  stored::CollectionHead next = base.record;
  stored::LogState& state = *next.mutable_log();
  state.set_position(state.position() + 1);
  state.set_next_sequence(std::max(state.next_sequence(), entry.end_sequence));
  state.set_weight(state.weight() + entry.bytes.size() +
                   entry.change_count * EstimateBuildBytes({}));
  state.mutable_dimensions()->Assign(dimensions.begin(), dimensions.end());

  const Epoch epoch = storage_.epoch();
  stored::LogPointer pointer;
  pointer.set_key(storage_.MakeObjectKey("log", epoch, GenerateRandomId()));
  *pointer.mutable_state() = state;
  pointer.set_writer(address_);
  for (std::string_view rest = entry.bytes; const size_t size : entry.section_sizes) {
    pointer.add_section_sizes(size);
    pointer.add_section_checksums(ComputeChecksum(rest.substr(0, size)));
    rest.remove_prefix(size);
  }
  if (config) {
    ASSIGN_OR_RETURN(*next.mutable_config(), storage_.Upload("config", epoch, *config));
  }
  RETURN_IF_ERROR(storage_.objects().Put(pointer.key(), entry.bytes));
  AddToCache(pointer.key(), 0, std::make_shared<const std::string>(std::move(entry.bytes)));
  return Commit(base, leader_revision, epoch, next, pointer);
}

Status SharedLog::Commit(const Head& base, etcd::Revision leader_revision, Epoch epoch,
                         const stored::CollectionHead& next, const stored::LogPointer& pointer) {
  using enum etcd::Compare::Kind;
  const Keys& keys = storage_.keys();
  const std::string head_key = keys.heads + base.name;
  const std::string log_key = keys.MakeLogKey(base.id(), next.log().position());
  // The first two conditions are the fencing. None can hold again once it has failed, so a delayed
  // copy of the transaction has no effect.
  const std::vector<etcd::Compare> conditions = {
      {kModRevisionEquals, head_key, base.mod_revision},
      {kModRevisionEquals, Keys::Make(keys.leaders, base.id()), leader_revision},
      storage_.RequireEpoch(epoch)};
  const StatusOr<etcd::TransactionResult> result =
      storage_.etcd().Commit({.conditions = conditions,
                              .puts = {{head_key, next.SerializeAsString(), base.lease},
                                       {log_key, pointer.SerializeAsString()}},
                              .reads_on_failure = {log_key, head_key, keys.epoch}});
  if (!result.ok()) return MakeUnknownOutcomeError(result.status());
  if (result->succeeded) return OkStatus();

  // An earlier attempt may have committed. Its pointer shows that, unless it has been trimmed
  // since, which takes a new epoch and a head at or beyond it.
  const std::optional<etcd::KeyValue>& stored_pointer = result->reads[0];
  if (stored_pointer && stored_pointer->value == pointer.SerializeAsString()) return OkStatus();
  storage_.ObserveEpoch(result->reads[2].value_or(etcd::KeyValue()));
  const StatusOr<Head> head =
      result->reads[1]
          .transform([&](const etcd::KeyValue& entry) { return storage_.ParseHead(entry); })
          .value_or(absl::NotFoundError(""));
  const bool is_unchanged =
      head.ok() && head->id() == base.id() && head->log().position() == base.log().position();
  if (stored_pointer || is_unchanged || storage_.epoch() == epoch)
    return MakeConflictError("the leader or the collection changed during the write");
  return MakeUnknownOutcomeError(MakeTrimmedError());
}

Status SharedLog::Replay(CollectionId collection, uint64_t begin, uint64_t end,
                         std::span<const uint32_t> shards, EntryVisitor visit) {
  if (begin >= end) return OkStatus();
  const Keys& keys = storage_.keys();
  ASSIGN_OR_RETURN(const etcd::RangeResult range,
                   storage_.etcd().Range({keys.MakeLogKey(collection, begin + 1),
                                          keys.MakeLogKey(collection, end + 1)}));
  if (range.entries.size() != end - begin) return MakeTrimmedError();
  for (auto next = range.entries.begin(); next != range.entries.end();) {
    std::vector<stored::LogPointer> pointers;
    for (size_t bytes = 0; next != range.entries.end() && pointers.size() < kReplayWindowEntries &&
                           bytes < std::min(kReplayWindowBytes, cache_bytes_ / 4 + 1);
         ++next) {
      ASSIGN_OR_RETURN(pointers.emplace_back(), ParseStored<stored::LogPointer>(next->value));
      const auto& sizes = pointers.back().section_sizes();
      bytes = std::accumulate(sizes.begin(), sizes.end(), bytes);
    }
    std::vector<std::vector<Slice>> entries(pointers.size());
    RETURN_IF_ERROR(
        ForEachConcurrently(pointers.size(), kReplayWindowEntries / 2, [&](size_t i) -> Status {
          ASSIGN_OR_RETURN(entries[i], ReadSections(pointers[i], shards));
          return OkStatus();
        }));
    for (const auto& [pointer, slices] : std::views::zip(pointers, entries))
      RETURN_IF_ERROR(
          visit(pointer.state(),
                std::vector(std::from_range, std::views::transform(slices, &Slice::bytes))));
  }
  return OkStatus();
}

StatusOr<std::vector<SharedLog::Slice>> SharedLog::ReadSections(const stored::LogPointer& pointer,
                                                                std::span<const uint32_t> shards) {
  std::vector<uint64_t> offsets = {0};
  for (const uint64_t size : pointer.section_sizes()) offsets.push_back(offsets.back() + size);
  if (pointer.section_checksums_size() != pointer.section_sizes_size() ||
      (!shards.empty() && shards.back() + 1 >= offsets.size()))
    return MalformedError("log pointer");
  const auto is_near = [&](uint32_t a, uint32_t b) {
    return offsets[b] - offsets[a + 1] <= kMaxGapBytes;
  };
  std::vector<Slice> sections;
  for (const std::span<const uint32_t> run : shards | std::views::chunk_by(is_near)) {
    const uint64_t run_offset = offsets[run.front()];
    const auto is_empty = [&](uint32_t shard) { return offsets[shard] == offsets[shard + 1]; };
    if (std::ranges::all_of(run, is_empty)) {
      sections.resize(sections.size() + run.size());
      continue;
    }
    ASSIGN_OR_RETURN(const Slice slice,
                     ReadRange(pointer, run_offset, offsets[run.back() + 1] - run_offset));
    for (const uint32_t shard : run) {
      sections.push_back({slice.owner, slice.bytes.substr(offsets[shard] - run_offset,
                                                          offsets[shard + 1] - offsets[shard])});
      if (ComputeChecksum(sections.back().bytes) ==
          pointer.section_checksums(static_cast<int>(shard)))
        continue;
      const MutexLock lock(mutex_);
      if (const auto cached = cache_.Find(pointer.key()); cached != cache_.end())
        cache_.Erase(cached);
      return Error(StatusCode::kDataLoss, "the log entry {} is corrupt", pointer.key());
    }
  }
  return sections;
}

std::optional<SharedLog::Slice> SharedLog::FindInCache(const std::string& key, uint64_t offset,
                                                       uint64_t size) {
  const MutexLock lock(mutex_);
  if (const auto cached = cache_.Find(key); cached != cache_.end()) {
    for (const auto& [cached_offset, bytes] : cached->value) {
      if (cached_offset <= offset && offset + size <= cached_offset + bytes->size())
        return Slice{bytes, std::string_view(*bytes).substr(offset - cached_offset, size)};
    }
  }
  return std::nullopt;
}

StatusOr<SharedLog::Slice> SharedLog::ReadRange(const stored::LogPointer& pointer, uint64_t offset,
                                                uint64_t size) {
  const std::string& key = pointer.key();
  if (std::optional<Slice> cached = FindInCache(key, offset, size)) return *std::move(cached);
  const bool asks_writer =
      fetch_from_peer_ && size <= kMaxPeerFetchBytes && pointer.writer() != address_;
  auto bytes = std::make_shared<std::string>(
      asks_writer ? fetch_from_peer_(pointer.writer(), key, offset, size) : "");
  if (bytes->size() != size) {
    bytes->resize(size);
    const Status status = storage_.objects().Read(key, offset, *bytes);
    RETURN_IF_ERROR(absl::IsNotFound(status) ? MakeTrimmedError() : status);
  }
  AddToCache(key, offset, bytes);
  return Slice{bytes, *bytes};
}

void SharedLog::AddToCache(const std::string& key, uint64_t offset,
                           std::shared_ptr<const std::string> bytes) {
  constexpr size_t kRangeOverheadBytes = 512;
  const MutexLock lock(mutex_);
  if (cache_.Find(key) == cache_.end()) cache_.Insert(key, {});
  auto& entry = *cache_.Find(key);
  entry.value[offset] = std::move(bytes);
  size_t charge = 0;
  for (const auto& range : std::views::values(entry.value))
    charge += range->capacity() + kRangeOverheadBytes;
  cache_.SetCharge(entry, charge);
  while (cache_.total_charge() > cache_bytes_) cache_.Erase(cache_.begin());
}

}  // namespace nearwell::distributed
