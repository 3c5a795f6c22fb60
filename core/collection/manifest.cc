#include "core/collection/manifest.h"

#include <map>
#include <ranges>

#include "base/tagged.h"
#include "core/collection/segment_format.h"

namespace nearwell {
namespace {

enum class ManifestTag : uint8_t { kLayout = 1, kSealedEnd, kSegment, kQuantizer };
enum class EntryTag : uint8_t {
  kBegin = 1,
  kEnd,
  kFile,
  kDirectoryPage,
  kDirectoryBytes,
  kQuantizerIndex,
  kCalibration
};

std::string SerializeEntry(const Manifest::Entry& entry) {
  TaggedWriter<EntryTag> writer;
  writer.PutInteger(EntryTag::kBegin, entry.range.begin);
  writer.PutInteger(EntryTag::kEnd, entry.range.end);
  writer.PutInteger(EntryTag::kFile, entry.file);
  writer.PutInteger(EntryTag::kDirectoryPage, entry.directory_page);
  writer.PutInteger(EntryTag::kDirectoryBytes, entry.directory_bytes);
  for (const uint64_t index : entry.quantizer_indices)
    writer.PutInteger(EntryTag::kQuantizerIndex, index);
  for (const std::string& calibration : entry.calibrations)
    writer.PutBytes(EntryTag::kCalibration, calibration);
  return writer.Finish();
}

Manifest::Entry ReadEntry(TaggedField& message) {
  Manifest::Entry entry{};
  message.ReadMessage<EntryTag>([&](EntryTag tag, TaggedField& field) {
    if (tag == EntryTag::kBegin) entry.range.begin = field.GetInteger();
    if (tag == EntryTag::kEnd) entry.range.end = field.GetInteger();
    if (tag == EntryTag::kFile) entry.file = field.GetInteger();
    if (tag == EntryTag::kDirectoryPage)
      entry.directory_page = static_cast<uint32_t>(field.GetInteger());
    if (tag == EntryTag::kDirectoryBytes)
      entry.directory_bytes = static_cast<uint32_t>(field.GetInteger());
    if (tag == EntryTag::kQuantizerIndex) entry.quantizer_indices.push_back(field.GetInteger());
    if (tag == EntryTag::kCalibration) entry.calibrations.emplace_back(field.GetBytes());
  });
  return entry;
}

}  // namespace

Manifest Manifest::Create(std::span<const SegmentView> segments, Sequence sealed_end) {
  Manifest manifest;
  manifest.layout = kSegmentLayout;
  manifest.sealed_end = sealed_end;
  std::map<const Quantizer*, uint64_t> quantizer_indices;
  for (const SegmentView& view : segments) {
    const Segment& segment = *view.segment;
    if (!segment.sealed()) continue;
    manifest.segments.push_back({segment.range,
                                 segment.file->id(),
                                 segment.directory.first_page,
                                 segment.directory.bytes,
                                 {}});
    for (const FieldSegment& field : segment.fields) {
      const auto [index_entry, is_new] =
          quantizer_indices.try_emplace(field.quantizer.get(), quantizer_indices.size());
      if (is_new) manifest.quantizers.push_back(field.quantizer->Serialize());
      manifest.segments.back().quantizer_indices.push_back(index_entry->second);
      const std::shared_ptr<const Calibration> calibration = field.calibration;
      manifest.segments.back().calibrations.emplace_back(
          AsBytes(std::span(calibration.get(), calibration ? 1 : 0)));
    }
  }
  return manifest;
}

std::string Manifest::Serialize() const {
  TaggedWriter<ManifestTag> writer;
  writer.PutInteger(ManifestTag::kLayout, layout);
  writer.PutInteger(ManifestTag::kSealedEnd, sealed_end);
  for (const Entry& entry : segments) writer.PutBytes(ManifestTag::kSegment, SerializeEntry(entry));
  for (const std::string& quantizer : quantizers)
    writer.PutBytes(ManifestTag::kQuantizer, quantizer);
  return writer.Finish();
}

StatusOr<Manifest> Manifest::Parse(std::string_view bytes) {
  Manifest manifest;
  RETURN_IF_ERROR(
      ReadTaggedFields<ManifestTag>(bytes, "manifest", [&](ManifestTag tag, TaggedField& field) {
        if (tag == ManifestTag::kLayout)
          manifest.layout = static_cast<uint32_t>(field.GetInteger());
        if (tag == ManifestTag::kSealedEnd) manifest.sealed_end = field.GetInteger();
        if (tag == ManifestTag::kSegment) manifest.segments.push_back(ReadEntry(field));
        if (tag == ManifestTag::kQuantizer) manifest.quantizers.emplace_back(field.GetBytes());
      }));
  const auto has_quantizer = [&](const Entry& entry) {
    return !entry.quantizer_indices.empty() &&
           std::ranges::max(entry.quantizer_indices) < manifest.quantizers.size();
  };
  if (manifest.layout == 0 || !std::ranges::all_of(manifest.segments, has_quantizer))
    return MalformedError("manifest");
  return manifest;
}

Status Manifest::CheckLayout(size_t field_count) const {
  if (layout != kSegmentLayout)
    return Error(StatusCode::kDataLoss, "its layout is {}; expected {}", layout, kSegmentLayout);
  const auto has_all_fields = [&](const Entry& entry) {
    return entry.quantizer_indices.size() == field_count;
  };
  return std::ranges::all_of(segments, has_all_fields) ? OkStatus() : MalformedError("manifest");
}

StatusOr<std::shared_ptr<const Segment>> Manifest::OpenEntry(const Entry& entry,
                                                             const Schema& schema,
                                                             SegmentStore& store, PageCache& cache,
                                                             Quantizers& loaded_quantizers) const {
  const PageExtent directory = entry.GetDirectory(schema.page_bytes);
  auto file =
      std::make_unique<PageFile>(store, cache, entry.file, directory.end_page(), schema.page_bytes);
  Quantizers field_quantizers;
  for (const auto& [index, field] : std::views::zip(entry.quantizer_indices, schema.fields)) {
    if (!loaded_quantizers[index]) {
      ASSIGN_OR_RETURN(loaded_quantizers[index], field.space->LoadQuantizer(quantizers[index]));
    }
    field_quantizers.push_back(loaded_quantizers[index]);
  }
  ASSIGN_OR_RETURN(std::shared_ptr<const Segment> segment,
                   OpenSegment(std::move(file), directory, entry.range, field_quantizers, cache));
  for (const auto& [field, bytes] : std::views::zip(segment->fields, entry.calibrations)) {
    if (bytes.size() == sizeof(Calibration))
      field.calibration =
          std::make_shared<const Calibration>(LoadUnaligned<Calibration>(bytes.data()));
  }
  return segment;
}

}  // namespace nearwell
