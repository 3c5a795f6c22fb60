#include "client/readers/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <vector>

#include "client/readers/gzip.h"

namespace nearwell::cli {
namespace {

constexpr size_t kReadAheadBytes = size_t{64} << 10;

Status ErrnoError() { return absl::UnknownError(std::generic_category().message(errno)); }

class FileSource final : public ByteSource {
 public:
  // Takes ownership of `descriptor`.
  explicit FileSource(int descriptor) : descriptor_(descriptor) {
    if (struct stat info{}; fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode)) {
      progress_.bytes_read = lseek(descriptor, 0, SEEK_CUR);
      progress_.total_bytes = info.st_size;
    }
  }
  ~FileSource() override { close(descriptor_); }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;

  StatusOr<size_t> Read(std::span<char> buffer) override {
    size_t size = 0;
    while (size < buffer.size() && !at_end_) {
      const ssize_t count = read(descriptor_, buffer.data() + size, buffer.size() - size);
      if (count < 0) return ErrnoError();
      at_end_ = count == 0;
      size += count;
    }
    progress_.bytes_read += size;
    return size;
  }

  ReadProgress progress() const override { return progress_; }
  std::optional<int> descriptor() const override {
    return progress_.total_bytes > 0 ? std::optional(descriptor_) : std::nullopt;
  }

 private:
  int descriptor_;
  ReadProgress progress_;
  bool at_end_ = false;  // A terminal would block if it were read again.
};

// Reads the rest of a seekable Input without moving it.
class LookaheadSource final : public ByteSource {
 public:
  LookaheadSource(const Input& input, uint64_t size) : input_(input), progress_{0, size} {}

  StatusOr<size_t> Read(std::span<char> buffer) override {
    const size_t size =
        std::min<uint64_t>(buffer.size(), progress_.total_bytes - progress_.bytes_read);
    if (size > 0) RETURN_IF_ERROR(input_.ReadAt(progress_.bytes_read, buffer.first(size)));
    progress_.bytes_read += size;
    return size;
  }

  ReadProgress progress() const override { return progress_; }

 private:
  const Input& input_;
  ReadProgress progress_;
};

}  // namespace

StatusOr<Input> Input::Open(const std::string& path) {
  const int descriptor =
      path == kStandardInput ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return ErrnoError();
  Input input(std::make_unique<FileSource>(descriptor));
  ASSIGN_OR_RETURN(const std::string_view magic, input.Peek(kGzipMagic.size()));
  return magic == kGzipMagic ? DecompressGzip(std::move(input)) : std::move(input);
}

StatusOr<size_t> Input::Read(std::span<char> buffer) {
  if (buffer.size() < kReadAheadBytes) RETURN_IF_ERROR(Peek(buffer.size()).status());
  const size_t copied = buffered().copy(buffer.data(), buffer.size());
  buffer_offset_ += copied;
  ASSIGN_OR_RETURN(const size_t size, source_->Read(buffer.subspan(copied)));
  return copied + size;
}

StatusOr<std::string_view> Input::Peek(size_t size) {
  if (const size_t kept = buffered().size(); kept < size) {
    buffer_.erase(0, std::exchange(buffer_offset_, 0)).resize(std::max(size, kReadAheadBytes));
    ASSIGN_OR_RETURN(const size_t added, source_->Read(std::span(buffer_).subspan(kept)));
    buffer_.resize(kept + added);
  }
  return buffered().substr(0, size);
}

std::optional<uint64_t> Input::remaining() const {
  if (!descriptor()) return std::nullopt;
  const auto [bytes_read, total_bytes] = progress();
  return total_bytes - std::min(total_bytes, bytes_read) + buffered().size();
}

Status Input::MakeSeekable() {
  if (descriptor()) return OkStatus();
  const auto copy_error = [] { return AddContext("cannot write a temporary file", ErrnoError()); };
  const std::unique_ptr<FILE, int (*)(FILE*)> copy(std::tmpfile(), std::fclose);
  if (!copy) return copy_error();
  for (std::vector<char> chunk(kReadAheadBytes); !chunk.empty();) {
    ASSIGN_OR_RETURN(const size_t size, Read(chunk));
    if (std::fwrite(chunk.data(), 1, size, copy.get()) != size) return copy_error();
    chunk.resize(size);
  }
  if (std::fseek(copy.get(), 0, SEEK_SET) != 0) return copy_error();
  source_ = std::make_unique<FileSource>(dup(fileno(copy.get())));
  return descriptor() ? OkStatus() : absl::DataLossError("the file is truncated");
}

StatusOr<Input> Input::Duplicate() {
  ASSIGN_OR_RETURN(const std::string_view next_byte, Peek(1));
  if (!next_byte.empty()) RETURN_IF_ERROR(MakeSeekable());
  return Input(std::make_unique<LookaheadSource>(*this, remaining().value_or(0)));
}

Status Input::ReadAt(uint64_t offset, std::span<char> buffer) const {
  offset += progress().bytes_read - buffered().size();
  const ssize_t size =
      pread(*descriptor(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
  if (size < 0) return ErrnoError();
  return size == std::ssize(buffer) ? OkStatus() : absl::DataLossError("the file is truncated");
}

}  // namespace nearwell::cli
