#include "storage/object/s3_upload.h"

#include <algorithm>
#include <vector>

#include "base/concurrent_io.h"
#include "base/random_id.h"
#include "storage/object/s3_transport.h"

namespace nearwell {
namespace {

// Object metadata with a random value, which identifies the upload that created the object.
constexpr char kUploadNonceHeader[] = "x-amz-meta-nearwell-upload";

class MultipartUpload {
 public:
  MultipartUpload(S3Transport& transport, std::string_view key, uint64_t size, uint64_t part_bytes,
                  PartReader read_part)
      : transport_(transport),
        key_(key),
        size_(size),
        part_bytes_(part_bytes),
        read_part_(read_part),
        etags_((size + part_bytes - 1) / part_bytes) {}

  Status Run() {
    RETURN_IF_ERROR(Initiate());
    constexpr size_t kMaxConcurrentParts = 4;
    Status status = ForEachConcurrently(etags_.size(), kMaxConcurrentParts,
                                        [this](size_t index) { return UploadPart(index); });
    if (status.ok()) status = Complete();
    if (!status.ok()) Abort();
    return status;
  }

 private:
  Status Initiate() {
    ASSIGN_OR_RETURN(const S3Response response,
                     transport_.Send({.method = "POST",
                                      .key = key_,
                                      .query = {{"uploads", ""}},
                                      .headers = {{kUploadNonceHeader, nonce_}},
                                      .result_element = "InitiateMultipartUploadResult"}));
    upload_id_ = response.result().child_value("UploadId");
    if (!upload_id_.empty()) return OkStatus();
    return transport_.AddRequestContext(
        "POST", key_, absl::FailedPreconditionError("the response has no UploadId"));
  }

  Status UploadPart(size_t index) {
    std::string buffer;
    const uint64_t offset = index * part_bytes_;
    ASSIGN_OR_RETURN(const std::string_view bytes,
                     read_part_(offset, std::min(part_bytes_, size_ - offset), buffer));
    ASSIGN_OR_RETURN(S3Response response,
                     transport_.Send({.method = "PUT",
                                      .key = key_,
                                      .query = {{"partNumber", std::to_string(index + 1)},
                                                {"uploadId", upload_id_}},
                                      .body = bytes}));
    etags_[index] = response.http.headers["etag"];
    return OkStatus();
  }

  Status Complete() {
    std::string body = "<CompleteMultipartUpload>";
    for (size_t i = 0; i < etags_.size(); ++i) {
      body += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                          EscapeXml(etags_[i]));
    }
    body += "</CompleteMultipartUpload>";
    const StatusOr<S3Response> response =
        transport_.Send({.method = "POST",
                         .key = key_,
                         .query = {{"uploadId", upload_id_}},
                         .body = body,
                         .result_element = "CompleteMultipartUploadResult",
                         .is_slow = true});
    if (response.ok() || absl::IsUnavailable(response.status())) return response.status();

    // A retry is rejected if an earlier attempt succeeded and its response was lost.
    StatusOr<S3Response> object = transport_.Send({.method = "HEAD", .key = key_});
    if (object.ok() && object->http.headers[kUploadNonceHeader] == nonce_) return OkStatus();
    return absl::IsUnavailable(object.status()) ? object.status() : response.status();
  }

  // Makes one attempt, since S3Client::AbortUploads() removes whatever remains.
  void Abort() {
    transport_
        .Send({.method = "DELETE",
               .key = key_,
               .query = {{"uploadId", upload_id_}},
               .should_retry = false})
        .IgnoreError();
  }

  S3Transport& transport_;
  const std::string_view key_;
  const uint64_t size_;
  const uint64_t part_bytes_;
  const PartReader read_part_;
  const std::string nonce_ = std::to_string(GenerateRandomId());
  std::string upload_id_;
  std::vector<std::string> etags_;  // One for each part.
};

}  // namespace

uint64_t ChoosePartBytes(uint64_t object_bytes, uint64_t preferred_bytes) {
  constexpr uint64_t kMinPartBytes = uint64_t{5} << 20;
  constexpr uint64_t kMaxPartBytes = uint64_t{5} << 30;
  constexpr uint64_t kMaxPartCount = 10'000;
  return std::max(std::clamp(preferred_bytes, kMinPartBytes, kMaxPartBytes),
                  (object_bytes + kMaxPartCount - 1) / kMaxPartCount);
}

Status UploadObject(S3Transport& transport, std::string_view key, uint64_t size,
                    PartReader read_part) {
  const uint64_t part_bytes = ChoosePartBytes(size, transport.settings().part_bytes);
  if (size > part_bytes) return MultipartUpload(transport, key, size, part_bytes, read_part).Run();
  std::string buffer;
  ASSIGN_OR_RETURN(const std::string_view bytes, read_part(0, size, buffer));
  return transport.Send({.method = "PUT", .key = key, .body = bytes}).status();
}

}  // namespace nearwell
