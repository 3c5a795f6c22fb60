#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "client/readers/column_type.h"

namespace nearwell::cli {

// Infers one type for a column of text cells, from all of them.
class ColumnProfile {
 public:
  explicit ColumnProfile(std::string_view name);

  void Add(std::string_view cell, ColumnNumberParser& number_parser);
  // Sets the only type that the collection has under the column's name, as `describe` spells it.
  void set_stored_type(std::string type) { stored_type_ = std::move(type); }

  // Returns whether no further cell can change the type or a notice.
  bool is_settled() const { return candidates_ == 0 && cell_count_ >= kSampleSize; }

  // Fails if the cells are dates whose day and month cannot be told apart. Reports to `on_notice` a
  // choice that the first cells do not suggest.
  StatusOr<ColumnType> ChooseType(const std::function<void(std::string_view)>& on_notice) const;

 private:
  // The types that every cell so far allows, as bits.
  enum Candidate : uint8_t {
    kNumber = 1,
    kBoolean = 2,
    kList = 4,
    kDayFirstDate = 8,
    kMonthFirstDate = 16,
    kAnyDate = kDayFirstDate | kMonthFirstDate,
    kAnyType = 31,
  };

  // This many cells are examined, even if the first is a string.
  static constexpr size_t kSampleSize = 20;

  // These return the candidates that `cell` allows.
  unsigned ClassifyNumber(std::string_view cell, ColumnNumberParser& number_parser);
  unsigned ClassifyDate(std::string_view cell);

  std::string name_;
  bool is_version_;
  std::string stored_type_;
  size_t cell_count_ = 0;
  size_t number_count_ = 0;
  unsigned candidates_ = kAnyType;
  std::string deciding_cell_;  // The first that left no type but strings.
  bool was_typed_ = false;     // Whether there were cells before it.
  std::string padded_number_;  // The first like 3.10.
  bool has_single_decimal_ = false;
  bool has_two_spellings_ = false;
  std::string ambiguous_date_;  // The first whose meaning depends on the order of its fields.
  bool has_short_year_ = false;
  // The digits after the point in each short number, by value. 1.1 and 1.10 together are versions.
  absl::flat_hash_map<double, size_t> fraction_lengths_;
};

// The profiles of an import's attribute columns, over all of its files, by name.
using ColumnProfiles = std::map<std::string, ColumnProfile, std::less<>>;

}  // namespace nearwell::cli
