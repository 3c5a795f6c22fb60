// Builds the index of an AttributeTable.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <memory_resource>
#include <ranges>

#include "core/attributes/attribute_table.h"

namespace nearwell {
namespace {

// A path is indexed only if its distinct keys and its postings average at most this much for each
// row. That excludes passages of text and embeddings, whose index would be as large as they are.
constexpr size_t kMaxKeyBytesPerRow = 192;
constexpr size_t kMaxPostingsPerRow = 32;

absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

// The values of one path, in row order.
class PathValues {
 public:
  // Records that `row` has `key`. The index is abandoned if it outgrows a table of `row_count`
  // rows.
  void Add(std::string_view key, uint32_t row, size_t row_count) {
    types_ |= ToMask(GetType(key));
    if (!index_) return;
    const auto entry = index_->key_ids.lazy_emplace(ToAbsl(key), [&](const auto& construct) {
      char* const copy = static_cast<char*>(index_->arena.allocate(key.size(), 1));
      index_->key_bytes += key.copy(copy, key.size());
      construct(absl::string_view(copy, key.size()), static_cast<uint32_t>(index_->keys.size()));
      index_->keys.push_back({.bytes = {copy, key.size()}});
    });
    Key& distinct_key = index_->keys[entry->second];
    if (std::exchange(distinct_key.last_row, row) == row) return;
    ++distinct_key.posting_count;
    filled_row_count_ += index_->postings.empty() || index_->postings.back().row != row ? 1 : 0;
    index_->postings.push_back({entry->second, row});
    if (index_->key_bytes > kMaxKeyBytesPerRow * row_count ||
        index_->postings.size() > kMaxPostingsPerRow * row_count) {
      index_.reset();
    }
  }

  // Appends the sorted entries to `dictionary`, with their end offsets, and their rows to
  // `postings`.
  AttributeTable::PathStatistics Finish(size_t row_count, std::string& dictionary,
                                        std::vector<size_t>& entry_ends,
                                        std::vector<uint32_t>& postings) {
    AttributeTable::PathStatistics statistics{};
    statistics.types = types_;
    statistics.first_keys.fill(static_cast<uint32_t>(entry_ends.size()));
    const std::unique_ptr<Index> index = std::move(index_);
    if (!index) return statistics;
    statistics.is_indexed = 1;
    statistics.is_single_valued = filled_row_count_ == index->postings.size() ? 1 : 0;
    statistics.is_dense = filled_row_count_ == row_count ? 1 : 0;

    index->key_ids = {};
    std::vector<uint32_t> next_postings(index->keys.size());
    auto posting_count = static_cast<uint32_t>(postings.size());
    for (const uint32_t key_id : SortKeys(index->keys)) {
      const Key& key = index->keys[key_id];
      next_postings[key_id] = std::exchange(posting_count, posting_count + key.posting_count);
      dictionary.append(AsBytes(std::array{next_postings[key_id]})).append(key.bytes);
      entry_ends.push_back(dictionary.size());
      std::ranges::fill(
          std::span(statistics.first_keys).subspan(std::to_underlying(GetType(key.bytes)) + 1),
          static_cast<uint32_t>(entry_ends.size()));
    }
    postings.resize(posting_count);
    for (const auto [key_id, row] : index->postings) postings[next_postings[key_id]++] = row;
    return statistics;
  }

 private:
  struct Key {
    std::string_view bytes;
    uint32_t posting_count = 0;
    uint32_t last_row = UINT32_MAX;
  };

  struct Posting {
    uint32_t key_id;
    uint32_t row;
  };

  struct Index {
    std::pmr::monotonic_buffer_resource arena;
    absl::flat_hash_map<absl::string_view, uint32_t> key_ids;
    std::vector<Key> keys;
    std::vector<Posting> postings;
    size_t key_bytes = 0;
  };

  // Returns the indices of `keys` in key order. Comparing the first bytes inline avoids most cache
  // misses.
  static std::vector<uint32_t> SortKeys(std::span<const Key> keys) {
    struct Prefix {
      std::array<uint64_t, 2> words;
      uint32_t key_id;
    };
    std::vector<Prefix> prefixes(keys.size());
    for (uint32_t key_id = 0; Prefix& prefix : prefixes) {
      keys[key_id].bytes.copy(reinterpret_cast<char*>(prefix.words.data()), sizeof(prefix.words));
      prefix = {{std::byteswap(prefix.words[0]), std::byteswap(prefix.words[1])}, key_id++};
    }
    std::ranges::sort(prefixes, [&](const Prefix& a, const Prefix& b) {
      if (a.words[0] != b.words[0]) return a.words[0] < b.words[0];
      if (a.words[1] != b.words[1]) return a.words[1] < b.words[1];
      return keys[a.key_id].bytes < keys[b.key_id].bytes;
    });
    return {std::from_range, prefixes | std::views::transform(&Prefix::key_id)};
  }

