#include "core/collection/collection_view.h"

namespace nearwell {

StatusOr<CollectionReader::ResolvedItem> CollectionReader::Resolve(std::string_view id) {
  ResolvedItem resolved;
  RETURN_IF_ERROR(Get({&id, 1}, [&](const Record& record) {
    resolved = {snapshot(), std::string(record.item.object), record.sequence};
    return OkStatus();
  }));
  if (!resolved.snapshot) return MakeItemNotFoundError(id);
  return resolved;
}

Status MakeItemNotFoundError(std::string_view id) {
  return WithReason(reason::kItemNotFound,
                    Error(StatusCode::kNotFound, "no item has the id {}", Quote(id)));
}

Status MakeCollectionNotFoundError(std::string_view name) {
  if (name.empty()) return InvalidArgument("collection is missing; expected a collection's name");
  return WithReason(reason::kCollectionNotFound,
                    Error(StatusCode::kNotFound, "there is no collection {}", Quote(name)));
}

Status MakeCollectionExistsError(std::string_view name) {
  return WithReason(reason::kCollectionExists,
                    Error(StatusCode::kAlreadyExists, "collection {} already exists", Quote(name)));
}

Status MakeCollectionNotEmptyError(std::string_view name, uint64_t item_count) {
  return Error(StatusCode::kFailedPrecondition,
               "only_if_empty is set, but the item count of collection {} is {}", Quote(name),
               item_count);
}

}  // namespace nearwell
