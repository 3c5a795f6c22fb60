#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/collection/collection_view.h"

namespace nearwell {

// The bytes of an object, borrowed from its request where possible and owned otherwise.
class ObjectBytes {
 public:
  ObjectBytes() = default;
  static ObjectBytes Borrow(std::string_view bytes) { return {bytes, {}}; }
  static ObjectBytes Own(std::string bytes) { return {{}, std::move(bytes)}; }

  std::string_view view() const { return owned_.empty() ? borrowed_ : owned_; }

 private:
  ObjectBytes(std::string_view borrowed, std::string owned)
      : borrowed_(borrowed), owned_(std::move(owned)) {}

  std::string_view borrowed_;
  std::string owned_;
};

// One part of a fused query.
struct Clause {
  uint32_t field = 0;
  ObjectBytes object{};
  double weight = 1;
  double missing_distance = kInfinity;  // Infinity leaves out an item that lacks the field.
  bool can_be_negative = false;

  // Returns a clause of `field` with its default settings, and no object.
  static Clause Create(const Schema& schema, uint32_t field) {
    const MetricType& metric = *schema.fields[field].metric;
    return {field, {}, 1, metric.missing_distance, metric.traits.can_be_negative};
  }
};

// A valid query, and the snapshot in which to search for it. It has an object or else clauses.
struct ResolvedQuery {
  ObjectBytes object;
  std::shared_ptr<const Snapshot> snapshot;
  std::optional<Sequence> sequence{};  // Set for a query by id.
  uint32_t field = 0;                  // That of `object`.
  std::vector<Clause> clauses{};

  static StatusOr<ResolvedQuery> FromObject(ObjectBytes object, uint32_t field,
                                            const Schema& schema,
                                            std::shared_ptr<const Snapshot> snapshot);
  static StatusOr<ResolvedQuery> FromClauses(std::vector<Clause> clauses, const Schema& schema,
                                             std::shared_ptr<const Snapshot> snapshot);

  // These take their objects from the item with `id`, and use a snapshot in which it is live.
  static StatusOr<ResolvedQuery> FromId(std::string_view id, uint32_t field,
                                        CollectionReader& collection);
  // If `clauses` is empty, there is one for each field. Those of fields that the item lacks are
  // dropped.
  static StatusOr<ResolvedQuery> FromId(std::string_view id, std::vector<Clause> clauses,
                                        CollectionReader& collection);

  size_t CountObjectBytes() const;
  // Prepares the spaces that the query uses; see Space::Prepare().
  Status PrepareSpaces(const TaskContext& context) const;
};

}  // namespace nearwell
