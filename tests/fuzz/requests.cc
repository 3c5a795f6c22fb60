// Calls every RPC method of a real server with messages generated from the fuzzer input.
#include <grpcpp/grpcpp.h>

#include "tests/fuzz/support/message_generator.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static std::shared_ptr<grpc::Channel> channel;
  static std::string address;
  if (const nearwell::Server& server = nearwell::SeededServer::GetForNextInput();
      server.address() != address) {
    address = server.address();
    channel = grpc::CreateChannel(address, grpc::InsecureChannelCredentials());
  }
  FuzzedDataProvider input(data, size);
  for (int call_count = 0; call_count < 4 && input.remaining_bytes() > 0; ++call_count) {
    const auto [method, request] = nearwell::GenerateCall(input);
    // Trailing bytes either merge into the message or make it unparsable.
    const std::string bytes = request->SerializeAsString() +
                              (input.ConsumeBool() ? input.ConsumeRandomLengthString(2000) : "");
    const absl::Status status = nearwell::SendRawRequest(channel, method, bytes);
    if (absl::IsInternal(status) || absl::IsUnknown(status) || absl::IsDataLoss(status) ||
        absl::IsUnavailable(status)) {
      nearwell::ValueOrThrow(status);
    }
  }
  return 0;
}
