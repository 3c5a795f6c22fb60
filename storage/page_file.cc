#include "storage/page_file.h"

namespace nearwell {
namespace {

void ListPages(PageExtent extent, size_t page_bytes, char* out,
               std::vector<SegmentStore::Page>& pages) {
  for (uint32_t i = 0; i < extent.pages; ++i) {
    pages.push_back({extent.first_page + i,
                     {out + i * page_bytes, std::min(page_bytes, extent.bytes - i * page_bytes)}});
  }
}

}  // namespace

PageFile::PageFile(SegmentStore& store, PageCache& cache, FileId id, uint32_t pages,
                   uint32_t page_bytes)
    : store_(&store), cache_(cache), id_(id), page_bytes_(page_bytes), frames_(pages) {}

PageFile::~PageFile() {
  if (!stored()) return;
  cache_.RemoveFrames(frames_);
  store_->CloseFile(id_, obsolete_, frames_.size() * page_bytes_);
}

StatusOr<std::vector<PinnedSlice>> PageFile::Load(std::span<const PageExtent> extents,
                                                  PageKind kind, IoCounters& io) const {
  std::vector<ExtentBuffer> buffers;
  std::vector<SegmentStore::Page> pages;
  for (const PageExtent extent : extents) {
    io.RecordMiss(extent, kind);
    ListPages(extent, page_bytes_, buffers.emplace_back(extent.bytes, kind).data(), pages);
  }
  if (Status status = store_->Read(id_, pages); !status.ok()) {
    if (absl::IsDataLoss(status) && !corrupted_.exchange(true)) store_->NotifyCorruption();
    return status;
  }
  std::vector<PinnedSlice> pins;
  for (const PageExtent extent : extents) {
    Frame& frame = frames_[extent.first_page];
    frame.state.fetch_add(1, std::memory_order_acquire);
    cache_.Install(frame, std::move(buffers[pins.size()]), kind, io.reader_id());
    pins.emplace_back(&frame, std::string_view(frame.buffer.data(), extent.bytes));
  }
  return pins;
}

StatusOr<std::string> PageFile::Read(PageExtent extent) const {
  if (extent.bytes == 0) return std::string();
  if (!stored()) return std::string(frames_[extent.first_page].buffer.data(), extent.bytes);
  std::string bytes(extent.bytes, '\0');
  std::vector<SegmentStore::Page> pages;
  ListPages(extent, page_bytes_, bytes.data(), pages);
  RETURN_IF_ERROR(store_->Read(id_, pages));
  return bytes;
}

PageWriter::PageWriter(PageCache& cache, SegmentStore& store, uint32_t page_bytes)
    : cache_(cache), store_(&store), page_bytes_(page_bytes) {
  StatusOr<std::unique_ptr<SegmentStore::FileBuilder>> builder = store.NewFile();
  status_ = builder.status();
  if (builder.ok()) builder_ = *std::move(builder);
}

PageExtent PageWriter::Append(std::string_view bytes) {
  const PageExtent extent = PageExtent::FromBytes(next_page_, bytes.size(), page_bytes_);
  next_page_ = extent.end_page();
  bytes_ += extent.bytes;
  if (bytes.empty() || !status_.ok()) return extent;
  if (store_ != nullptr) {
    for (uint32_t i = 0; i < extent.pages && status_.ok(); ++i) {
      status_ = builder_->Write(extent.first_page + i,
                                bytes.substr(size_t{i} * page_bytes_, page_bytes_));
    }
  } else {
    ExtentBuffer& buffer =
        resident_extents_.emplace_back(extent, ExtentBuffer(bytes.size(), PageKind::kSketch))
            .second;
    bytes.copy(buffer.data(), bytes.size());
  }
  return extent;
}

StatusOr<std::unique_ptr<PageFile>> PageWriter::Finish() {
  RETURN_IF_ERROR(status_);
  if (store_ != nullptr) {
    RETURN_IF_ERROR(builder_->Commit());
    auto file =
        std::make_unique<PageFile>(*store_, cache_, builder_->id(), next_page_, page_bytes_);
    file->set_obsolete(true);
    return file;
  }
  std::unique_ptr<PageFile> file(new PageFile(cache_, next_page_));

  size_t footprint = 0;
  for (auto& [extent, buffer] : resident_extents_) {
    footprint += buffer.footprint();
    Frame& frame = file->frames_[extent.first_page];
    frame.buffer = std::move(buffer);
    frame.state = Frame::kLoaded;
  }
  file->reservation_ = cache_.Reserve(footprint);
  return file;
}

}  // namespace nearwell
