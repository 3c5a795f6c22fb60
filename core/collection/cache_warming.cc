#include "core/collection/cache_warming.h"

namespace nearwell {
namespace {

class CacheWarmer {
 public:
  CacheWarmer(const ComputeResources& resources, const TaskContext& context)
      : resources_(resources), context_(context) {}

  Status LoadSegment(const Segment& segment) {
    for (const FieldSegment& field : segment.fields) {
      for (const BlockEntry& block : field.objects.blocks) {
        RETURN_IF_ERROR(CheckCanContinue());
        RETURN_IF_ERROR(segment.file->Pin(block.extent, PageKind::kSketch, io_).status());
      }
    }
    for (const FieldSegment& field : segment.fields)
      RETURN_IF_ERROR(LoadColumn(field.objects.details, field.size));
    for (const Column* column : {&segment.ids, &segment.id_ranks})
      RETURN_IF_ERROR(LoadColumn(*column, segment.size));
    for (const FieldSegment& field : segment.fields)
      RETURN_IF_ERROR(LoadColumn(field.objects.originals, field.size));
    return OkStatus();
  }

 private:
  Status LoadColumn(const Column& column, uint32_t row_count) {
    if (column.pages() == 0) return OkStatus();
    for (uint32_t row = 0; row < row_count;) {
      RETURN_IF_ERROR(CheckCanContinue());
      Column::BatchLoader loader(column);
      for (bool has_capacity = true; has_capacity && row < row_count; ++row)
        has_capacity = loader.Add(row);
      RETURN_IF_ERROR(loader.Finish(io_).status());
    }
    return OkStatus();
  }

  // An eighth of the cache is left for the pages that searches load meanwhile.
  Status CheckCanContinue() const {
    const size_t used_bytes = resources_.cache.cached_bytes() + resources_.cache.reserved_bytes();
    if (used_bytes < resources_.memory.page_cache_bytes() / 8 * 7) return context_.Check();
    return absl::ResourceExhaustedError("the page cache is full");
  }

  const ComputeResources& resources_;
  const TaskContext& context_;
  IoCounters io_;
};

}  // namespace

void WarmPageCache(const Segment& segment, const ComputeResources& resources,
                   const TaskContext& context) {
  CacheWarmer(resources, context).LoadSegment(segment).IgnoreError();
}

}  // namespace nearwell
