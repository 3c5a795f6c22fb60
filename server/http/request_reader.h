#pragma once

#include <google/protobuf/descriptor.h>

#include <optional>
#include <string>

#include "server/call.h"
#include "server/http/exchange.h"

namespace nearwell {

// Divides the body of an HTTP request into the JSON requests of a method, and converts them. The
// objects of a stream follow one another, as in JSON Lines. Not thread-safe.
//
// Few HTTP clients read a response while they send, so a method with a reply stream has its whole
// body read first. Only Restore is read as it arrives.
class RequestReader {
 public:
  RequestReader(HttpExchange& exchange, const google::protobuf::MethodDescriptor& method)
      : exchange_(exchange), method_(method) {}

  // Returns the next request in the wire format, or nothing at the end. Its JSON counts against
  // the memory of `call`.
  StatusOr<std::optional<std::string>> Read(Call& call);

 private:
  Status Receive(Call& call);
  // Advances `end_`, and returns whether it has reached the end of an object.
  bool ScanObject();

  HttpExchange& exchange_;
  const google::protobuf::MethodDescriptor& method_;
  std::string buffer_;
  size_t reserved_bytes_ = 0;  // The size to which `buffer_` may grow.
  size_t request_count_ = 0;
  // The part of `buffer_` that ScanObject() has seen of the next request, and its state there.
  size_t begin_ = 0;
  size_t end_ = 0;
  ptrdiff_t depth_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace nearwell
