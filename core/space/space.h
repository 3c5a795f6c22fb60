// Interfaces for validating objects, computing distances and encoding sketches.
//
// An object is a byte string: a vector (aligned for float), UTF-8 text, bits or a sparse vector.
// Distances have two units. Users see the *reported* distance; bounds and cutoffs are in *metric*
// units, which rise with it and are never negative. For cosine they are the chord length.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "core/runtime/options.h"
#include "core/runtime/task_context.h"
#include "core/space/content_hash.h"
#include "core/space/scorer.h"

namespace nearwell {

enum class ObjectKind : uint8_t { kVector, kText, kBits, kSparse };

// Returns the name of the API field that holds objects of this kind.
constexpr std::string_view GetFieldName(ObjectKind kind) {
  return std::array{"vector", "text", "bits", "sparse"}[std::to_underlying(kind)];
}

using Objects = std::span<const std::string_view>;

// Returns objects[i] for each i in `indices`.
inline std::vector<std::string_view> Select(Objects objects, std::span<const uint32_t> indices) {
  std::vector<std::string_view> selected;
  selected.reserve(indices.size());
  for (const uint32_t index : indices) selected.push_back(objects[index]);
  return selected;
}

// What it costs to score single slots, which a selective filter leaves, in place of whole blocks.
struct RandomAccessCosts {
  // The time for one slot, as a multiple of the time that a search spends on each item.
  uint32_t cost = 256;
  // With fewer slots than this, computing their distances is faster than preparing a Scorer.
  uint32_t min_slots = kUnlimited;
};

// Immutable parameters, trained on a sample, for encoding objects as sketches. The bounds hold for
// any object, even outside the sample's distribution: a stale quantizer affects only speed.
class Quantizer {
 public:
  virtual ~Quantizer() = default;

  // Returns the maximum number of objects in a block.
  virtual uint32_t block_slots() const = 0;

  // Returns whether each object has a detail: a finer sketch, read only if the block's sketch does
  // not prune the object.
  virtual bool has_details() const { return false; }

  virtual RandomAccessCosts random_access() const { return {}; }

  // Returns the norm to which objects are scaled if the distance is an inner product, or else 0.
  virtual double reference_norm() const { return 0; }

  // Returns whether a new segment of `objects` may share this quantizer.
  virtual bool Fits(Objects /*objects*/) const { return true; }
  // Returns whether its sketches estimate every distance, as a search that stops early assumes.
  virtual bool estimates_distances() const { return true; }

  // Identifies the statistics under which the quantizer works; see Space::ApplyStatistics().
  virtual uint64_t statistics_id() const { return 0; }

  // If this is false, blocks are empty, so the detail of an object does not depend on its block.
  virtual bool has_sketches() const { return true; }
  // Whether, besides, every quantizer of the space gives an object the same detail.
  virtual bool has_reusable_details() const { return false; }

  // Returns the sketches of `objects` as one block, and fills `details` if has_details().
  virtual std::string EncodeBlock(Objects objects, std::span<std::string> details) const = 0;

  // Returns the sum of `objects` as their representative, or an empty string if the object type
  // does not support addition.
  virtual std::string Summarise(Objects /*objects*/) const { return {}; }

  virtual std::unique_ptr<Scorer> NewScorer() const = 0;

  virtual std::string Serialize() const = 0;
};

// Properties of the target collection that the training sample does not show.
struct TrainingHints {
  size_t items = 0;                // The item count of the whole collection.
  size_t memory_bytes = SIZE_MAX;  // The expected cache capacity for sketches.
};

// Computes the distances from a batch of queries to one object at a time. Each equals the result of
// Space::Distance(). Not thread-safe.
class DistanceComputer {
 public:
  virtual ~DistanceComputer() = default;

  // `queries` must stay valid until the next call.
  virtual void Bind(Objects queries) = 0;
  // Writes the distance from query `query_indices[i]` to `object` to `distances[i]`.
  virtual void ComputeDistances(std::string_view object, std::span<const uint32_t> query_indices,
                                double* distances) = 0;
};

class Space;

// Accumulates the effect of added and removed objects on the statistics of a Space, which must
// outlive it. Objects are given by their details.
class StatisticsUpdate {
 public:
  virtual ~StatisticsUpdate() = default;

  virtual void Add(std::string_view detail) = 0;
  virtual void Remove(std::string_view detail) = 0;
  virtual std::string Serialize() const = 0;
  // Adds the effect of another update.
  virtual Status AddSerialized(std::string_view bytes) = 0;
  // Returns the space under the updated statistics.
  virtual std::shared_ptr<const Space> Finish() const = 0;
};

// The immutable implementation of one metric.
class Space {
 public:
  using ObjectVisitor = absl::FunctionRef<void(std::string_view)>;
  using ObjectSource = absl::FunctionRef<Status(ObjectVisitor)>;

  virtual ~Space() = default;

  // Validates `object` and returns its dimension, or 0 if the object type has none.
  virtual StatusOr<uint32_t> Check(std::string_view object) const = 0;

  // Returns the dimension fixed by the settings, or 0 if they fix none.
  virtual uint32_t dimension() const { return 0; }

