#pragma once

#include <fstream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "storage/object/s3_client.h"
#include "tests/services/mock_http_server.h"
#include "tests/services/service_processes.h"
#include "tests/support/testing.h"

namespace nearwell {

// Hides the user's AWS_* variables and files from a test, and gives it credentials of its own.
class AwsEnvironmentTest : public testing::Test {
 protected:
  AwsEnvironmentTest() {
    std::vector<std::string> names;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
      const std::string variable = *entry;
      if (variable.starts_with("AWS_")) names.push_back(variable.substr(0, variable.find('=')));
    }
    for (const std::string& name : names) SetVariable(name, "");
    SetVariable("HOME", directory_.path());
    SetCredentials("test-access-key", "test-secret-key");
  }

  ~AwsEnvironmentTest() override {
    for (const auto& [name, value] : original_values_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  // Sets a variable until the end of the test.
  void SetVariable(const std::string& name, const std::string& value) {
    const char* const original = std::getenv(name.c_str());
    original_values_.try_emplace(name,
                                 original ? std::optional<std::string>(original) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  void SetCredentials(const std::string& access_key, const std::string& secret_key) {
    SetVariable("AWS_ACCESS_KEY_ID", access_key);
    SetVariable("AWS_SECRET_ACCESS_KEY", secret_key);
  }

  // Writes the file `name` under the test's home directory, and returns its path.
  std::filesystem::path WriteFile(const std::string& name, std::string_view contents) const {
    std::filesystem::path path = directory_.path() / name;
    create_directories(path.parent_path());
    std::ofstream(path) << contents;
    return path;
  }

  std::unique_ptr<S3Client> CreateClient(const std::string& endpoint) {
    settings_.endpoint = endpoint;
    return ValueOrThrow(S3Client::Create(settings_));
  }

  TempDirectory directory_;
  S3Client::Settings settings_{.url = "s3://bucket/prefix"};

 private:
  std::map<std::string, std::optional<std::string>> original_values_;
};

// Gives each test a client for its own prefix on a shared MinIO server.
class S3MinioTest : public AwsEnvironmentTest {
 protected:
  static constexpr size_t kPartBytes = size_t{5} << 20;

  static MinioProcess& GetMinio() {
    static const TempDirectory directory;
    static MinioProcess minio({.directory = directory.path()});
    return minio;
  }

  void SetUp() override {
    if (const auto reason = GetSkipReason({"minio"})) GTEST_SKIP() << *reason;
    static int test_count = 0;
    SetCredentials(GetMinio().access_key(), GetMinio().secret_key());
    settings_.url = fmt::format("s3://{}/test/{}", GetMinio().bucket(), ++test_count);
    settings_.part_bytes = kPartBytes;
    client_ = CreateClient(GetMinio().endpoint());
  }

  std::vector<std::string> ListKeys(std::string_view prefix = "") const {
    std::vector<std::string> keys;
    ValueOrThrow(client_->List(prefix, [&](std::string_view key) {
      keys.emplace_back(key);
      return true;
    }));
    return keys;
  }

  std::vector<std::string> ListUnfinishedUploads() const {
    std::vector<std::string> keys;
    ValueOrThrow(client_->AbortUploads([&](std::string_view key) {
      keys.emplace_back(key);
      return false;
    }));
    return keys;
  }

  std::unique_ptr<S3Client> client_;
};

inline StatusOr<std::string> ReadRange(S3Client& client, std::string_view key, uint64_t offset,
                                       size_t size) {
  std::string bytes(size, '\0');
  RETURN_IF_ERROR(client.Read(key, offset, bytes));
  return bytes;
}

inline std::string GenerateRandomBytes(size_t size) {
  std::string bytes(size, '\0');
  std::minstd_rand random(size);
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

inline std::string FormatErrorResponse(int status, std::string_view code,
                                       std::string_view message = "injected",
                                       std::string_view headers = "") {
  return FormatHttpResponse(
      status, fmt::format("<Error><Code>{}</Code><Message>{}</Message></Error>", code, message),
      headers);
}

}  // namespace nearwell
