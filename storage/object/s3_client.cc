#include "storage/object/s3_client.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "storage/object/s3_errors.h"
#include "storage/object/s3_transport.h"
#include "storage/object/s3_upload.h"

namespace nearwell {
namespace {

StatusOr<std::string_view> ReadFileRange(int fd, uint64_t offset, size_t size,
                                         std::string& buffer) {
  // Unlike resize(), this does not fill the buffer with zeros first.
  buffer.resize_and_overwrite(size, [size](char*, size_t) { return size; });
  for (size_t filled = 0; filled < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(fd, buffer.data() + filled, size - filled, static_cast<off_t>(offset + filled)));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read the file to upload");
    if (count == 0) {
      return Error(StatusCode::kDataLoss, "the file to upload is shorter than {} bytes",
                   offset + size);
    }
    filled += count;
  }
  return buffer;
}

// Checks that `response` delivered exactly `size` bytes from `offset`.
Status CheckRangeResponse(HttpResponse& response, uint64_t offset, size_t size) {
  const std::string& content_range = response.headers["content-range"];
  // Status 200 delivers the whole object.
  const bool starts_at_offset = response.status == 206
                                    ? content_range.starts_with(fmt::format(
                                          "bytes {}-{}/", offset, offset + response.out_bytes - 1))
                                    : response.status == 200 && offset == 0;
  if (starts_at_offset && response.out_bytes == size) return OkStatus();
  if (starts_at_offset || (response.status == 200 && response.out_bytes == 0)) {
    return Error(StatusCode::kDataLoss, "the object is shorter than {} bytes", offset + size);
  }
  return Error(StatusCode::kFailedPrecondition,
               "the response has HTTP status {} and Content-Range {}; expected 206 and bytes {}-{}",
               response.status, Quote(content_range), offset, offset + size - 1);
}

// Sends the listing `request` and its continuations, until `visit_page` returns false. `markers`
// maps the query parameters that continue a listing to the elements that have their values.
Status VisitPages(S3Transport& transport, S3Request request,
                  const std::map<std::string, const char*>& markers,
                  absl::FunctionRef<bool(pugi::xml_node page)> visit_page) {
  while (true) {
    ASSIGN_OR_RETURN(const S3Response response, transport.Send(request));
    const pugi::xml_node page = response.result();
    if (!visit_page(page) || !page.child("IsTruncated").text().as_bool()) return OkStatus();
    bool has_advanced = false;
    for (const auto& [parameter, element] : markers) {
      const std::string marker = page.child_value(element);
      has_advanced |= std::exchange(request.query[parameter], marker) != marker && !marker.empty();
    }
    if (!has_advanced) {
      return transport.AddRequestContext(
          "GET", "", absl::FailedPreconditionError("a truncated listing has no new marker"));
    }
  }
}

// Returns the <Key> of `entry` relative to `prefix`, or an empty key if it is not under `prefix`.
std::string_view GetRelativeKey(pugi::xml_node entry, std::string_view prefix) {
  const std::string_view key = entry.child_value("Key");
  return key.starts_with(prefix) ? key.substr(prefix.size()) : std::string_view();
}

// Deletes `keys` with one request, and then again those whose deletion failed transiently.
Status DeleteBatch(S3Transport& transport, std::vector<std::string> keys) {
  const std::string& prefix = transport.location().prefix;
  RetryBackoff backoff = transport.CreateBackoff();
  Status status;
  do {
    std::string body = "<Delete><Quiet>true</Quiet>";
    for (const std::string& key : keys) {
      body += fmt::format("<Object><Key>{}</Key></Object>", EscapeXml(prefix + key));
    }
    body += "</Delete>";
    ASSIGN_OR_RETURN(const S3Response response, transport.Send({.method = "POST",
                                                                .query = {{"delete", ""}},
                                                                .body = body,
                                                                .result_element = "DeleteResult",
                                                                .is_slow = true}));
    keys.clear();
    for (const pugi::xml_node error : response.result().children("Error")) {
      const std::string_view key = GetRelativeKey(error, prefix);
      const Status key_status = ConvertS3Error(response.http.status, error);
      if (absl::IsNotFound(key_status)) continue;
      status = transport.AddRequestContext("DELETE", key, key_status);
      if (!absl::IsUnavailable(status) || key.empty()) return status;
      keys.emplace_back(key);
    }
    if (keys.empty()) return OkStatus();
  } while (backoff.Wait(transport.stop_token()));
  return status;
}

}  // namespace

class S3Client::Impl : public S3Transport {
 public:
  using S3Transport::S3Transport;
};

S3Client::S3Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

S3Client::~S3Client() = default;