  // Computes the reported distance; every reported distance is defined by this function. `a` and
  // `b` must have the same dimension.
  virtual double Distance(std::string_view a, std::string_view b) const = 0;

  // Returns null unless a batch reranks faster by object than by query. The space must outlive the
  // result.
  virtual std::unique_ptr<DistanceComputer> NewDistanceComputer() const { return nullptr; }

  // Returns an upper bound, in metric units, for objects within distance `reported`.
  virtual double ToMetric(double reported) const { return reported; }

  // Returns a distance in metric units within which every object is within distance `reported`.
  virtual double ToInnerMetric(double reported) const { return ToMetric(reported) * (1 - 1e-9); }

  // Returns a lower bound on the reported distance of objects at distance `metric`.
  virtual double FromMetric(double metric) const { return metric; }
  // In a search for `query`, the three conversions above take and give multiples of this distance.
  // `reference_norm` is the largest of the searched quantizers.
  virtual double GetDistanceUnit(std::string_view /*query*/, double /*reference_norm*/) const {
    return 1;
  }

  // Returns a space for searching this one's segments under other per-dimension `weights`.
  virtual StatusOr<std::shared_ptr<const Space>> Reweight(
      std::span<const double> /*weights*/) const {
    return InvalidArgument("weights requires the metric l2, or mahalanobis with weights");
  }
  // Describes a result of Reweight().
  virtual Distortion distortion() const { return {}; }

  // Returns the reported distance between objects with no common feature, or infinity if the metric
  // has no such value.
  virtual double disjoint_distance() const { return kInfinity; }
  // Returns the radius of a search that gives none.
  virtual double default_radius() const { return kInfinity; }
  // Returns the maximum denominator if every distance is a fraction, and 0 otherwise.
  virtual uint32_t max_denominator() const { return 0; }

  // Returns whether objects can be blank. A blank object is a missing value, which joins and
  // clusterings never pair with another object.
  virtual bool has_blanks() const { return false; }
  virtual bool IsBlank(std::string_view /*object*/) const { return false; }

  // Returns equal hashes for duplicates: objects that the metric cannot distinguish, such as texts
  // that are equal after folding.
  virtual ContentHash HashContent(std::string_view object) const { return HashBytes(object); }

  // Returns whether an item's vector is rounded to float16 before it is stored.
  virtual bool stores_float16() const { return false; }

  // Returns the build memory per byte of a segment, relative to that of a vector segment.
  virtual size_t build_weight() const { return 1; }

  // Returns an untrained quantizer.
  virtual std::shared_ptr<const Quantizer> CreateUntrainedQuantizer(uint32_t dimension) const = 0;

  // Trains a quantizer on a sample of `objects`, which must not be empty.
  virtual StatusOr<std::shared_ptr<const Quantizer>> Train(Objects objects, TrainingHints hints,
                                                           const TaskContext& task) const = 0;

  virtual StatusOr<std::shared_ptr<const Quantizer>> LoadQuantizer(
      std::string_view bytes) const = 0;

  // Returns whether the distance depends on statistics of the live objects. Each write then defines
  // a new Space. The methods below concern only such spaces.
  virtual bool has_statistics() const { return false; }
  virtual size_t statistics_bytes() const { return 0; }
  virtual std::unique_ptr<StatisticsUpdate> BeginStatisticsUpdate() const { return nullptr; }

  // Returns a segment's `quantizer` as it must be used for searches and builds in this space.
  virtual std::shared_ptr<const Quantizer> ApplyStatistics(
      const std::shared_ptr<const Quantizer>& quantizer) const {
    return quantizer;
  }

  // Statistics that no write can update quickly are computed from all live `objects` on first use.
  // Until then, the space gives no distances. This may block, so the caller must hold no CPU
  // permit.
  virtual bool is_prepared() const { return true; }
  virtual Status Prepare(ObjectSource /*objects*/) const { return OkStatus(); }
};

// The metric's configuration, set when a collection is created.
struct SpaceSettings {
  Options options;
  std::vector<double> weights;
  std::vector<double> covariance;  // Row-major.
};

// What indexes and clusterings may assume of a distance. They refuse a space that lacks it.
struct SpaceTraits {
  // Whether distances are symmetric and, in metric units, satisfy the triangle inequality.
  bool is_metric = true;
  bool is_symmetric = true;  // Whether d(a, b) equals d(b, a).
  bool can_be_negative = false;

  // Returns whether an object's duplicates are nearest to it, at distance 0.
  bool can_find_duplicates() const { return is_symmetric && !can_be_negative; }
};

// A metric's entry in the registry.
struct MetricType {
  std::string_view name;
  ObjectKind kind;
  std::span<const OptionSpec> options;
  bool accepts_matrix = false;  // Whether it accepts weights or a covariance matrix.
  SpaceTraits traits{};
  // The default distance, in a sum, of an item that lacks the field. Infinity leaves the item out.
  double missing_distance = kInfinity;
  // If set, the distance is this minus a similarity.
  std::optional<double> similarity_offset{};
  StatusOr<std::shared_ptr<const Space>> (*make)(const SpaceSettings& settings);
};

std::span<const MetricType* const> GetMetricTypes();

}  // namespace nearwell
