#include <fcntl.h>

#include <future>

#include "tests/services/s3_fixture.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST_F(S3MinioTest, ReadsRanges) {
  ValueOrThrow(client_->Put("digits", "0123456789"));
  EXPECT_EQ(ValueOrThrow(ReadRange(*client_, "digits", 0, 10)), "0123456789");
  EXPECT_EQ(ValueOrThrow(ReadRange(*client_, "digits", 3, 4)), "3456");
  EXPECT_EQ(ValueOrThrow(ReadRange(*client_, "digits", 9, 1)), "9");
  EXPECT_EQ(ValueOrThrow(ReadRange(*client_, "digits", 10, 0)), "");
  for (const auto& [offset, size] : {std::pair(0, 11), {9, 2}, {10, 1}, {11, 0}}) {
    EXPECT_THAT(ReadRange(*client_, "digits", offset, size),
                FailsWith(StatusCode::kDataLoss, "digits"));
  }
  EXPECT_THAT(ReadRange(*client_, "missing", 0, 1), FailsWith(StatusCode::kNotFound, "missing"));
  EXPECT_THAT(ReadRange(*client_, "missing", 0, 0), FailsWith(StatusCode::kNotFound, "missing"));
}

TEST_F(S3MinioTest, StoresEmptyObject) {
  ValueOrThrow(client_->Put("empty", {}));
  EXPECT_EQ(ValueOrThrow(ReadRange(*client_, "empty", 0, 0)), "");
  EXPECT_THAT(ReadRange(*client_, "empty", 0, 1), FailsWith(StatusCode::kDataLoss, "empty"));
}

TEST_F(S3MinioTest, RejectsKeysThatWouldBeNormalized) {
  for (const char* key : {"", "/a", "a//b", "../a", "a/."}) {
    EXPECT_THAT(client_->Put(key, "bytes"), IsInvalid("segment")) << key;
    EXPECT_THAT(ReadRange(*client_, key, 0, 1), IsInvalid("segment")) << key;
    EXPECT_THAT(client_->Delete(std::vector<std::string>{"valid", key}), IsInvalid("segment"))
        << key;
  }
  EXPECT_EQ(client_->request_count(), 0);
}

TEST_F(S3MinioTest, UploadsInPartsAbovePartSize) {
  for (const auto& [size, request_count] :
       {std::pair(kPartBytes, 1), {kPartBytes + 1, 4}, {5 * kPartBytes, 7}}) {
    const std::string bytes = GenerateRandomBytes(size);
    const std::string key = std::to_string(size);
    const uint64_t previous_count = client_->request_count();
    ValueOrThrow(client_->Put(key, bytes));
    EXPECT_EQ(client_->request_count() - previous_count, request_count);
    EXPECT_TRUE(ValueOrThrow(ReadRange(*client_, key, 0, size)) == bytes);
  }
  EXPECT_THAT(ListUnfinishedUploads(), IsEmpty());
}

TEST_F(S3MinioTest, UploadsPrefixOfFile) {
  const std::string bytes = GenerateRandomBytes(2 * kPartBytes + 100);
  const UniqueFd file(open(WriteFile("source", bytes).c_str(), O_RDONLY));
  for (const size_t size : {size_t{0}, size_t{100}, bytes.size() - 1}) {
    const std::string key = std::to_string(size);
    ValueOrThrow(client_->PutFile(key, file.get(), size));
    EXPECT_TRUE(ValueOrThrow(ReadRange(*client_, key, 0, size)) == bytes.substr(0, size));
    EXPECT_THAT(ReadRange(*client_, key, size, 1), FailsWith(StatusCode::kDataLoss, key));
  }
  EXPECT_THAT(client_->PutFile("truncated", file.get(), bytes.size() + 1),
              FailsWith(StatusCode::kDataLoss, "shorter"));
  EXPECT_THAT(ListKeys("truncated"), IsEmpty());
  EXPECT_THAT(ListUnfinishedUploads(), IsEmpty());
}

TEST_F(S3MinioTest, ListsAndDeletesInPages) {
  settings_.keys_per_request = 4;
  client_ = CreateClient(GetMinio().endpoint());
  std::vector<std::string> keys;
  for (int i = 0; i < 10; ++i) keys.push_back(fmt::format("log/{}/{}", i / 3, i));
  for (const std::string& key : keys) ValueOrThrow(client_->Put(key, key));
  ValueOrThrow(client_->Put("other", ""));

  uint64_t previous_count = client_->request_count();
  EXPECT_EQ(ListKeys("log/"), keys);
  EXPECT_EQ(client_->request_count() - previous_count, 3);
  EXPECT_THAT(ListKeys("log/1"), ElementsAre("log/1/3", "log/1/4", "log/1/5"));
  int visit_count = 0;
  ValueOrThrow(client_->List("", [&](std::string_view) { return ++visit_count < 6; }));
  EXPECT_EQ(visit_count, 6);

  keys.emplace_back("missing");
  previous_count = client_->request_count();
  ValueOrThrow(client_->Delete(keys));
  EXPECT_EQ(client_->request_count() - previous_count, 3);
  EXPECT_THAT(ListKeys(), ElementsAre("other"));
}

