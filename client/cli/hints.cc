#include "client/cli/hints.h"

#include <ranges>

namespace nearwell::cli {
namespace {

std::string ListCollections(const Client& client) {
  constexpr size_t kMaxListed = 20;
  const StatusOr<std::vector<v1::Collection>> collections = client.List();
  if (!collections.ok()) return "";
  if (collections->empty()) {
    return "There are no collections; create one with `nearwell import NAME FILE --metric M`.\n";
  }
  std::vector<std::string> names;
  for (const v1::Collection& collection : *collections | std::views::take(kMaxListed)) {
    names.push_back(collection.collection());
  }
  return fmt::format("The collections are: {}{}\n", fmt::join(names, ", "),
                     collections->size() > kMaxListed ? ", and more in `nearwell list`" : "");
}

}  // namespace

std::string GetHint(const Status& status, const Client& client, const std::string& address) {
  const ErrorDetails details = GetErrorDetails(status);
  // An error with a reason is from the server itself, such as for a failed disk.
  if (absl::IsUnavailable(status) && details.reason.empty()) {
    return fmt::format(
        "Is nearwell-server running at {}, with the same TLS settings? Start one with "
        "`nearwell-server --data DIR`, or set its address with --server. A server with too many "
        "connections also closes new ones.\n",
        address);
  }
  if (details.reason == reason::kOutcomeUnknown)
    return "The write may take effect, even later. Check the collection before repeating it.\n";
  if (absl::IsUnauthenticated(status)) return "Set NEARWELL_TOKEN or --token-file.\n";
  if (details.reason == reason::kCollectionNotFound) return ListCollections(client);
  if (details.reason == reason::kDimensionMismatch) {
    return "A collection's first item fixes its dimension, which `nearwell list` shows. In a "
           "table without named fields, --column and --id select the columns.\n";
  }
  if (details.reason == reason::kObjectKindMismatch && details.field.ends_with("text")) {
    return "Give a vector as --vector 1,2,3. A sparse one is --sparse 3:0.5,7:1.\n";
  }
  if (details.field == "field") return "Give it as --field, or in an import as --within-field.\n";
  return "";
}

}  // namespace nearwell::cli
