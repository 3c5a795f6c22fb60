#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/search/stored_objects.h"

namespace nearwell {

// A subset of a build's objects, encoded in memory so that a Scorer can compute distances to them.
// Thread-safe.
class SketchedSet {
 public:
  // Encodes objects[i] for each i in `members`. Positions in this class are indices into `members`.
  static StatusOr<std::unique_ptr<SketchedSet>> Encode(const Quantizer& quantizer, Objects objects,
                                                       std::span<const uint32_t> members,
                                                       const TaskContext& task);

  size_t size() const { return size_; }

  // Writes the distance interval from each query to each member to out[query * size() + position].
  // Entries for the positions in `skipped`, if it is not null, are left unchanged.
  Status ComputeDistanceBounds(Objects queries, const TaskContext& task, std::vector<Interval>& out,
                               const Bitmap* skipped = nullptr) const;

 private:
  SketchedSet(const Quantizer& quantizer, size_t size) : quantizer_(quantizer), size_(size) {}

  const Quantizer& quantizer_;
  size_t size_;
  PageCache cache_{SIZE_MAX};  // Unbounded, because the build has already reserved its memory.
  std::unique_ptr<PageFile> file_;
  StoredObjects objects_;
};

}  // namespace nearwell
