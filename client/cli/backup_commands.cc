// backup, restore and health.
#include <absl/cleanup/cleanup.h>
#include <fcntl.h>

#include <cstdio>
#include <filesystem>

#include "client/cli/commands.h"

namespace nearwell::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStandardStream = "-";

StatusOr<uint64_t> DownloadBackup(const Client& client, const Arguments& arguments, FILE* out) {
  Progress progress;
  uint64_t items = 0;
  const auto write_error = [&] { return absl::ErrnoToStatus(errno, "cannot write the backup"); };
  RETURN_IF_ERROR(client.Backup(arguments.collection, [&](const v1::BackupResponse& reply) {
    progress.Show("Saving", items = reply.items(), "item", std::nullopt);
    const std::string& data = reply.data();
    return std::fwrite(data.data(), 1, data.size(), out) == data.size() ? OkStatus()
                                                                        : write_error();
  }));
  if (std::fflush(out) != 0) return write_error();
  return items;
}

// Creates or replaces `path` atomically, once the backup is complete and synced.
StatusOr<uint64_t> DownloadBackupToFile(const Client& client, const Arguments& arguments,
                                        const fs::path& path) {
  std::string temporary_path = path.string() + ".partial-XXXXXX";
  const int descriptor = mkstemp(temporary_path.data());
  if (descriptor < 0) return absl::ErrnoToStatus(errno, path.string());
  FILE* const out = fdopen(descriptor, "wb");
  const absl::Cleanup remove_temporary_file = [&] {
    std::fclose(out);
    std::remove(temporary_path.c_str());
  };
  ASSIGN_OR_RETURN(const uint64_t items, DownloadBackup(client, arguments, out));
  const int directory = open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_DIRECTORY);
  const absl::Cleanup close_directory = [&] { close(directory); };
  if (fsync(descriptor) != 0 || std::rename(temporary_path.c_str(), path.c_str()) != 0 ||
      fsync(directory) != 0) {
    return absl::ErrnoToStatus(errno, path.string());
  }
  return items;
}

}  // namespace

Status RunBackup(const Client& client, const Arguments& arguments) {
  const std::string& path = arguments.backup.file;
  if (path == kStandardStream) {
    if (isatty(STDOUT_FILENO) != 0)
      return InvalidArgument(
          "standard output is a terminal, and a backup is binary; specify a file");
    return DownloadBackup(client, arguments, stdout).status();
  }
  std::error_code stat_error;
  if (const fs::file_status file_status = fs::status(path, stat_error); exists(file_status)) {
    if (!is_regular_file(file_status)) {
      return InvalidArgument("{} is not a regular file; give - for standard output", path);
    }
    if (!arguments.backup.replace) {
      return Error(StatusCode::kAlreadyExists, "{} exists; --replace overwrites it", path);
    }
  }
  v1::RestoreResponse count;
  ASSIGN_OR_RETURN(const uint64_t items, DownloadBackupToFile(client, arguments, path));
  count.set_items(items);
  return Report(arguments.format, count,
                fmt::format("Saved {} to {}.", FormatCount(items, "item"), EscapeControls(path)));
}

Status RunRestore(const Client& client, const Arguments& arguments) {
  const std::string& path = arguments.backup.file;
  const std::unique_ptr<FILE, int (*)(FILE*)> in(
      path == kStandardStream ? stdin : std::fopen(path.c_str(), "rb"), std::fclose);
  if (!in) return absl::ErrnoToStatus(errno, path);
  v1::RestoreRequest request;
  request.set_collection(arguments.collection);
  request.set_validate_only(arguments.backup.check);
  request.set_shards(arguments.create.shard_count);
  request.set_replicas(arguments.create.replica_count);
  Progress progress;
  uint64_t sent_bytes = 0;
  std::error_code stat_error;
  const uint64_t size = fs::file_size(path, stat_error);
  ASSIGN_OR_RETURN(const v1::RestoreResponse reply, client.Restore(request, [&](std::string& data) {
    data.resize(size_t{1} << 20);
    data.resize(std::fread(data.data(), 1, data.size(), in.get()));
    sent_bytes += data.size();
    const double fraction = static_cast<double>(sent_bytes) / static_cast<double>(size);
    data.empty() ? progress.Show("Building the index")
                 : progress.Show("Restoring", sent_bytes >> 20, "mebibyte",
                                 stat_error ? std::nullopt : std::optional(fraction));
    return std::ferror(in.get()) == 0 ? OkStatus() : absl::ErrnoToStatus(errno, path);
  }));
  progress.Show("");
  const std::string items = FormatCount(reply.items(), "item");
  return Report(arguments.format, reply,
                arguments.backup.check
                    ? fmt::format("The backup is valid, with {}.", items)
                    : fmt::format("Restored {} as {}.", items, arguments.collection));
}

Status RunHealth(const Client& client, const Arguments& /*arguments*/) {
  ASSIGN_OR_RETURN(const bool is_serving, client.IsServing(""));
  if (is_serving) return Output(Format::kTable, {}).Finish("Serving.");
  ASSIGN_OR_RETURN(const bool is_serving_reads, client.IsServing("reads"));
  return absl::FailedPreconditionError(
      is_serving_reads ? "the server answers searches, but rejects writes or "
                         "has detected corruption; see its log"
                       : "the server is stopping, or is a node that cannot reach etcd");
}

}  // namespace nearwell::cli
