// Interfaces for building and opening indexes. To add one, define an IndexType and list it in
// registry.cc.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/runtime/options.h"
#include "core/runtime/task_context.h"
#include "core/search/index.h"
#include "core/space/space.h"

namespace nearwell {

struct IndexInput {
  Objects objects;  // Not empty.
  const Quantizer& quantizer;
  const Options& options;
  const TaskContext& task;
  PageWriter& pages;  // Receives index data that is too large to keep in memory.
  Objects details{};  // That of each object, if the quantizer has no sketches.
};

// The assignment of objects to slots and blocks that an index build produces.
struct Layout {
  std::vector<uint32_t> order;        // The object index for each slot.
  std::vector<uint32_t> block_sizes;  // Blocks cover the slots in order.
  std::string directory;              // Serialized metadata for IndexType::open.

  uint32_t blocks() const { return static_cast<uint32_t>(block_sizes.size()); }

  // Appends `objects` to the next slots, in the fewest blocks that `quantizer` allows.
  void AddBlocks(std::span<const uint32_t> objects, const Quantizer& quantizer);
};

// The input to IndexType::open.
struct StoredIndex {
  std::string_view directory;
  uint32_t blocks;
  uint32_t slot_count;
  const Quantizer& quantizer;
  const PageFile& file;
};

// Predicates for an IndexType.
inline bool AnyQuantizer(const Quantizer& /*quantizer*/) { return true; }
inline bool NoQuantizer(const Quantizer& /*quantizer*/) { return false; }
template <typename... Expected>
bool QuantizerIs(const Quantizer& quantizer) {
  return (... || (dynamic_cast<const Expected*>(&quantizer) != nullptr));
}

struct IndexType {
  std::string_view name;
  std::span<const OptionSpec> options;
  // Returns whether the index supports the metric of `quantizer`, which may be any of that metric's
  // quantizers.
  bool (*supports)(const Quantizer& quantizer);
  StatusOr<Layout> (*build)(const IndexInput& input);
  StatusOr<std::unique_ptr<const Index>> (*open)(const StoredIndex& stored);
  // Returns whether it supports `quantizer` even without SpaceTraits::is_metric.
  bool (*supports_non_metric)(const Quantizer& quantizer) = NoQuantizer;
};

// Compares the query with every item. The tail of every collection uses it.
extern const IndexType kScanIndex;

std::span<const IndexType* const> GetIndexTypes();

// Returns null if no index type is named `name`.
const IndexType* FindIndexType(std::string_view name);

// Returns the index type that `auto` resolves to for `input`.
StatusOr<const IndexType*> SelectFastestIndex(const IndexInput& input);

}  // namespace nearwell
