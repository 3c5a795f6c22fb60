#pragma once

#include <google/protobuf/descriptor.h>
#include <grpcpp/support/byte_buffer.h>

namespace nearwell {

// Estimates the bytes of memory needed to parse and process `message`. Its serialized size is not
// sufficient, because two bytes on the wire can become an object of a hundred bytes.
size_t EstimateRequestMemory(grpc::ByteBuffer& message, const google::protobuf::Descriptor& type);

}  // namespace nearwell
