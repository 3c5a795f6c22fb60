#include "core/index/sketched_set.h"

#include "core/index/index_type.h"

namespace nearwell {
namespace {

class CancellationChecker final : public WorkCounter {
 public:
  explicit CancellationChecker(const TaskContext& task) : task_(task) {}
  Status CountWork(size_t /*units*/) override { return task_.Check(); }

 private:
  const TaskContext& task_;
};

}  // namespace

StatusOr<std::unique_ptr<SketchedSet>> SketchedSet::Encode(const Quantizer& quantizer,
                                                           Objects objects,
                                                           std::span<const uint32_t> members,
                                                           const TaskContext& task) {
  std::unique_ptr<SketchedSet> set(new SketchedSet(quantizer, members.size()));
  Layout layout;
  layout.AddBlocks(members, quantizer);
  PageWriter pages(set->cache_);
  ByteWriter writer;
  RETURN_IF_ERROR(StoredObjects::Write(Select(objects, members), layout.block_sizes, quantizer, {},
                                       pages, writer, task));
  ASSIGN_OR_RETURN(set->file_, pages.Finish());
  const std::string directory = writer.Finish();
  ByteReader reader(directory);
  ASSIGN_OR_RETURN(set->objects_,
                   StoredObjects::Open(reader, static_cast<uint32_t>(members.size()), *set->file_));
  return set;
}

Status SketchedSet::ComputeDistanceBounds(Objects queries, const TaskContext& task,
                                          std::vector<Interval>& out, const Bitmap* skipped) const {
  out.resize(queries.size() * size_);
  // Each slice binds the queries again, so `grain` must be large enough to amortise that.
  const size_t grain = DivideRoundingUp(32'768, queries.size() * quantizer_.block_slots());
  return task.TryForEachSlice(
      objects_.blocks.size(), grain, [&](size_t begin, size_t end) -> Status {
        const std::unique_ptr<Scorer> scorer = quantizer_.NewScorer();
        scorer->Bind(queries, kUnlimited);
        CancellationChecker work_counter(task);
        QueryContext context;
        context.work_counter = &work_counter;
        for (const BlockEntry& entry : std::span(objects_.blocks).subspan(begin, end - begin)) {
          ASSIGN_OR_RETURN(const PinnedSlice sketches,
                           file_->Pin(entry.extent, PageKind::kSketch, context.stats.io));
          for (context.query = 0; context.query < queries.size(); ++context.query) {
            RETURN_IF_ERROR(scorer->MeasureAll(
                objects_.MakeBlock(entry, sketches.bytes(), 0, skipped), context));
            for (const Candidate& candidate : context.candidate_set.GetRemainingCandidates()) {
              out[context.query * size_ + candidate.item.slot] = {std::max(candidate.lower, 0.0),
                                                                  candidate.upper};
            }
          }
        }
        return OkStatus();
      });
}

}  // namespace nearwell
