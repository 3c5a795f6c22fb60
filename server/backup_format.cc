#include "server/backup_format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/bytes.h"
#include "base/limits.h"

namespace nearwell {
namespace {

constexpr std::string_view kMagic = "Nearwell backup ";
constexpr std::string_view kVersion = "1\n";

// Checksums are chained, so that a missing, duplicated or reordered frame is detected.
uint64_t ComputeChecksum(std::string_view frame, uint64_t previous_checksum) {
  return XXH3_64bits_withSeed(frame.data(), frame.size(), previous_checksum);
}

}  // namespace

std::string FrameWriter::EncodeFrame(std::string_view frame) {
  ByteWriter writer;
  writer.PutArray(frame);
  writer.Put(checksum_ = ComputeChecksum(frame, checksum_));
  if (std::exchange(started_, true)) return writer.Finish();
  return fmt::format("{}{}{}", kMagic, kVersion, writer.Finish());
}

void FrameReader::AppendBytes(std::string_view bytes) {
  discarded_bytes_ += consumed_bytes_;
  buffer_.erase(0, std::exchange(consumed_bytes_, 0)).append(bytes);
}

StatusOr<std::optional<std::string_view>> FrameReader::ReadFrame() {
  if (position() == 0) {
    if (!kMagic.starts_with(buffer_.substr(0, kMagic.size()))) {
      return InvalidArgument("the data is not a Nearwell backup");
    }
    if (buffer_.size() < kMagic.size() + kVersion.size()) return std::nullopt;
    if (buffer_.compare(kMagic.size(), kVersion.size(), kVersion) != 0) {
      return InvalidArgument("the backup is corrupt, or its format requires a newer server");
    }
    consumed_bytes_ = kMagic.size() + kVersion.size();
  }
  const std::string_view unread = std::string_view(buffer_).substr(consumed_bytes_);
  const auto make_corruption_error = [&] {
    return InvalidArgument("the backup is corrupt in the frame that starts at byte {}", position());
  };
  if (ByteReader(unread).Get<uint32_t>() > limits::kRequestBytes) return make_corruption_error();
  ByteReader reader(unread);
  const std::string_view frame = reader.GetString();
  const auto stored_checksum = reader.Get<uint64_t>();
  if (!reader.ok()) return std::nullopt;
  if (stored_checksum != ComputeChecksum(frame, checksum_)) return make_corruption_error();
  checksum_ = stored_checksum;
  consumed_bytes_ += sizeof(uint32_t) + frame.size() + sizeof(stored_checksum);
  return frame;
}

}  // namespace nearwell
