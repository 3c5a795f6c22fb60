#include "server/collection_scope.h"

#include "base/limits.h"

namespace nearwell {

// The fields are found by name, so that a new method is covered without further code.
Status CollectionScope::CheckRequest(const google::protobuf::Message& request) const {
  if (is_unlimited()) return OkStatus();
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  // Such a request neither reads nor changes any collection.
  if (const auto* const field = type.FindFieldByName("validate_only");
      field != nullptr && reflection.GetBool(request, field)) {
    return OkStatus();
  }
  for (const char* const field_name : {"collection", "other", "new_name"}) {
    const auto* const field = type.FindFieldByName(field_name);
    const std::string name = field == nullptr ? "" : reflection.GetString(request, field);
    if (name.empty() || (name.size() <= limits::kNameBytes && Contains(name))) continue;
    return WithField(field_name, Error(StatusCode::kPermissionDenied,
                                       "the token does not cover the name {}", Quote(name)));
  }
  return OkStatus();
}

}  // namespace nearwell
