// Mutates the stored bytes of real segments, keeping their checksums valid, and decodes them.
#include <fuzzer/FuzzedDataProvider.h>

#include "core/collection/manifest.h"
#include "core/collection/segment_format.h"
#include "core/runtime/sampling.h"
#include "core/shard/log_section.h"
#include "storage/rocksdb/database_handle.h"
#include "storage/rocksdb/value_formats.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/support/cases.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

constexpr uint32_t kPageBytes = 1024;

struct SeedSegment {
  std::shared_ptr<const Space> space;
  StoredCollection stored;
  Manifest manifest;
  std::vector<std::string> pages;

  static SeedSegment Create(CollectionConfig config, const TestDataset& dataset) {
    config.settings.options["page_size"] = std::to_string(kPageBytes);
    Random random = CreateSeededRandom();
    CheckedCollection collection(config);
    collection.Put(AssignIds(dataset.GenerateObjects(80, random)));
    collection.Seal();
    SeedSegment seed;
    seed.space = collection.collection().snapshot()->spaces[0];
    seed.stored = ValueOrThrow(
        collection.catalog().resources().store->ReadCollection(collection.collection().id()));
    seed.manifest = ValueOrThrow(Manifest::Parse(seed.stored.manifest));
    collection.Close();
    const DatabaseOptions options = DatabaseOptions::ForPages(collection.directory().path(), {});
    const std::unique_ptr<DatabaseHandle> pages =
        ValueOrThrow(DatabaseHandle::OpenReadOnly(options));
    const std::unique_ptr<rocksdb::Iterator> page(pages->db().NewIterator({}));
    for (page->SeekToFirst(); page->Valid(); page->Next()) {
      seed.pages.push_back(page->value().ToString());
    }
    return seed;
  }
};

std::string CreateLogSection() {
  std::string section;
  LogSection::AppendRecord({7, {"id", "object", "attributes"}}, section);
  LogSection::AppendErasure("erased id", section);
  LogSection::AppendUpdate({3, "attributes"}, section);
  return section;
}

// Looks up `key` under every path of `table`, and reads the postings from there to the path's end.
Status ReadAttributeIndex(const AttributeTable& table, std::string_view key) {
  AttributeIndexReader reader(table);
  for (const AttributeTable::Path& path : table.paths()) {
    ASSIGN_OR_RETURN(const uint32_t ordinal, reader.FindLowerBound(path, key));
    ASSIGN_OR_RETURN(auto range, reader.GetPostingRange(ordinal, path.first_keys.back()));
    while (range.begin < range.end) RETURN_IF_ERROR(reader.ReadPostings(range).status());
  }
  return OkStatus();
}

class FuzzTarget {
 public:
  FuzzTarget() {
    for (const char* name :
         {"l2_embedding", "l2_unsketched", "cosine_lattice", "l1_lattice", "edit_words", "tfidf",
          "bm25", "morph", "jaccard_short", "l2_float16", "dot_embedding", "sparse_dot_counts",
          "haversine", "damerau_words", "jaro_winkler_words"}) {
      const TestDataset& dataset = FindTestDataset(name);
      CollectionConfig config = dataset.config;
      config.settings.options.erase("weighted");
      for (const std::string& index : ListCompatibleIndexes(config.metric)) {
        config.index = index;
        seeds_.push_back(SeedSegment::Create(config, dataset));
      }
    }
  }

  void Decode(FuzzedDataProvider& input) {
    const SeedSegment& seed = seeds_[input.ConsumeIntegralInRange<size_t>(0, seeds_.size() - 1)];
    const StoredCollection& stored = seed.stored;
    switch (input.ConsumeIntegralInRange(0, 9)) {
      case 0:
        DecodeRecord(0, input.ConsumeRandomLengthString(), input.ConsumeRandomLengthString())
            .IgnoreError();
        return Manifest::Parse(MutateBytes(input, stored.manifest)).IgnoreError();
      case 1:
        if (const auto parsed = CollectionConfig::Parse(MutateBytes(input, stored.config));
            parsed.ok()) {
          Schema::Create(parsed->first).IgnoreError();
        }
        return;
      case 2:
        if (const auto update = seed.space->BeginStatisticsUpdate();
            update && update->AddSerialized(MutateBytes(input, update->Serialize())).ok()) {
          update->Finish();
        }
        return;
      case 3:
        return seed.space->LoadQuantizer(MutateBytes(input, seed.manifest.quantizers.front()))
            .IgnoreError();
      case 4:
        return LogSection::Parse(MutateBytes(input, CreateLogSection())).IgnoreError();
      default:
        return ReadSegment(input, seed).IgnoreError();
    }
  }

 private:
  Status ReadSegment(FuzzedDataProvider& input, const SeedSegment& seed) {
    const Manifest::Entry& entry = seed.manifest.segments.front();
    std::vector<std::string> pages = seed.pages;
    const size_t first = input.ConsumeBool() ? 0 : entry.directory_page;
    std::string& mutated_page = pages[input.ConsumeIntegralInRange(first, pages.size() - 1)];
    mutated_page = MutateBytes(input, mutated_page);
    const auto builder = ValueOrThrow(store_->pages().NewFile());
    size_t directory_bytes = 0;
    for (uint32_t page = 0; page < pages.size(); ++page) {
      ValueOrThrow(builder->Write(page, pages[page]));
      if (page >= entry.directory_page) directory_bytes += pages[page].size();
    }
    ValueOrThrow(builder->Commit());

    const PageExtent directory =
        PageExtent::FromBytes(entry.directory_page, directory_bytes, kPageBytes);
    auto file = std::make_unique<PageFile>(store_->pages(), cache_, builder->id(),
                                           directory.end_page(), kPageBytes);
    file->set_obsolete(true);
    ASSIGN_OR_RETURN(
        const auto segment,
        OpenSegment(std::move(file), directory, entry.range,
                    {ValueOrThrow(seed.space->LoadQuantizer(seed.manifest.quantizers.front()))},
                    cache_));
    const FieldSegment& field = segment->fields.front();
    field.index->parameters();
    IoCounters io;
    std::string copy;
    for (const BlockEntry& block : field.objects.blocks) {
      ASSIGN_OR_RETURN(const PinnedSlice sketches,
                       segment->file->Pin(block.extent, PageKind::kSketch, io));
      copy = sketches.bytes();
    }
    for (const Column* column : {&segment->ids, &segment->attributes.rows(), &segment->id_ranks,
                                 &field.objects.details, &field.objects.originals}) {
      ColumnReader reader;
      for (uint32_t row = 0; row < std::min(field.size, 1000U); ++row) {
        ASSIGN_OR_RETURN(copy, reader.Get(*column, row, io));
      }
    }
    RETURN_IF_ERROR(ReadAttributeIndex(
        segment->attributes, GetFirstKey(ValueType::kNumber) + input.ConsumeRandomLengthString(8)));
    return segment->FindSlot(input.ConsumeIntegral<uint8_t>()).status();
  }

  std::vector<SeedSegment> seeds_;
  TempDirectory directory_;
  FaultyDisk disk_;  // Skips real syncs, for speed.
  std::unique_ptr<Store> store_ =
      ValueOrThrow(Store::Open(directory_.path(), size_t{8} << 20, disk_.storage_env()));
  PageCache cache_{size_t{8} << 20};
};

}  // namespace
}  // namespace nearwell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static auto& target = *new nearwell::FuzzTarget;
  FuzzedDataProvider input(data, size);
  target.Decode(input);
  return 0;
}