  TypeMask types_ = 0;
  size_t filled_row_count_ = 0;
  std::unique_ptr<Index> index_ = std::make_unique<Index>();
};

}  // namespace

class AttributeTable::Builder {
 public:
  explicit Builder(size_t row_count) : row_count_(row_count) {}

  void AddRow(uint32_t row, std::string_view attributes) { AddMembers(attributes, root_, row); }

  void Finish(bool has_all_rows, PageWriter& pages, ByteWriter& directory) {
    FinishPaths(root_);
    directory.Put<uint8_t>(has_all_rows && !has_omitted_path_ ? 1 : 0);
    directory.PutArray(statistics_);
    for (const std::vector<std::string_view>& names : paths_) {
      directory.Put(static_cast<uint8_t>(names.size()));
      for (const std::string_view name : names) directory.PutArray(name);
    }
    if (paths_.empty()) return;

    directory.Put(static_cast<uint32_t>(entry_ends_.size()));
    directory.Put(static_cast<uint32_t>(postings_.size()));
    dictionary_.append(AsBytes(std::array{static_cast<uint32_t>(postings_.size())}));
    std::vector<std::string_view> entries;
    std::string samples;
    std::vector<uint32_t> sample_offsets = {0};
    std::string_view remaining = dictionary_;
    for (const size_t end : entry_ends_) {
      const std::string_view entry =
          remaining.substr(0, dictionary_.data() + end - remaining.data());
      remaining.remove_prefix(entry.size());
      if (entries.size() % kSampleInterval == 0) {
        samples.append(entry.substr(sizeof(uint32_t)));
        sample_offsets.push_back(static_cast<uint32_t>(samples.size()));
      }
      entries.push_back(entry);
    }
    entries.push_back(remaining);
    Column::Write(entries, pages, directory);
    Column::WriteFixed(AsBytes(postings_), postings_.size(), pages, directory);
    directory.PutArray(samples);
    directory.PutArray(sample_offsets);
  }

 private:
  // A node of the trie of paths. Its names refer to the rows.
  struct Node {
    size_t path_bytes = 0;
    PathValues values{};
    std::map<std::string_view, Node> children{};
  };

  void AddMembers(std::string_view object, Node& parent, uint32_t row) {
    // Members are sorted, and most rows have the same ones, so the next child is the likely match.
    auto child = parent.children.begin();
    for (EntryReader members(object); members.Next();) {
      const auto [name, value] = members.ReadMember();
      if (child == parent.children.end() || child->first != name)
        child = parent.children.find(name);
      if (child == parent.children.end()) {
        const size_t path_bytes = parent.path_bytes + 1 + name.size();
        if (path_count_ == kMaxPathCount || path_bytes > kMaxPathBytes) {
          has_omitted_path_ = true;
          continue;
        }
        ++path_count_;
        child = parent.children.try_emplace(name, path_bytes).first;
      }
      AddValue(EncodedValue::Decode(value), child++->second, row);
    }
  }

  // This must visit the same values as ForEachValue().
  void AddValue(const EncodedValue& value, Node& node, uint32_t row) {
    if (value.kind == EncodedValue::Kind::kNull) return;
    key_.clear();
    AppendKey(value, key_);
    node.values.Add(key_, row, row_count_);
    if (value.kind == EncodedValue::Kind::kObject) AddMembers(value.bytes, node, row);
    if (value.kind != EncodedValue::Kind::kList) return;
    for (EntryReader elements(value.bytes); elements.Next();)
      AddValue(EncodedValue::Decode(elements.ReadElement()), node, row);
  }

  // Visits the descendants of `parent`, whose path is `names`, in sorted order.
  void FinishPaths(Node& parent, std::vector<std::string_view> names = {}) {
    names.emplace_back();
    for (auto& [name, node] : parent.children) {
      names.back() = name;
      paths_.push_back(names);
      statistics_.push_back(node.values.Finish(row_count_, dictionary_, entry_ends_, postings_));
      FinishPaths(node, names);
    }
  }

  const size_t row_count_;
  Node root_;
  size_t path_count_ = 0;
  bool has_omitted_path_ = false;
  std::string key_;

  std::vector<std::vector<std::string_view>> paths_;
  std::vector<PathStatistics> statistics_;
  std::string dictionary_;
  std::vector<size_t> entry_ends_;
  std::vector<uint32_t> postings_;
};

void AttributeTable::Write(std::span<const std::string_view> rows, bool with_index,
                           PageWriter& pages, ByteWriter& directory) {
  Column::Write(rows, pages, directory);
  Builder builder(rows.size());
  for (uint32_t row = 0; with_index && row < rows.size(); ++row) builder.AddRow(row, rows[row]);
  builder.Finish(/*has_all_rows=*/with_index, pages, directory);
}

}  // namespace nearwell