StatusOr<std::unique_ptr<S3Client>> S3Client::Create(const Settings& settings) {
  if (settings.keys_per_request < 1 || settings.keys_per_request > kMaxKeysPerRequest) {
    return InvalidArgument("keys_per_request is {}; expected 1 to {}", settings.keys_per_request,
                           kMaxKeysPerRequest);
  }
  AwsConfig config = AwsConfig::Load();
  if (!settings.endpoint.empty()) config.endpoint = settings.endpoint;
  ASSIGN_OR_RETURN(S3Location location,
                   S3Location::Parse(settings.url, config.endpoint, config.region));
  ASSIGN_OR_RETURN(auto credentials, AwsCredentialProvider::Create(config));
  return std::unique_ptr<S3Client>(new S3Client(
      std::make_unique<Impl>(settings, config, std::move(location), std::move(credentials))));
}

Status S3Client::Put(std::string_view key, std::string_view bytes) {
  RETURN_IF_ERROR(ValidateKey(key));
  return UploadObject(*impl_, key, bytes.size(), [&](uint64_t offset, size_t size, std::string&) {
    return bytes.substr(offset, size);
  });
}

Status S3Client::PutFile(std::string_view key, int fd, uint64_t size) {
  RETURN_IF_ERROR(ValidateKey(key));
  return UploadObject(*impl_, key, size, std::bind_front(ReadFileRange, fd));
}

Status S3Client::Read(std::string_view key, uint64_t offset, std::span<char> out) {
  RETURN_IF_ERROR(ValidateKey(key));
  if (out.empty()) {
    // HTTP has no empty range, so an adjacent byte shows whether the object is long enough.
    char byte = 0;
    const Status status = Read(key, std::max<uint64_t>(offset, 1) - 1, {&byte, 1});
    return offset == 0 && absl::IsDataLoss(status) ? OkStatus() : status;
  }
  ASSIGN_OR_RETURN(
      S3Response response,
      impl_->Send(
          {.method = "GET",
           .key = key,
           .headers = {{"range", fmt::format("bytes={}-{}", offset, offset + out.size() - 1)}},
           .out = out}));
  const Status status = CheckRangeResponse(response.http, offset, out.size());
  return status.ok() ? status : impl_->AddRequestContext("GET", key, status);
}

Status S3Client::List(std::string_view prefix,
                      absl::FunctionRef<bool(std::string_view key)> visit) {
  const std::string& root = impl_->location().prefix;
  const auto visit_page = [&](pugi::xml_node page) {
    return std::ranges::all_of(page.children("Contents"), [&](pugi::xml_node entry) {
      const std::string_view key = GetRelativeKey(entry, root);
      return key.empty() || visit(key);
    });
  };
  return VisitPages(*impl_,
                    {.method = "GET",
                     .query = {{"list-type", "2"},
                               {"max-keys", std::to_string(impl_->settings().keys_per_request)},
                               {"prefix", root + std::string(prefix)}},
                     .result_element = "ListBucketResult"},
                    {{"continuation-token", "NextContinuationToken"}}, visit_page);
}

Status S3Client::Delete(std::span<const std::string> keys) {
  for (const std::string& key : keys) RETURN_IF_ERROR(ValidateKey(key));
  while (!keys.empty()) {
    const auto batch = keys.first(std::min(keys.size(), impl_->settings().keys_per_request));
    RETURN_IF_ERROR(DeleteBatch(*impl_, {batch.begin(), batch.end()}));
    keys = keys.subspan(batch.size());
  }
  return OkStatus();
}

Status S3Client::AbortUploads(absl::FunctionRef<bool(std::string_view key)> is_abandoned) {
  // An upload that is aborted during the listing could invalidate its marker.
  std::vector<std::pair<std::string, std::string>> uploads;
  const auto visit_page = [&](pugi::xml_node page) {
    for (const pugi::xml_node entry : page.children("Upload")) {
      const std::string_view key = GetRelativeKey(entry, impl_->location().prefix);
      const std::string_view upload_id = entry.child_value("UploadId");
      if (key.empty() || upload_id.empty() || !is_abandoned(key)) continue;
      uploads.emplace_back(key, upload_id);
    }
    return true;
  };
  // The whole bucket is listed, because MinIO treats a prefix here as a complete key.
  RETURN_IF_ERROR(VisitPages(
      *impl_,
      {.method = "GET", .query = {{"uploads", ""}}, .result_element = "ListMultipartUploadsResult"},
      {{"key-marker", "NextKeyMarker"}, {"upload-id-marker", "NextUploadIdMarker"}}, visit_page));
  for (const auto& [key, upload_id] : uploads) {
    const Status status =
        impl_->Send({.method = "DELETE", .key = key, .query = {{"uploadId", upload_id}}}).status();
    // ABORTED means that the upload has been completed or aborted since the listing.
    if (!absl::IsAborted(status)) RETURN_IF_ERROR(status);
  }
  return OkStatus();
}

void S3Client::Cancel() { impl_->Cancel(); }

uint64_t S3Client::request_count() const { return impl_->request_count(); }

}  // namespace nearwell
