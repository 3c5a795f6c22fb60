// Converts search results to API messages.
#pragma once

#include "base/limits.h"
#include "base/memory_pool.h"
#include "core/collection/collection_view.h"
#include "core/query/projection.h"
#include "core/query/search_results.h"
#include "server/objects.h"

namespace nearwell {

// Selects the optional parts of a reply.
struct ReplyFormat {
  const Schema* schema = nullptr;
  FieldMask fields = kNoFields;
  bool explain = false;
  bool columnar = false;
  Projection projection{};
  std::vector<std::string> selected_names{};  // Those of `projection`.
  Warnings warnings{};                        // Those about `projection`.

  // `request` is a SearchRequest or a SearchBatchRequest.
  template <typename Request>
  static StatusOr<ReplyFormat> Create(const Request& request, const CollectionReader& collection) {
    ReplyFormat format = {&collection.schema(),
                          GetReturnedFields(collection.schema(), request.with_vectors()),
                          request.explain(), request.columnar()};
    if (request.select().empty()) return format;
    format.selected_names.assign_range(request.select());
    const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
    const TaskContext context;
    AttributeResolver resolver(*snapshot, format.warnings, context);
    ASSIGN_OR_RETURN(format.projection, Projection::Resolve(request.select(), resolver));
    return format;
  }
};

// Adds up to `max_hits` hits of `answer` to `reply`, starting at `first_hit`, while they fit in
// `remaining_bytes`, which it decreases. Grows `reservation` with the message. Returns the index of
// the first hit that was not added.
StatusOr<size_t> FillReply(const SearchResults& results, const Answer& answer,
                           const ReplyFormat& format, size_t first_hit, size_t max_hits,
                           size_t& remaining_bytes, MemoryReservation& reservation,
                           v1::SearchResponse& reply);

}  // namespace nearwell
