#include <atomic>
#include <future>

#include "base/mutex.h"
#include "tests/services/s3_fixture.h"

namespace nearwell {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using MockResponse = std::optional<std::string>;

// Tests a client against a mock that gives a fixed sequence of responses, and repeats the last.
class S3MockTest : public AwsEnvironmentTest {
 protected:
  S3Client& StartMock(std::vector<MockResponse> responses) {
    server_.emplace([this, responses = std::move(responses)](const MockRequest& request) {
      const MutexLock lock(mutex_);
      requests_.push_back(request);
      return responses[std::min(requests_.size(), responses.size()) - 1];
    });
    client_ = CreateClient(server_->endpoint());
    return *client_;
  }

  std::vector<MockRequest> GetRequests() {
    const MutexLock lock(mutex_);
    return requests_;
  }

  Mutex mutex_;
  std::vector<MockRequest> requests_ ABSL_GUARDED_BY(mutex_);
  std::optional<MockHttpServer> server_;
  std::unique_ptr<S3Client> client_;
};

TEST_F(S3MockTest, RetriesTransientErrorsOnOneConnection) {
  S3Client& client = StartMock({FormatErrorResponse(503, "SlowDown"), FormatHttpResponse(429, ""),
                                FormatErrorResponse(400, "RequestTimeout"),
                                FormatHttpResponse(502, "<html>"), FormatHttpResponse(200, "")});
  ValueOrThrow(client.Put("key", "bytes"));
  EXPECT_EQ(client.request_count(), 5);
  EXPECT_EQ(GetRequests().back().body, "bytes");
  EXPECT_EQ(server_->connection_count(), 1);
}

TEST_F(S3MockTest, FailsAfterRetryTimeout) {
  settings_.retry_timeout = 200ms;
  S3Client& client = StartMock({FormatErrorResponse(503, "SlowDown")});
  EXPECT_THAT(client.Put("key", ""), FailsWith(StatusCode::kUnavailable, "SlowDown"));
  EXPECT_THAT(client.request_count(), testing::AllOf(testing::Ge(2), testing::Le(7)));
}

TEST_F(S3MockTest, RetriesClosedTruncatedAndStalledResponses) {
  settings_.stall_timeout = 300ms;
  const std::string range = "Content-Range: bytes 2-5/10\r\n";
  std::string truncated = FormatHttpResponse(206, "xxxx", range + "Connection: close\r\n");
  truncated.pop_back();
  S3Client& client =
      StartMock({std::nullopt, truncated, "", FormatHttpResponse(206, "2345", range)});
  EXPECT_EQ(ValueOrThrow(ReadRange(client, "key", 2, 4)), "2345");
  EXPECT_EQ(client.request_count(), 4);
}

TEST_F(S3MockTest, RejectsResponsesForAnotherRange) {
  S3Client& client =
      StartMock({FormatHttpResponse(206, "0123", "Content-Range: bytes 0-3/10\r\n"),
                 FormatHttpResponse(200, "0123"), FormatHttpResponse(200, "0123456789"),
                 FormatHttpResponse(404, "")});
  for (const char* text : {"bytes 0-3/10", "status 200", "longer", "status 404"}) {
    EXPECT_THAT(ReadRange(client, "key", 2, 4), FailsWith(StatusCode::kFailedPrecondition, text));
  }
}

TEST_F(S3MockTest, IgnoresRedirectsAndProxyVariables) {
  const MockHttpServer other([](const MockRequest&) { return FormatHttpResponse(200, ""); });
  SetVariable("http_proxy", other.endpoint());
  SetVariable("no_proxy", "");
  SetVariable("NO_PROXY", "");
  S3Client& client = StartMock({FormatErrorResponse(
      301, "PermanentRedirect", "moved",
      fmt::format("Location: {}/\r\nx-amz-bucket-region: eu-west-1\r\n", other.endpoint()))});
  EXPECT_THAT(client.Put("key", ""),
              FailsWith(StatusCode::kFailedPrecondition, R"(is in region "eu-west-1")"));
  EXPECT_EQ(other.connection_count(), 0);
}

TEST_F(S3MockTest, SignsChecksumAndSessionTokenAndRedactsCredentials) {
  SetVariable("AWS_SESSION_TOKEN", "test-token");
  SetVariable("AWS_REGION", "eu-west-1");
  S3Client& client =
      StartMock({FormatErrorResponse(400, "ExpiredToken", "test-token of test-access-key")});
  EXPECT_THAT(client.Put("key", "abc"),
              FailsWith(StatusCode::kPermissionDenied, "[session token] of [access key]"));
  const std::string head = GetRequests().at(0).head;
  EXPECT_THAT(head, HasSubstr("content-md5: kAFQmDzST7DWlj99KOF/cg==\r\n"));
  EXPECT_THAT(head, HasSubstr("x-amz-security-token: test-token\r\n"));
  EXPECT_THAT(head, HasSubstr("/eu-west-1/s3/aws4_request, SignedHeaders=content-md5;content-type;"
                              "host;x-amz-content-sha256;x-amz-date;x-amz-security-token,"));
}

TEST_F(S3MockTest, RetriesOnlyTransientErrorsOfDeletedKeys) {
  const auto format_result = [](std::string_view code) {
    return FormatHttpResponse(
        200, fmt::format("<DeleteResult><Error><Key>prefix/a</Key><Code>NoSuchKey</Code></Error>"
                         "<Error><Key>prefix/b</Key><Code>{}</Code></Error></DeleteResult>",
                         code));
  };
  S3Client& client = StartMock({format_result("InternalError"), format_result("AccessDenied")});
  EXPECT_THAT(client.Delete({{"a", "b", "c"}}),
              FailsWith(StatusCode::kPermissionDenied, "DELETE s3://bucket/prefix/b"));
  ASSERT_EQ(client.request_count(), 2);
  EXPECT_EQ(GetRequests()[1].body,
            "<Delete><Quiet>true</Quiet><Object><Key>prefix/b</Key></Object></Delete>");
}

TEST_F(S3MockTest, FollowsMarkersOfUploadListing) {
  S3Client& client =
      StartMock({FormatHttpResponse(200,
                                    "<ListMultipartUploadsResult><IsTruncated>true</IsTruncated>"
                                    "<NextKeyMarker>a</NextKeyMarker><NextUploadIdMarker>1"
                                    "</NextUploadIdMarker></ListMultipartUploadsResult>")});
  EXPECT_THAT(client.AbortUploads([](std::string_view) { return true; }),
              FailsWith(StatusCode::kFailedPrecondition, "no new marker"));
  EXPECT_THAT(GetRequests().at(1).head, HasSubstr("?key-marker=a&upload-id-marker=1&uploads= "));
}

TEST_F(S3MockTest, CancelsCurrentAndLaterCalls) {
  settings_.stall_timeout = 60s;
  S3Client& client = StartMock({""});
  auto result = std::async(std::launch::async, [&] { return client.Put("key", ""); });
  ASSERT_TRUE(WaitUntil([&] { return !GetRequests().empty(); }));
  client.Cancel();
  EXPECT_EQ(result.wait_for(10s), std::future_status::ready);
  EXPECT_THAT(result.get(), FailsWith(StatusCode::kCancelled, "shutting down"));
  EXPECT_THAT(client.Put("key", ""), FailsWith(StatusCode::kCancelled, "shutting down"));
  EXPECT_EQ(client.request_count(), 1);
}

// Tests multipart uploads through a proxy to MinIO.
class S3MinioProxyTest : public S3MinioTest {
 protected:
  static std::string Forward(const MockRequest& request) {
    return ForwardRequest(request, GetMinio().port());
  }

