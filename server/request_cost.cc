#include "server/request_cost.h"

#include <google/protobuf/io/coded_stream.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <protozero/types.hpp>

namespace nearwell {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::io::CodedInputStream;
using protozero::pbf_wire_type;

// The payload is copied to the parsed message, the WAL batch, the memtable and the tail.
constexpr size_t kCopyCount = 4;
// These are the memory costs of a length-delimited field and of an unpacked number.
constexpr size_t kObjectBytes = 128;
constexpr size_t kNumberBytes = 32;

// Adds the cost of each field in `input` to `cost`. Returns false if the message is malformed,
// which the parser reports later.
bool AddFieldCosts(CodedInputStream& input, const Descriptor& type, size_t& cost) {
  while (const uint32_t tag = input.ReadTag()) {
    uint64_t number = 0;
    int length = 0;
    cost += kNumberBytes;
    switch (static_cast<pbf_wire_type>(tag & 7)) {
      case pbf_wire_type::varint:
        if (!input.ReadVarint64(&number)) return false;
        continue;
      case pbf_wire_type::fixed32:
        length = 4;
        break;
      case pbf_wire_type::fixed64:
        length = 8;
        break;
      case pbf_wire_type::length_delimited: {
        cost += kObjectBytes - kNumberBytes;
        if (!input.ReadVarintSizeAsInt(&length)) return false;
        const auto* const field = type.FindFieldByNumber(static_cast<int>(tag >> 3));
        if (field == nullptr || field->message_type() == nullptr) break;
        const auto [outer_limit, remaining_depth] =
            input.IncrementRecursionDepthAndPushLimit(length);
        if (remaining_depth < 0 || !AddFieldCosts(input, *field->message_type(), cost))
          return false;
        input.DecrementRecursionDepthAndPopLimit(outer_limit);
        continue;
      }
      default:
        return false;
    }
    if (!input.Skip(length)) return false;
  }
  return true;
}

}  // namespace

size_t EstimateRequestMemory(grpc::ByteBuffer& message, const Descriptor& type) {
  const size_t bytes = message.Length();
  // This is the worst case, in which every two bytes encode an object.
  const size_t max_cost = bytes * (kCopyCount + kObjectBytes / 2);
  if (bytes <= 1024) return max_cost;
  grpc::ProtoBufferReader reader(&message);
  CodedInputStream input(&reader);
  size_t cost = kCopyCount * bytes;
  return AddFieldCosts(input, type, cost) ? cost : max_cost;
}

}  // namespace nearwell
