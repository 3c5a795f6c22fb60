#include "core/collection/salvage.h"

#include <ranges>

#include "core/collection/migration.h"
#include "core/collection/record_buffer.h"
#include "storage/salvage_reader.h"

namespace nearwell {
namespace {

// Copies the readable records of collection `source_id` to `sink`. Returns whether every record was
// readable.
StatusOr<bool> CopyRecords(const SalvageReader& salvage_reader, CollectionId source_id,
                           Catalog::Sink sink) {
  constexpr size_t kBatchBytes = size_t{4} << 20;
  RecordBuffer batch;
  const auto flush_batch = [&] {
    const auto items =
        batch.records() | std::views::transform(&Record::item) | std::ranges::to<std::vector>();
    Status status = sink(items);
    batch.Clear();
    return status;
  };
  ASSIGN_OR_RETURN(const bool complete,
                   salvage_reader.ScanRecords(source_id, [&](const Record& record) {
                     batch.Add(record);
                     return batch.item_bytes() < kBatchBytes ? OkStatus() : flush_batch();
                   }));
  RETURN_IF_ERROR(flush_batch());
  return complete;
}

}  // namespace

StatusOr<SalvageReport> Salvage(const std::filesystem::path& source_directory,
                                const Catalog::Settings& destination, Workers& workers) {
  if (std::error_code error;
      exists(destination.directory, error) && !is_empty(destination.directory, error)) {
    return Error(StatusCode::kAlreadyExists,
                 "output directory {} is not empty; specify a new directory",
                 destination.directory.string());
  }

  ASSIGN_OR_RETURN(const std::unique_ptr<SalvageReader> salvage_reader,
                   SalvageReader::Open(source_directory, destination.directory / "repaired"));
  ASSIGN_OR_RETURN(const auto configs, salvage_reader->ReadConfigs());

  ASSIGN_OR_RETURN(const std::unique_ptr<Catalog> catalog, Catalog::Open(destination, workers));
  SalvageReport report{{}, salvage_reader->lost_commits(), salvage_reader->repaired()};
  for (const auto& stored : configs) {
    const CollectionId source_id = stored.first;
    ASSIGN_OR_RETURN(const std::string config_bytes, UpgradeConfig(stored.second));
    ASSIGN_OR_RETURN(auto parsed, CollectionConfig::Parse(config_bytes));
    CollectionConfig& config = parsed.first;
    // If the WAL has lost a drop, two collections have the same name, so the later one gets its id
    // as a suffix.
    if (catalog->Find(config.name).ok()) {
      config.name = fmt::format("{:.100}.{}", config.name, source_id);
    }
    SalvageReport::CollectionResult& entry = report.collections.emplace_back();
    entry.collection = config.name;
    const auto copy_records = [&](Catalog::Sink sink) -> Status {
      ASSIGN_OR_RETURN(entry.is_complete, CopyRecords(*salvage_reader, source_id, sink));
      return OkStatus();
    };
    ASSIGN_OR_RETURN(const auto collection, catalog->CreateFrom(config, copy_records, {}));
    entry.items = collection->snapshot()->CountItems();
    salvage_reader->ScanDamagedIds(source_id, [&](std::string_view id, bool has_record) {
      (has_record ? entry.stale_ids : entry.lost_ids).emplace_back(id);
    });
  }
  return report;
}

}  // namespace nearwell