  static bool IsCompletion(const MockRequest& request) {
    return request.body.starts_with("<CompleteMultipartUpload>");
  }

  Status UploadThroughProxy(std::string_view key, MockHttpServer::Handler handler) {
    const MockHttpServer proxy(std::move(handler));
    return CreateClient(proxy.endpoint())->Put(key, bytes_);
  }

  const std::string bytes_ = GenerateRandomBytes(kPartBytes + 100);
};

TEST_F(S3MinioProxyTest, RetriesCorruptedPartAndErrorInSuccessfulCompletion) {
  std::atomic<int> part_count = 0;
  std::atomic<int> completion_count = 0;
  ValueOrThrow(UploadThroughProxy("key", [&](MockRequest request) {
    if (request.head.contains("partNumber=2") && ++part_count == 1) request.body[0] ^= 1;
    if (IsCompletion(request) && ++completion_count == 1) {
      return FormatErrorResponse(200, "InternalError");
    }
    return Forward(request);
  }));
  EXPECT_EQ(part_count, 2);
  EXPECT_EQ(completion_count, 2);
  EXPECT_TRUE(ValueOrThrow(ReadRange(*client_, "key", 0, bytes_.size())) == bytes_);
}

TEST_F(S3MinioProxyTest, SucceedsIfResponseToCompletionIsLost) {
  std::atomic<int> completion_count = 0;
  ValueOrThrow(UploadThroughProxy("key", [&](const MockRequest& request) -> MockResponse {
    std::string response = Forward(request);
    if (IsCompletion(request) && ++completion_count == 1) return std::nullopt;
    return response;
  }));
  EXPECT_EQ(completion_count, 2);
  EXPECT_TRUE(ValueOrThrow(ReadRange(*client_, "key", 0, bytes_.size())) == bytes_);
}

TEST_F(S3MinioProxyTest, DoesNotMistakeOlderObjectForCompletedUpload) {
  ValueOrThrow(client_->Put("key", bytes_));
  const auto reject_completion = [&](const MockRequest& request) {
    return IsCompletion(request) ? FormatErrorResponse(404, "NoSuchUpload") : Forward(request);
  };
  EXPECT_THAT(UploadThroughProxy("key", reject_completion),
              FailsWith(StatusCode::kAborted, "NoSuchUpload"));
  EXPECT_THAT(ListUnfinishedUploads(), testing::IsEmpty());
}

TEST_F(S3MinioProxyTest, AbortsOnlyAbandonedUploads) {
  const auto allow_only_initiation = [&](const MockRequest& request) {
    return request.head.contains("?uploads=") ? Forward(request)
                                              : FormatErrorResponse(403, "AccessDenied");
  };
  const auto is_denied = FailsWith(StatusCode::kPermissionDenied, "AccessDenied");
  EXPECT_THAT(UploadThroughProxy("old/1", allow_only_initiation), is_denied);
  EXPECT_THAT(UploadThroughProxy("new/1", allow_only_initiation), is_denied);
  settings_.url += "-sibling";
  EXPECT_THAT(UploadThroughProxy("old/2", allow_only_initiation), is_denied);

  EXPECT_THAT(ListUnfinishedUploads(), testing::UnorderedElementsAre("old/1", "new/1"));
  ValueOrThrow(client_->AbortUploads([](std::string_view key) { return key.starts_with("old"); }));
  EXPECT_THAT(ListUnfinishedUploads(), testing::ElementsAre("new/1"));
}

}  // namespace
}  // namespace nearwell
