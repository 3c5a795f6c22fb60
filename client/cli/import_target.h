#pragma once

#include "client/cli/commands.h"

namespace nearwell::cli {

// The collection that an import writes to. A new one is created only when there is a batch to send.
class ImportTarget {
 public:
  // Fails if an existing collection conflicts with `arguments`, or if they describe no valid one.
  static StatusOr<ImportTarget> Find(const Client& client, const Arguments& arguments);

  const v1::Collection& collection() const { return collection_; }

  // Creates the collection with `schema` in its options, unless it existed at Find().
  Status CreateIfMissing(const ObjectSchema& schema);
  // Drops the collection if this import created it and it is still empty.
  Status RollBack();

 private:
  ImportTarget(const Client& client, v1::Collection collection,
               std::optional<v1::CreateCollectionRequest> request)
      : client_(&client), collection_(std::move(collection)), request_(std::move(request)) {}

  const Client* client_;
  v1::Collection collection_;
  std::optional<v1::CreateCollectionRequest> request_;  // It is set for a new collection.
  bool was_created_ = false;
};

}  // namespace nearwell::cli
