#include "server/distributed/pinned_view.h"

#include <ranges>

#include "core/collection/item_visitor.h"
#include "core/query/listing.h"

namespace nearwell::distributed {

StatusOr<std::shared_ptr<PinnedView>> PinnedView::Create(std::shared_ptr<Replica> replica,
                                                         const stored::CollectionHead& head,
                                                         const std::string& name,
                                                         Replica::Version version,
                                                         ShardList shards) {
  std::shared_ptr<PinnedView> view(new PinnedView);
  ASSIGN_OR_RETURN(view->config_, replica->GetConfig(head, name));
  view->assembled_ = std::make_shared<const ShardedSnapshot>(replica->Assemble(*version, shards));
  view->replica_ = std::move(replica);
  view->version_ = std::move(version);
  view->shards_ = std::move(shards);
  return view;
}

std::string PinnedView::GetSharingKey() const {
  return std::string(AsBytes(std::array{version_->state.position()})).append(AsBytes(shards_));
}

Status PinnedView::Get(std::span<const std::string_view> ids, RecordVisitor visitor) const {
  constexpr size_t kChunkSize = 4096;
  for (const std::span<const std::string_view> chunk : ids | std::views::chunk(kChunkSize)) {
    ASSIGN_OR_RETURN(const std::vector<std::optional<ItemRef>> found, assembled_->FindByIds(chunk));
    RETURN_IF_ERROR(VisitItems(assembled_->snapshot, found, visitor));
  }
  return OkStatus();
}

Status PinnedView::Export(RecordVisitor visitor) const {
  const Snapshot& items = assembled_->snapshot;
  return VisitInWriteOrder(
      items, Selection(std::from_range, std::views::transform(items.segments, GetLiveSlots)),
      visitor);
}

Status PinnedView::PrepareSpace(uint32_t field, const TaskContext& context) const {
  if (version_->spaces[field]->is_prepared()) return OkStatus();
  return replica_->Assemble(*version_, replica_->all_shards())
      .snapshot.PrepareSpace(field, context);
}

}  // namespace nearwell::distributed
