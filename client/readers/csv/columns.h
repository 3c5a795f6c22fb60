#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "client/readers/csv/header.h"

namespace nearwell::cli {

// A table's columns, as its header and first rows show them. The sample must outlive it.
class CsvColumns {
 public:
  using Line = CsvSample::Line;

  static StatusOr<CsvColumns> Create(const CsvSample& sample, const TableStart& start,
                                     const ReadOptions& options);

  // The header or, without one, the first row.
  const Line& top() const { return *top_; }
  std::span<const Line> rows() const { return rows_; }

  size_t size() const { return names_.size(); }
  // The name is empty if the column has none.
  const std::string& name(size_t column) const { return names_[column]; }
  CellKind kind(size_t column) const { return kinds_[column]; }
  // Returns a non-empty name for every column, with no two equal.
  std::vector<std::string> MakeUniqueNames() const;
  bool has_header() const { return has_header_; }
  char separator() const { return separator_; }

  bool IsDistinct(size_t column) const;
  // Returns whether the first column has no name, as a data frame's index has none.
  bool StartsUnnamed() const { return names_[0].empty() || names_[0] == "Unnamed: 0"; }

  // Looks up a name in any letter case. Fails if two columns have it.
  StatusOr<std::optional<size_t>> Find(std::string_view name) const;
  // Resolves a flag's value, which is a name or a number from 1.
  StatusOr<size_t> Resolve(std::string_view name) const;
  // Resolves the value of --column. For a vector it may be a list, such as "x,y" or "v0:v99".
  StatusOr<std::vector<size_t>> ResolveList(const std::string& list, ObjectField field) const;

  // These format one column, and the whole top line, for a message.
  std::string Describe(size_t column) const;
  std::string DescribeTop() const;

 private:
  void AlignHeader(size_t width, const ReadOptions& options);

  const Line* top_ = nullptr;
  std::span<const Line> rows_;
  std::vector<std::string> names_;
  std::vector<CellKind> kinds_;
  absl::flat_hash_map<std::string, std::vector<size_t>> columns_by_lowercase_name_;
  bool has_header_ = false;
  char separator_ = ',';
};

}  // namespace nearwell::cli
