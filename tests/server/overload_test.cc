#include <future>

#include "base/limits.h"
#include "core/runtime/sampling.h"
#include "tests/support/raw_call.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMiB = 1 << 20;

struct FakeCall final : Admission::AdmittedCall {
  explicit FakeCall(Admission& controller) : AdmittedCall(controller) {
    ValueOrThrow(admission().Enter(*this));
  }
  ~FakeCall() override {
    reservation.ShrinkTo(0);
    admission().Leave(*this);
  }
  bool cancelled() override { return was_cancelled; }
  void Cancel() override { was_cancelled = true; }
  bool IsStalledSince(Admission::Clock::time_point /*time*/) const override { return stalled; }

  MemoryReservation reservation{*this};
  bool stalled = false;
  std::atomic<bool> was_cancelled = false;
};

TEST(AdmissionTest, AllowsOneCallOverBudgetAndNeverBlocksSmallCalls) {
  Admission admission({10, 8 * kMiB, milliseconds(10)});
  FakeCall huge(admission);
  FakeCall first(admission);
  FakeCall second(admission);
  ValueOrThrow(huge.reservation.GrowTo(1000 * kMiB));
  first.reservation = ValueOrThrow(first.ReserveForNewWork(3 * kMiB));
  EXPECT_THAT(second.ReserveForNewWork(2 * kMiB),
              FailsWith(StatusCode::kResourceExhausted, "busy"));
  ValueOrThrow(first.reservation.GrowTo(8 * kMiB));
  ValueOrThrow(second.reservation.GrowTo(MemoryBudget::kSmallCallBytes));
  EXPECT_THAT(second.reservation.GrowTo(kMiB), FailsWith(StatusCode::kResourceExhausted, "busy"));
  huge.reservation.ShrinkTo(0);
  ValueOrThrow(second.reservation.GrowTo(1000 * kMiB));
  EXPECT_FALSE(first.was_cancelled || huge.was_cancelled);
}

TEST(AdmissionTest, CancelsStalledCallToFreeMemoryForWaiter) {
  Admission admission({10, 8 * kMiB, std::chrono::minutes(1)});
  FakeCall holder(admission);
  FakeCall idle(admission);
  FakeCall waiter(admission);
  ValueOrThrow(holder.reservation.GrowTo(100 * kMiB));
  holder.stalled = idle.stalled = true;
  auto waiting =
      std::async(std::launch::async, [&] { return waiter.reservation.GrowTo(100 * kMiB); });
  ASSERT_TRUE(WaitUntil([&] { return holder.was_cancelled.load(); }));
  holder.reservation.ShrinkTo(0);
  ValueOrThrow(waiting.get());
  EXPECT_FALSE(idle.was_cancelled);
}

class OverloadTest : public ServerTest {
 protected:
  void Restart(size_t max_calls, milliseconds stall_timeout) {
    server_.reset();
    server_ = ValueOrThrow(Server::Start({.catalog = {.directory = directory_.path()},
                                          .listen = "127.0.0.1:0",
                                          .threads = 1,
                                          .max_calls = max_calls,
                                          .stall_timeout = stall_timeout}));
    client_ = Client(server_->address());
  }

  std::shared_ptr<grpc::Channel> Connect() const {
    return grpc::CreateChannel(server_->address(), grpc::InsecureChannelCredentials());
  }

  // A SearchBatch call that stays open and idle after the server has admitted it.
  struct IdleBatch {
    explicit IdleBatch(const std::shared_ptr<grpc::Channel>& channel)
        : stream(v1::Nearwell::NewStub(channel)->SearchBatch(&context)) {
      stream->Write(
          ParseProto<v1::SearchBatchRequest>(R"({"collection":"t","queries":[{"text":""}]})"));
      EXPECT_TRUE(stream->Read(&reply));
    }

    grpc::ClientContext context;
    v1::SearchBatchResponse reply;
    std::unique_ptr<grpc::ClientReaderWriter<v1::SearchBatchRequest, v1::SearchBatchResponse>>
        stream;
  };

  void SetUp() override { Create(R"({"collection":"t","metric":"EDIT"})"); }
};

TEST_F(OverloadTest, RejectsCallsOverLimitButServesHealthChecks) {
  Restart(1, std::chrono::hours(1));
  const auto channel = Connect();
  IdleBatch batch(channel);
  EXPECT_THAT(client_.List(), FailsWith(StatusCode::kResourceExhausted, "--max-calls"));
  EXPECT_TRUE(ValueOrThrow(client_.IsServing("")));
  batch.context.TryCancel();
  EXPECT_TRUE(WaitUntil([&] { return client_.List().ok(); }));
}

TEST_F(OverloadTest, CancelsStalledCallToAdmitNewCall) {
  Restart(1, milliseconds(50));
  const auto channel = Connect();
  IdleBatch batch(channel);
  EXPECT_TRUE(WaitUntil([&] { return client_.List().ok(); }));
  EXPECT_FALSE(batch.stream->Read(&batch.reply));
  EXPECT_EQ(batch.stream->Finish().error_code(), grpc::CANCELLED);
}

TEST_F(OverloadTest, StopsSearchAtDeadline) {
  Restart(1, std::chrono::hours(1));
  // The batch would take hours to complete.
  std::mt19937_64 random = CreateSeededRandom();
  const auto generate_text = [&] {
    std::string text(limits::kEditCodePoints, 'a');
    for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
    return text;
  };
  v1::UpsertRequest items = ParseProto<v1::UpsertRequest>(R"({"collection":"t"})");
  for (int i = 0; i < 200; ++i) {
    items.add_items()->set_id(std::to_string(i));
    items.mutable_items(i)->set_text(generate_text());
  }
  ASSERT_TRUE(WaitUntil([&] { return client_.Upsert(items).ok(); }));
  grpc::ClientContext context;
  const auto stub = v1::Nearwell::NewStub(Connect());
  v1::SearchBatchRequest request = ParseProto<v1::SearchBatchRequest>(R"({"collection":"t"})");
  for (int i = 0; i < 100; ++i) request.add_queries()->set_text(generate_text());
  std::this_thread::sleep_for(milliseconds(100));  // Lets the upsert release its call slot.
  context.set_deadline(std::chrono::system_clock::now() + milliseconds(500));
  const auto stream = stub->SearchBatch(&context);
  stream->WriteLast(request, {});
  EXPECT_EQ(stream->Finish().error_code(), grpc::DEADLINE_EXCEEDED);
  // The only call slot must be free again.
  EXPECT_TRUE(WaitUntil([&] { return client_.List().ok(); }));
}

TEST_F(OverloadTest, ChecksRequestSizeBeforeParsing) {
  const auto& upsert = *GetServiceDescriptor().FindMethodByName("Upsert");
  std::string empty_items;
  for (int i = 0; i < 5'000'000; ++i) empty_items.append("\x12\x00", 2);
  EXPECT_THAT(SendRawRequest(Connect(), upsert, empty_items),
              FailsWith(StatusCode::kResourceExhausted, "smaller requests"));
  EXPECT_THAT(SendRawRequest(Connect(), upsert, std::string(limits::kRequestBytes + 1, 'x')),
              FailsWith(StatusCode::kResourceExhausted, "67108864"));
  EXPECT_THAT(SendRawRequest(Connect(), upsert, "\x0a\x01\xff"), IsInvalid("UTF-8"));
}

}  // namespace
}  // namespace nearwell
