#include "core/collection/migration.h"

#include "core/collection/manifest.h"
#include "core/collection/schema.h"

namespace nearwell {
namespace {

struct FormatOneSegment {
  SequenceRange range;
  FileId file;
  uint32_t directory_page;
  uint32_t directory_bytes;
  uint64_t quantizer_index;
};

StatusOr<Manifest> ParseFormatOneManifest(std::string_view bytes) {
  ByteReader reader(bytes);
  Manifest manifest;
  manifest.layout = reader.Get<uint32_t>();
  manifest.sealed_end = reader.Get<Sequence>();
  for (const FormatOneSegment& segment : reader.GetArray<FormatOneSegment>()) {
    manifest.segments.push_back(
        {segment.range, segment.file, segment.directory_page, segment.directory_bytes, {0}});
  }
  // Every layout of format 1 is obsolete, and so are its quantizers.
  manifest.quantizers.emplace_back();
  for (auto count = reader.Get<uint32_t>(); count > 0 && reader.ok(); --count) reader.GetString();
  RETURN_IF_ERROR(reader.Finish("manifest"));
  return manifest;
}

}  // namespace

StatusOr<std::string> UpgradeConfig(std::string_view config) {
  // Format 1 starts with the name's length in 32 bits, and format 2 with a tag and that length.
  if (config.size() < 2 || config[1] != '\0') return std::string(config);
  ByteReader reader(config);
  CollectionConfig parsed;
  parsed.name = reader.GetString();
  parsed.metric = reader.GetString();
  parsed.index = reader.GetString();
  const auto dimension = reader.Get<uint32_t>();
  parsed.settings.weights = reader.GetArray<double>();
  parsed.settings.covariance = reader.GetArray<double>();
  for (auto count = reader.Get<uint32_t>(); count > 0 && reader.ok(); --count) {
    const std::string key(reader.GetString());
    parsed.settings.options[key] = reader.GetString();
  }
  RETURN_IF_ERROR(reader.Finish("collection config"));
  return parsed.Serialize({&dimension, 1});
}

Status UpgradeCollection(StoredCollection& collection) {
  ASSIGN_OR_RETURN(collection.config, UpgradeConfig(collection.config));
  // A malformed manifest stays so, which fails only its own collection.
  if (const StatusOr<Manifest> manifest = ParseFormatOneManifest(collection.manifest);
      manifest.ok())
    collection.manifest = manifest->Serialize();
  return OkStatus();
}

}  // namespace nearwell
