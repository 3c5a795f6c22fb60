#include "storage/rocksdb/workarounds/rewrite.h"

#include <rocksdb/listener.h>
#include <rocksdb/sst_partitioner.h>
#include <rocksdb/version.h>

#include <algorithm>
#include <span>

namespace nearwell {
namespace {

// CompactFiles runs on the calling thread, so thread-local state distinguishes it from background
// compactions in the hooks.
thread_local std::span<const std::string> current_split_keys;
thread_local bool outputs_written = false;

class BoundaryPartitioner final : public rocksdb::SstPartitioner {
 public:
  explicit BoundaryPartitioner(std::span<const std::string> split_keys) : split_keys_(split_keys) {}

  const char* Name() const override { return "BoundaryPartitioner"; }

  rocksdb::PartitionerResult ShouldPartition(const rocksdb::PartitionerRequest& request) override {
    return CanDoTrivialMove(*request.prev_user_key, *request.current_user_key)
               ? rocksdb::kNotRequired
               : rocksdb::kRequired;
  }

  bool CanDoTrivialMove(const rocksdb::Slice& first, const rocksdb::Slice& last) override {
    const auto split_key = std::ranges::upper_bound(split_keys_, first.ToStringView());
    return split_key == split_keys_.end() || last.ToStringView() < *split_key;
  }

 private:
  std::span<const std::string> split_keys_;
};

struct BoundaryPartitionerFactory final : rocksdb::SstPartitionerFactory {
  const char* Name() const override { return "BoundaryPartitionerFactory"; }

  std::unique_ptr<rocksdb::SstPartitioner> CreatePartitioner(
      const rocksdb::SstPartitioner::Context& /*context*/) const override {
    return current_split_keys.empty() ? nullptr
                                      : std::make_unique<BoundaryPartitioner>(current_split_keys);
  }
};

struct OutputListener final : rocksdb::EventListener {
  void OnSubcompactionCompleted(const rocksdb::SubcompactionJobInfo& job) override {
    outputs_written = job.status.ok();
  }
};

}  // namespace

void InstallRewriteHooks(DatabaseOptions& database_options) {
  database_options.options.listeners.push_back(std::make_shared<OutputListener>());
  for (rocksdb::ColumnFamilyDescriptor& column_family : database_options.column_families) {
    column_family.options.sst_partitioner_factory = std::make_shared<BoundaryPartitionerFactory>();
  }
}

rocksdb::Status RewriteFiles(Database& database, const DatabaseHandle& handle,
                             const Rewrite& rewrite, std::vector<std::string>& output_paths) {
  rocksdb::DB& db = handle.db();
  rocksdb::CompactionOptions options;
  options.compression = rocksdb::kDisableCompressionOption;  // Inherits the column family's.
  options.max_subcompactions = 1;  // Subcompactions would run on other threads.
  options.output_file_size_limit = database.options().GetTargetFileBytes(rewrite.column_family);

  db.DisableFileDeletions().PermitUncheckedError();
  current_split_keys = rewrite.split_keys;
  outputs_written = false;
  rocksdb::Status status = db.CompactFiles(options, handle.GetColumnFamily(rewrite.column_family),
                                           rewrite.inputs, rewrite.level,
                                           /*output_path_id=*/-1, &output_paths);
  current_split_keys = {};

  // The failure may be in the manifest write, which can still reach the disk. RocksDB would delete
  // the outputs that the manifest references, and defer the error to a later flush. Deletions
  // therefore stay disabled, and reopening determines which files are live.
  if (!status.ok() && outputs_written) {
    database.RecordFailure(database.options().ConvertStatus(status));
    return status;
  }
#if ROCKSDB_MAJOR >= 9
  db.EnableFileDeletions().PermitUncheckedError();
#else
  db.EnableFileDeletions(/*force=*/false).PermitUncheckedError();
#endif
  return status;
}

}  // namespace nearwell
