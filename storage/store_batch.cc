// Encodes the writes of a Store::Batch.
#include <rocksdb/write_batch.h>

#include "base/bytes.h"
#include "storage/rocksdb/database.h"
#include "storage/rocksdb/value_formats.h"
#include "storage/store.h"

namespace nearwell {
namespace {

std::string MakeBackupConfigKey(CollectionId collection) {
  return std::string(kBackupConfigPrefix) + EncodeKey(collection);
}

}  // namespace

Store::Batch::Batch(const Store& store, CollectionId collection)
    : store_(store),
      database_(*store.database_),
      collection_(collection),
      writes_(std::make_unique<rocksdb::WriteBatch>()) {}

Store::Batch::~Batch() = default;

bool Store::Batch::empty() const { return status_.ok() && writes_->Count() == 0; }
size_t Store::Batch::bytes() const { return writes_->GetDataSize(); }

void Store::Batch::Put(ColumnFamily column_family, std::string_view key, std::string_view value) {
  status_.Update(database_.Read([&](const DatabaseHandle& handle) {
    return database_.options().ConvertStatus(
        writes_->Put(handle.GetColumnFamily(column_family), key, value));
  }));
}

void Store::Batch::Erase(ColumnFamily column_family, std::string_view key) {
  status_.Update(database_.Read([&](const DatabaseHandle& handle) {
    return database_.options().ConvertStatus(
        writes_->Delete(handle.GetColumnFamily(column_family), key));
  }));
}

void Store::Batch::PutConfig(std::string_view config) {
  Put(ColumnFamily::kConfigs, EncodeKey(collection_), config);
  Put(ColumnFamily::kDefault, MakeBackupConfigKey(collection_), config);
}

void Store::Batch::PutManifest(std::string_view manifest) {
  Put(ColumnFamily::kManifests, EncodeKey(collection_), manifest);
}

void Store::Batch::PutRecord(const Record& record) {
  EncodeItem(record.item, record_value_);
  Put(ColumnFamily::kRecords, EncodeKey(collection_, record.sequence), record_value_);
  Put(ColumnFamily::kIds, EncodeKey(collection_, record.item.id),
      AsBytes(std::array{record.sequence}));
}

void Store::Batch::PutAttributes(const AttributeUpdate& update) {
  Put(ColumnFamily::kTombstones, EncodeKey(collection_, update.sequence),
      EncodeAttributeUpdate(update));
}

void Store::Batch::EraseRecord(Sequence sequence) {
  Erase(ColumnFamily::kRecords, EncodeKey(collection_, sequence));
  Put(ColumnFamily::kTombstones, EncodeKey(collection_, sequence), {});
}

void Store::Batch::EraseId(std::string_view id) {
  Erase(ColumnFamily::kIds, EncodeKey(collection_, id));
}

void Store::Batch::EraseTombstone(Sequence sequence) {
  Erase(ColumnFamily::kTombstones, EncodeKey(collection_, sequence));
}

void Store::Batch::EraseConfig(CollectionId collection) {
  Erase(ColumnFamily::kConfigs, EncodeKey(collection));
  Erase(ColumnFamily::kDefault, MakeBackupConfigKey(collection));
}

}  // namespace nearwell
