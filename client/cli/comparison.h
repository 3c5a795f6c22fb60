#pragma once

#include "client/cli/commands.h"

namespace nearwell::cli {

// The fields that a join or a clustering compares, as its flags give them.
class Comparison {
 public:
  // It warns of any field that --weight leaves out.
  static StatusOr<Comparison> Create(const Client& client, const Arguments& arguments);

  // Returns the collection, with only the compared fields. See SelectField() for a single one.
  const v1::Collection& collection() const { return collection_; }
  bool has_several_fields() const { return !collection_.fields().empty(); }
  // Returns the names under which the compared texts are printed.
  Output::Row ListTextColumns() const;

  // `request` is a JoinRequest or a ClusterRequest.
  template <typename Request>
  void Fill(const Arguments& arguments, Request& request) const {
    SetSearchScope(arguments, request);
    *request.mutable_clauses() = clauses_;
    request.mutable_same()->Add(arguments.structure.same.begin(), arguments.structure.same.end());
  }

 private:
  v1::Collection collection_;
  google::protobuf::RepeatedPtrField<v1::Clause> clauses_;
};

// Returns the text of `field`, which is empty if the item lacks it.
inline std::string GetFieldText(const google::protobuf::Map<std::string, std::string>& texts,
                                const std::string& field) {
  return texts.contains(field) ? texts.at(field) : "";
}

}  // namespace nearwell::cli