TEST_F(S3MinioTest, DoesNotListSiblingOfPrefix) {
  settings_.url += "-sibling";
  ValueOrThrow(CreateClient(GetMinio().endpoint())->Put("key", ""));
  EXPECT_THAT(ListKeys(), IsEmpty());
}

TEST_F(S3MinioTest, PreservesSpecialCharactersInKeys) {
  settings_.keys_per_request = 2;
  client_ = CreateClient(GetMinio().endpoint());
  const std::vector<std::string> keys = {"a b ",        "b+c=d&e",       "c%2F%",    "d?e#f",
                                         "e<&amp;>\"'", "f~*:@!$,;()[]", "g\t\r\nh", "ñ/日本語"};
  for (const std::string& key : keys) {
    ValueOrThrow(client_->Put(key, key));
    EXPECT_EQ(ValueOrThrow(ReadRange(*client_, key, 0, key.size())), key);
    EXPECT_THAT(ListKeys(key), ElementsAre(key));
  }
  EXPECT_EQ(ListKeys(), keys);
  ValueOrThrow(client_->Delete(keys));
  EXPECT_THAT(ListKeys(), IsEmpty());
}

TEST_F(S3MinioTest, ServesConcurrentCallers) {
  const auto write_and_read = [&](const std::string& key) {
    ValueOrThrow(client_->Put(key, key));
    return ValueOrThrow(ReadRange(*client_, key, 0, key.size()));
  };
  std::vector<std::future<std::string>> results;
  for (int i = 0; i < 40; ++i) {
    results.push_back(std::async(std::launch::async, write_and_read, std::to_string(i)));
  }
  for (int i = 0; i < 40; ++i) EXPECT_EQ(results[i].get(), std::to_string(i));
}

// Expects that each operation fails with `code` and `text` after one request.
void ExpectEveryOperationFails(S3Client& client, StatusCode code, const std::string& text) {
  const auto fails = FailsWith(code, text);
  EXPECT_THAT(ReadRange(client, "key", 0, 1), fails);
  EXPECT_THAT(client.List("", [](std::string_view) { return true; }), fails);
  EXPECT_THAT(client.Delete({{"key"}}), fails);
  EXPECT_THAT(client.AbortUploads([](std::string_view) { return true; }), fails);
  EXPECT_THAT(client.Put("key", "bytes"), fails);
  EXPECT_THAT(client.Put("key", std::string(4 << 20, 'x')), fails);
  EXPECT_EQ(client.request_count(), 6);
}

TEST_F(S3MinioTest, ReportsWrongCredentials) {
  SetCredentials(GetMinio().access_key(), "wrong-secret-key");
  ExpectEveryOperationFails(*CreateClient(GetMinio().endpoint()), StatusCode::kPermissionDenied,
                            "SignatureDoesNotMatch");
  SetCredentials("wrong-access-key", GetMinio().secret_key());
  ExpectEveryOperationFails(*CreateClient(GetMinio().endpoint()), StatusCode::kPermissionDenied,
                            "InvalidAccessKeyId");
}

TEST_F(S3MinioTest, ReportsMissingBucket) {
  settings_.url = "s3://missing-bucket/prefix";
  ExpectEveryOperationFails(*CreateClient(GetMinio().endpoint()), StatusCode::kFailedPrecondition,
                            "NoSuchBucket");
}

TEST_F(S3MinioTest, VerifiesCertificateAndReconnectsAfterRestart) {
  const TestCertificate tls = TestCertificate::Create(directory_.path() / "tls");
  MinioProcess minio({.directory = directory_.path() / "minio", .tls = tls});
  SetCredentials(minio.access_key(), minio.secret_key());
  SetVariable("AWS_CA_BUNDLE", TestCertificate::Create(directory_.path() / "other").certificate);
  ExpectEveryOperationFails(*CreateClient(minio.endpoint()), StatusCode::kFailedPrecondition,
                            "AWS_CA_BUNDLE");

  SetVariable("AWS_CA_BUNDLE", tls.certificate);
  client_ = CreateClient(minio.endpoint());
  const std::string bytes = GenerateRandomBytes(kPartBytes + 1);
  ValueOrThrow(client_->Put("key", bytes));
  minio.Kill();
  const std::jthread restart([&] { minio.Restart(); });
  EXPECT_TRUE(ValueOrThrow(ReadRange(*client_, "key", 0, bytes.size())) == bytes);
}

}  // namespace
}  // namespace nearwell
