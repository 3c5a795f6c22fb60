#include "storage/rocksdb/memtable.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"

namespace nearwell {
namespace {

// Orders memtable entries by ascending user key, and then by descending sequence number. An entry
// starts with the varint size of its internal key, which is the user key and a trailer.
class BytewiseEntryComparator final : public rocksdb::MemTableRep::KeyComparator {
 public:
  rocksdb::Slice decode_key(const char* entry) const override {
    const auto size = static_cast<uint8_t>(*entry);
    return size < 0x80 ? rocksdb::Slice(entry + 1, size) : rocksdb::GetLengthPrefixedSlice(entry);
  }
  int operator()(const char* a, const char* b) const override {
    return Compare(decode_key(a), decode_key(b));
  }
  int operator()(const char* entry, const rocksdb::Slice& key) const override {
    return Compare(decode_key(entry), key);
  }

 private:
  // The trailer holds the type of the entry in its low byte, and the sequence number above that.
  static constexpr size_t kTrailerBytes = sizeof(uint64_t);

  static int Compare(rocksdb::Slice a, rocksdb::Slice b) {
    const size_t a_size = a.size() - kTrailerBytes;
    const size_t b_size = b.size() - kTrailerBytes;
    const size_t common_size = std::min(a_size, b_size);
    // The trailer keeps the load of a partial last word within the key.
    for (size_t i = 0; i < common_size; i += sizeof(uint64_t)) {
      const auto a_word = LoadUnaligned<uint64_t>(a.data() + i);
      const auto b_word = LoadUnaligned<uint64_t>(b.data() + i);
      if (a_word == b_word) continue;
      if (i + std::countr_zero(a_word ^ b_word) / 8 >= common_size) break;
      return std::byteswap(a_word) < std::byteswap(b_word) ? -1 : 1;
    }
    if (a_size != b_size) return a_size < b_size ? -1 : 1;
    const uint64_t a_sequence = LoadUnaligned<uint64_t>(a.data() + a_size) >> 8;
    const uint64_t b_sequence = LoadUnaligned<uint64_t>(b.data() + b_size) >> 8;
    return static_cast<int>(a_sequence < b_sequence) - static_cast<int>(a_sequence > b_sequence);
  }
};

class BytewiseMemTableFactory final : public rocksdb::SkipListFactory {
 public:
  using SkipListFactory::CreateMemTableRep;
  rocksdb::MemTableRep* CreateMemTableRep(const rocksdb::MemTableRep::KeyComparator& /*comparator*/,
                                          rocksdb::Allocator* allocator,
                                          const rocksdb::SliceTransform* transform,
                                          rocksdb::Logger* logger) override {
    return SkipListFactory::CreateMemTableRep(comparator_, allocator, transform, logger);
  }

 private:
  BytewiseEntryComparator comparator_;  // A database holds its factory while it has memtables.
};

}  // namespace

std::shared_ptr<rocksdb::MemTableRepFactory> CreateBytewiseMemTableFactory() {
  return std::make_shared<BytewiseMemTableFactory>();
}

}  // namespace nearwell
