#include "storage/object/aws_config.h"

#include <absl/strings/ascii.h>
#include <sys/stat.h>

#include <fstream>
#include <initializer_list>
#include <map>

namespace nearwell {
namespace {

using AwsProfile = std::map<std::string, std::string>;

std::string StripWhitespace(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

// Returns the first of `variables` that is not empty, or else `default_value`.
std::string GetVariable(std::initializer_list<const char*> variables,
                        const std::string& default_value = "") {
  for (const char* const name : variables) {
    const char* const value = std::getenv(name);
    if (value != nullptr && *value != '\0') return StripWhitespace(value);
  }
  return default_value;
}

// Returns the properties of `section` in an INI file, which need not exist.
AwsProfile ReadIniSection(const std::filesystem::path& path, const std::string& section) {
  AwsProfile properties;
  std::ifstream file(path);
  bool is_in_section = false;
  size_t property_indent = std::string::npos;
  for (std::string raw_line; std::getline(file, raw_line);) {
    const std::string line = StripWhitespace(raw_line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[')) {
      is_in_section = StripWhitespace(line.substr(1, line.find(']') - 1)) == section;
      property_indent = std::string::npos;
      continue;
    }
    // A line that is indented further belongs to the previous property.
    const size_t indent = raw_line.find_first_not_of(" \t");
    const size_t separator = line.find('=');
    if (!is_in_section || indent > property_indent || separator == std::string::npos) continue;
    property_indent = indent;
    properties[absl::AsciiStrToLower(StripWhitespace(line.substr(0, separator)))] =
        StripWhitespace(line.substr(separator + 1));
  }
  return properties;
}

// The credentials file takes precedence, since merge() keeps existing entries.
AwsProfile ReadProfile(const AwsConfig& config) {
  AwsProfile profile = ReadIniSection(config.credentials_file, config.profile);
  profile.merge(ReadIniSection(config.config_file, "profile " + config.profile));
  if (config.profile == "default") profile.merge(ReadIniSection(config.config_file, "default"));
  return profile;
}

// Returns a value that changes whenever the file is rewritten or replaced.
std::string GetFileVersion(const std::filesystem::path& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return "missing;";
  return fmt::format("{} {} {} {};", info.st_ino, info.st_size, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

bool IsComplete(const AwsCredentials& credentials) {
  return !credentials.access_key.empty() && !credentials.secret_key.empty();
}

}  // namespace

AwsConfig AwsConfig::Load() {
  const std::string home = GetVariable({"HOME"});
  const auto get_default_path = [&](std::string_view name) {
    return home.empty() ? "" : fmt::format("{}/.aws/{}", home, name);
  };
  AwsConfig config;
  config.profile = GetVariable({"AWS_PROFILE"}, "default");
  config.credentials_file =
      GetVariable({"AWS_SHARED_CREDENTIALS_FILE"}, get_default_path("credentials"));
  config.config_file = GetVariable({"AWS_CONFIG_FILE"}, get_default_path("config"));
  AwsProfile profile = ReadProfile(config);
  profile.try_emplace("region", "us-east-1");
  config.region = GetVariable({"AWS_REGION", "AWS_DEFAULT_REGION"}, profile["region"]);
  config.endpoint =
      GetVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, profile["endpoint_url"]);
  config.ca_bundle = GetVariable({"AWS_CA_BUNDLE"}, profile["ca_bundle"]);
  return config;
}

AwsCredentialProvider::AwsCredentialProvider(AwsConfig config)
    : config_(std::move(config)),
      credentials_{GetVariable({"AWS_ACCESS_KEY_ID"}), GetVariable({"AWS_SECRET_ACCESS_KEY"}),
                   GetVariable({"AWS_SESSION_TOKEN"})},
      uses_files_(credentials_.access_key.empty() && credentials_.secret_key.empty()) {}

StatusOr<std::unique_ptr<AwsCredentialProvider>> AwsCredentialProvider::Create(
    const AwsConfig& config) {
  std::unique_ptr<AwsCredentialProvider> provider(new AwsCredentialProvider(config));
  if (IsComplete(provider->GetCredentials())) return provider;
  if (!provider->uses_files_) {
    return absl::FailedPreconditionError(
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set together");
  }
  return Error(StatusCode::kFailedPrecondition,
               "no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give "
               "profile {} an aws_access_key_id and an aws_secret_access_key in {}",
               Quote(config.profile), Quote(config.credentials_file.string()));
}

AwsCredentials AwsCredentialProvider::GetCredentials() {
  const MutexLock lock(mutex_);
  if (!uses_files_) return credentials_;
  std::string versions =
      GetFileVersion(config_.credentials_file) + GetFileVersion(config_.config_file);
  if (versions == file_versions_) return credentials_;
  AwsProfile profile = ReadProfile(config_);
  AwsCredentials loaded{profile["aws_access_key_id"], profile["aws_secret_access_key"],
                        profile["aws_session_token"]};
  if (IsComplete(loaded)) {
    credentials_ = std::move(loaded);
    file_versions_ = std::move(versions);
  }
  return credentials_;
}

}  // namespace nearwell
