// Reads the AWS_* variables and the shared credentials and config files. A variable overrides both
// files, and an empty variable counts as unset. No metadata service is contacted.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "base/status.h"

namespace nearwell {

struct AwsConfig {
  std::string region;
  std::string endpoint;   // Empty selects Amazon S3.
  std::string ca_bundle;  // Empty selects the system's certificates.
  std::string profile;
  std::filesystem::path credentials_file;
  std::filesystem::path config_file;

  static AwsConfig Load();
};

struct AwsCredentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;  // Empty unless the credentials are temporary.
};

// Supplies credentials, and reloads those from files when the files change. Thread-safe.
class AwsCredentialProvider {
 public:
  // Returns FAILED_PRECONDITION if there are no credentials.
  static StatusOr<std::unique_ptr<AwsCredentialProvider>> Create(const AwsConfig& config);

  // Returns the previous credentials while the files have none, as during a rewrite.
  AwsCredentials GetCredentials();

 private:
  explicit AwsCredentialProvider(AwsConfig config);

  const AwsConfig config_;
  Mutex mutex_;
  AwsCredentials credentials_ ABSL_GUARDED_BY(mutex_);
  std::string file_versions_ ABSL_GUARDED_BY(mutex_);
  const bool uses_files_;
};

}  // namespace nearwell
