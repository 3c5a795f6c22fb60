#pragma once

#include <fstream>

#include "base/rpc/json_writer.h"
#include "client/readers/row_stream.h"
#include "tests/support/testing.h"

namespace nearwell::cli {

class FileReaderTest : public testing::Test {
 protected:
  std::string WriteFile(const std::string& name, const std::string& content) {
    std::ofstream(directory_.path() / name, std::ios::binary) << content;
    return directory_.path() / name;
  }

  // Returns the items that a server would receive, as JSON. Every error is INVALID_ARGUMENT.
  StatusOr<std::vector<std::string>> Read(const std::string& name, const std::string& content,
                                          ReadOptions options = {}) {
    notices_.clear();
    options.column_profiles = std::make_shared<ColumnProfiles>();
    options.on_notice = [this](std::string_view message) { notices_ += message; };
    StatusOr<RowStream> rows = RowStream::Open({WriteFile(name, content)}, options);
    std::string encoded;
    StatusOr<bool> has_row = rows.ok() ? StatusOr<bool>(true) : rows.status();
    for (Row row; has_row.ok() && (has_row = rows->Next(row)).value_or(false);) {
      AppendItem(row, options.field, options.named_fields, encoded);
    }
    if (!has_row.ok()) return InvalidArgument("{}", GetStatusMessage(has_row.status()));
    v1::UpsertRequest request;
    EXPECT_TRUE(request.ParseFromString(encoded));
    std::vector<std::string> items;
    for (const v1::Item& item : request.items()) items.push_back(ToJson(item));
    return items;
  }

  TempDirectory directory_;
  std::string notices_;
};

}  // namespace nearwell::cli
