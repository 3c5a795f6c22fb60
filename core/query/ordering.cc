#include "core/query/ordering.h"

namespace nearwell {

StatusOr<Ordering> Ordering::Resolve(std::string_view text, std::string_view field,
                                     AttributeResolver& resolver) {
  const bool is_descending = text.starts_with('-');
  ASSIGN_OR_RETURN(AttributePath path,
                   resolver.ResolvePath(text.substr(is_descending ? 1 : 0), field));
  return Ordering{std::move(path), is_descending};
}

void Ordering::ComputeSortKey(const ItemView& item, std::string& sort_key) const {
  sort_key = path.empty() ? EncodePlainString(item.id) : "";
  if (path.empty()) return;
  thread_local std::string scratch;
  ForEachKey(item.attributes, path, scratch, [&](std::string_view key) {
    if (IsScalar(GetType(key)) && std::is_lt(Compare(GetSortKey(key), sort_key)))
      sort_key = GetSortKey(key);
  });
}

}  // namespace nearwell
