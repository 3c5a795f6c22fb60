// Stores what the files of an import declare about their objects in the collection's options.
#pragma once

#include "client/readers/read_options.h"

namespace nearwell::cli {

// Fails if the option `columns` is not a JSON array of distinct strings.
StatusOr<ObjectSchema> GetSchema(const google::protobuf::Map<std::string, std::string>& options);

// Adds the options that hold `schema`, except for any that are already set.
void AddSchema(const ObjectSchema& schema,
               google::protobuf::Map<std::string, std::string>& options);

}  // namespace nearwell::cli
