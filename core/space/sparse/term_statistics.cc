#include "core/space/sparse/term_statistics.h"

#include <algorithm>
#include <cmath>

namespace nearwell {
namespace {

struct [[gnu::packed]] StoredTermCount {
  Term term;
  int32_t document_count;
};

}  // namespace

void TermChanges::Add(SparseVector document, int sign) {
  constexpr uint64_t kDocumentChecksum = 0x9E37'79B9'7F4A'7C15;
  int64_t length = 0;
  uint64_t checksum = kDocumentChecksum;
  for (const WeightedTerm& entry : document) {
    length += static_cast<int64_t>(entry.weight);
    checksum += entry.term;
  }
  totals_ = totals_ + DocumentTotals{sign, sign * length, sign * checksum};
  if (!counts_terms_) return;
  for (const WeightedTerm& entry : document) document_counts_[Term{entry.term}] += sign;
}

std::string TermChanges::Serialize() const {
  std::vector<StoredTermCount> counts;
  counts.reserve(document_counts_.size());
  for (const auto& [term, count] : document_counts_)
    counts.push_back({term, static_cast<int32_t>(count)});
  ByteWriter writer;
  writer.Put(totals_);
  writer.PutArray(counts);
  return writer.Finish();
}

Status TermChanges::AddSerialized(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto totals = reader.Get<DocumentTotals>();
  const std::vector<StoredTermCount> counts = reader.GetArray<StoredTermCount>();
  RETURN_IF_ERROR(reader.Finish("term statistics"));
  totals_ = totals_ + totals;
  document_counts_.reserve(counts.size());
  for (const StoredTermCount& entry : counts)
    document_counts_[Term{entry.term}] += entry.document_count;
  return OkStatus();
}

size_t TermStatistics::memory_bytes() const {
  size_t bytes = 0;
  for (const auto& layer : layers_) bytes += layer->capacity() * (sizeof(Layer::value_type) + 1);
  return bytes;
}

TermStatistics TermStatistics::Apply(const TermChanges& changes) const {
  // A larger ratio makes lookups faster and writes slower.
  constexpr size_t kLayerSizeRatio = 8;
  TermStatistics next = *this;
  next.totals_ = totals_ + changes.totals();
  Layer top(changes.document_counts().size());
  for (const auto& [term, change] : changes.document_counts()) {
    if (change == 0) continue;
    const int64_t count = Find(term).document_count + change;
    top[term] = {count, count > 0 ? std::log(static_cast<double>(count)) : 0};
  }
  if (top.empty()) return next;
  for (auto& layers = next.layers_;
       !layers.empty() && layers.back()->size() <= kLayerSizeRatio * top.size();
       layers.pop_back()) {
    Layer merged = *layers.back();
    for (const auto& [term, frequency] : top) merged[term] = frequency;
    top = std::move(merged);
  }
  if (next.layers_.empty())
    absl::erase_if(top, [](const auto& entry) { return entry.second.document_count == 0; });
  next.layers_.push_back(std::make_shared<const Layer>(std::move(top)));
  return next;
}

std::optional<std::vector<Term>> TermStatistics::ListChangedTerms(
    const TermStatistics& other) const {
  const auto shared_count = std::ranges::mismatch(layers_, other.layers_).in1 - layers_.begin();
  if (shared_count == 0) return std::nullopt;
  std::vector<Term> terms;
  for (const TermStatistics* const version : {this, &other}) {
    for (const auto& layer : version->layers_ | std::views::drop(shared_count))
      terms.append_range(std::views::keys(*layer));
  }
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  return terms;
}

}  // namespace nearwell
