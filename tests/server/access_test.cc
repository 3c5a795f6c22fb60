#include "tests/support/raw_call.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

class AccessTest : public testing::Test {
 protected:
  StatusOr<std::unique_ptr<Server>> Start(const std::string& listen, Access::Settings access) {
    return Server::Start({.catalog = {.directory = directory_.path()},
                          .listen = listen,
                          .access = std::move(access)});
  }

  TempDirectory directory_;
};

TEST_F(AccessTest, RequiresTokenForEveryMethod) {
  const auto server = ValueOrThrow(Start(
      "127.0.0.1:0", {.tokens = {Token{"write"}, Token{"other"}}, .read_tokens = {Token{"read"}}}));
  const auto channel = grpc::CreateChannel(server->address(), grpc::InsecureChannelCredentials());
  // A new method needs a read-write token, unless it is added here on purpose.
  const std::set<std::string> read_only_methods = {
      "GetCollection", "ListCollections", "Get",  "Export", "Search", "SearchBatch",
      "Join",          "Cluster",         "Stem", "Backup", "List",   "Count",
      "ListNodes"};
  ASSERT_EQ(GetServiceDescriptor().file()->service_count(), 1);
  for (int i = 0; i < GetServiceDescriptor().method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *GetServiceDescriptor().method(i);
    SCOPED_TRACE(method.name());
    const auto call = [&](const std::string& header) {
      return SendRawRequest(channel, method, "", header).code();
    };
    for (const char* invalid_header :
         {"", "write", "Bearer ", "Bearer writ", "Bearer write2", "Basic write"}) {
      EXPECT_EQ(call(invalid_header), StatusCode::kUnauthenticated) << invalid_header;
    }
    // The request is empty, so an authorized call may fail validation.
    const auto is_authorized = testing::AnyOf(StatusCode::kOk, StatusCode::kInvalidArgument);
    EXPECT_THAT(call("Bearer write"), is_authorized);
    EXPECT_THAT(call("bearer other"), is_authorized);
    if (read_only_methods.contains(method.name())) {
      EXPECT_THAT(call("Bearer read"), is_authorized);
    } else {
      EXPECT_EQ(call("Bearer read"), StatusCode::kPermissionDenied);
    }
  }
  EXPECT_TRUE(ValueOrThrow(Client(server->address()).IsServing("")));
}

TEST_F(AccessTest, ScopedTokenLearnsNothingOfOtherCollections) {
  const auto server = ValueOrThrow(Start(
      "127.0.0.1:0", {ValueOrThrow(ParseTokens("tokens", "admin\nteam a-* shared\nteam z"))}));
  const auto connect = [&](const std::string& token) {
    return ValueOrThrow(Client::Connect({.address = server->address(), .token = token}));
  };
  const Client admin = connect("admin");
  const Client team = connect("team");
  for (const char* name : {"a-1", "b-1", "shared", "shared2", "z"}) {
    ValueOrThrow(admin.Create(ParseProto<v1::CreateCollectionRequest>(
        fmt::format(R"({{"collection":"{}","metric":"L2"}})", name))));
  }
  const auto is_named = [](const char* name) {
    return testing::Property(&v1::Collection::collection, name);
  };
  EXPECT_THAT(ValueOrThrow(team.List()),
              testing::ElementsAre(is_named("a-1"), is_named("shared"), is_named("z")));

  // Every field that names a collection is refused alike, whether or not that exists.
  const auto channel = grpc::CreateChannel(server->address(), grpc::InsecureChannelCredentials());
  int checked_count = 0;
  for (int i = 0; i < GetServiceDescriptor().method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *GetServiceDescriptor().method(i);
    for (const char* field_name : {"collection", "other", "new_name"}) {
      const auto* const field = method.input_type()->FindFieldByName(field_name);
      if (field == nullptr) continue;
      ++checked_count;
      for (const std::string name : {"b-1", "b-2"}) {
        const std::unique_ptr<google::protobuf::Message> request(
            google::protobuf::MessageFactory::generated_factory()
                ->GetPrototype(method.input_type())
                ->New());
        request->GetReflection()->SetString(
            request.get(), method.input_type()->FindFieldByName("collection"), "a-1");
        request->GetReflection()->SetString(request.get(), field, name);
        EXPECT_THAT(
            SendRawRequest(channel, method, request->SerializeAsString(), "Bearer team"),
            FailsWith(StatusCode::kPermissionDenied, "does not cover the name " + Quote(name)))
            << method.name();
      }
    }
  }
  // Only ListCollections has no such field, and Join and RenameCollection have two.
  EXPECT_EQ(checked_count, GetServiceDescriptor().method_count() + 1);

  // A collection's former name appears in no message.
  ValueOrThrow(admin.Rename("b-1", "a-2"));
  ValueOrThrow(team.Upsert(
      ParseProto<v1::UpsertRequest>(R"({"collection":"a-2","items":[{"id":"1","vector":[1]}]})")));
  EXPECT_THAT(team.DropIfEmpty("a-2"), FailsWith(StatusCode::kFailedPrecondition, "\"a-2\""));
  ValueOrThrow(team.Rename("a-2", "a-1", /*replace=*/true));
  EXPECT_THAT(ParseTokens("tokens", "team # a comment"), IsInvalid("wildcard"));
}

TEST_F(AccessTest, RequiresTokenOrNoAuthOnNonLoopbackAddress) {
  for (const char* host : {"0.0.0.0", "[::]", "0", "192.0.2.1", "[::ffff:0.0.0.0]"}) {
    EXPECT_THAT(Access::CheckExposure({}, host), IsInvalid("--no-auth")) << host;
    ValueOrThrow(Access::CheckExposure({.no_auth = true}, host));
    ValueOrThrow(Access::CheckExposure({.read_tokens = {Token{"t"}}}, host));
  }
  for (const char* host : {"127.0.0.1", "127.8.0.1", "localhost", "[::1]"}) {
    ValueOrThrow(Access::CheckExposure({}, host));
  }
  EXPECT_THAT(Start("0.0.0.0:0", {}), IsInvalid("--no-auth"));
  EXPECT_THAT(Start(":0", {}), IsInvalid("HOST:PORT"));
  EXPECT_THAT(Start("127.0.0.1:0", {.tokens = {Token{"t"}}, .no_auth = true}),
              IsInvalid("mutually exclusive"));
  EXPECT_THAT(Start("127.0.0.1:0", {.tokens = {Token{"t"}}, .read_tokens = {Token{"t"}}}),
              IsInvalid("both read-write and read-only"));
}

}  // namespace
}  // namespace nearwell
