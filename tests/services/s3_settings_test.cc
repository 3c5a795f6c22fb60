#include "storage/object/aws_config.h"
#include "storage/object/s3_location.h"
#include "storage/object/s3_upload.h"
#include "tests/services/s3_fixture.h"

namespace nearwell {
namespace {

using S3SettingsTest = AwsEnvironmentTest;

std::string FormatObjectUrl(std::string_view url, const std::string& endpoint,
                            const std::string& region = "eu-west-1") {
  return ValueOrThrow(S3Location::Parse(url, endpoint, region)).FormatUrl("key");
}

TEST_F(S3SettingsTest, UsesVirtualHostForAmazon) {
  EXPECT_EQ(FormatObjectUrl("s3://data/a/b", ""),
            "https://data.s3.eu-west-1.amazonaws.com/a/b/key");
  EXPECT_EQ(FormatObjectUrl("s3://data", "", "cn-north-1"),
            "https://data.s3.cn-north-1.amazonaws.com.cn/key");
  EXPECT_EQ(FormatObjectUrl("s3://my.data/", ""), "https://s3.eu-west-1.amazonaws.com/my.data/key");
  EXPECT_EQ(ValueOrThrow(S3Location::Parse("s3://data/a", "", "us-east-1"))
                .FormatUrl("", {{"uploads", ""}, {"prefix", "a/b c+"}}),
            "https://data.s3.us-east-1.amazonaws.com/?prefix=a%2Fb%20c%2B&uploads=");
}

TEST_F(S3SettingsTest, UsesPathStyleForEndpoint) {
  EXPECT_EQ(FormatObjectUrl("s3://data/a/", "http://[::1]:9000/"), "http://[::1]:9000/data/a/key");
  EXPECT_EQ(FormatObjectUrl("s3://data/é", "https://localhost:443/s3"),
            "https://localhost/s3/data/%C3%A9/key");
}

TEST_F(S3SettingsTest, RejectsMalformedLocations) {
  for (const char* url : {"", "data/a", "s3://", "s3:///a", "s3://a b/c", "http://data/a"}) {
    EXPECT_THAT(S3Location::Parse(url, "", "r"), IsInvalid("expected s3://BUCKET/PREFIX")) << url;
  }
  for (const char* url : {"s3://data//a", "s3://data/a/../b", "s3://data/."}) {
    EXPECT_THAT(S3Location::Parse(url, "", "r"), IsInvalid("segment")) << url;
  }
  for (const char* endpoint : {"localhost:9000", "ftp://localhost", "http://localhost/?a"}) {
    EXPECT_THAT(S3Location::Parse("s3://data", endpoint, "r"), IsInvalid("expected http"));
  }
  EXPECT_THAT(S3Location::Parse("s3://data", "http://a:b@localhost", "r"), IsInvalid("password"));
  EXPECT_THAT(S3Location::Parse("s3://data", "", "a/b"), IsInvalid("region"));
}

TEST_F(S3SettingsTest, KeepsPartsWithinLimits) {
  constexpr uint64_t kMebibyte = 1 << 20;
  EXPECT_EQ(ChoosePartBytes(100 * kMebibyte, 1), 5 * kMebibyte);
  EXPECT_EQ(ChoosePartBytes(160'000 * kMebibyte, 16 * kMebibyte), 16 * kMebibyte);
  EXPECT_EQ(ChoosePartBytes(160'000 * kMebibyte + 1, 16 * kMebibyte), 16 * kMebibyte + 1);
}

TEST_F(S3SettingsTest, PrefersVariablesToProfile) {
  EXPECT_EQ(AwsConfig::Load().region, "us-east-1");
  WriteFile(".aws/config",
            "[default]\nregion = default-region\n"
            "[profile other]\r\n# region = comment\r\nregion=other-region\r\n"
            "s3 =\r\n  region = nested\r\nendpoint_url = http://127.0.0.1:1\r\n");
  EXPECT_EQ(AwsConfig::Load().region, "default-region");
  SetVariable("AWS_PROFILE", "other");
  EXPECT_EQ(AwsConfig::Load().region, "other-region");
  EXPECT_EQ(AwsConfig::Load().endpoint, "http://127.0.0.1:1");
  SetVariable("AWS_DEFAULT_REGION", "second");
  SetVariable("AWS_ENDPOINT_URL", "http://127.0.0.1:2");
  EXPECT_EQ(AwsConfig::Load().region, "second");
  EXPECT_EQ(AwsConfig::Load().endpoint, "http://127.0.0.1:2");
  SetVariable("AWS_REGION", "first");
  SetVariable("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:3");
  EXPECT_EQ(AwsConfig::Load().region, "first");
  EXPECT_EQ(AwsConfig::Load().endpoint, "http://127.0.0.1:3");
}

TEST_F(S3SettingsTest, RequiresCredentials) {
  SetCredentials("only-access-key", "");
  EXPECT_THAT(AwsCredentialProvider::Create(AwsConfig::Load()),
              FailsWith(StatusCode::kFailedPrecondition, "set together"));
  SetCredentials("", "");
  EXPECT_THAT(AwsCredentialProvider::Create(AwsConfig::Load()),
              FailsWith(StatusCode::kFailedPrecondition, "no S3 credentials"));
}

TEST_F(S3SettingsTest, ReloadsCredentialsFile) {
  SetCredentials("", "");
  WriteFile(".aws/credentials", "[default]\naws_access_key_id=a\naws_secret_access_key=b=\n");
  const auto provider = ValueOrThrow(AwsCredentialProvider::Create(AwsConfig::Load()));
  EXPECT_THAT(provider->GetCredentials(), testing::FieldsAre("a", "b=", ""));
  WriteFile(".aws/credentials", "[default]\naws_access_key_id=c\n");
  EXPECT_THAT(provider->GetCredentials(), testing::FieldsAre("a", "b=", ""));
  WriteFile(".aws/credentials",
            "[default]\naws_access_key_id=c\naws_secret_access_key=d\naws_session_token=e\n");
  EXPECT_THAT(provider->GetCredentials(), testing::FieldsAre("c", "d", "e"));
}

}  // namespace
}  // namespace nearwell
