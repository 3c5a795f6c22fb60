#include "storage/rocksdb/commit_count_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "storage/rocksdb/value_formats.h"

namespace nearwell {
namespace {

// The count and its bitwise complement. A record that fails this check is read as a count of 0.
using CountRecord = std::array<uint64_t, 2>;

}  // namespace

StatusOr<std::unique_ptr<CommitCountFile>> CommitCountFile::Open(
    const std::filesystem::path& directory) {
  const std::filesystem::path path = directory / "ledger";
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, path.string());
  std::unique_ptr<CommitCountFile> commit_count_file(new CommitCountFile(descriptor));
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK
               ? absl::FailedPreconditionError("the directory is in use by another server")
               : absl::ErrnoToStatus(errno, path.string());
  }
  CountRecord record{};
  if (pread(descriptor, record.data(), sizeof(record), 0) < 0) {
    return absl::ErrnoToStatus(errno, path.string());
  }
  if (record[0] == ~record[1]) commit_count_file->acknowledged_ = record[0];
  return commit_count_file;
}

CommitCountFile::~CommitCountFile() { close(descriptor_); }

StatusOr<uint64_t> CommitCountFile::ReadStoredCount(const DatabaseHandle& records) {
  ASSIGN_OR_RETURN(const std::optional<std::string> value,
                   records.Get(ColumnFamily::kDefault, kCommitsKey));
  return value ? DecodeSequence(*value) : 0;
}

void CommitCountFile::RecordCommit() {
  const uint64_t count = ++acknowledged_;
  const CountRecord record = {count, ~count};
  std::ignore = pwrite(descriptor_, record.data(), sizeof(record), 0);
}

}  // namespace nearwell
