// An inverted index over sparse vectors.
//
// An exact search accumulates a bound on every document's similarity from the postings' weights. A
// search with a quota, or one whose postings have expired weights, instead takes the query's terms
// in descending order of weight, and scores each document at its first occurrence.

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "core/index/index_type.h"
#include "core/index/inverted/exact_search.h"
#include "core/index/inverted/norm_cache.h"
#include "core/index/inverted/sparse_dot_index.h"
#include "core/index/inverted/term_order_search.h"
#include "core/runtime/sampling.h"
#include "core/space/sparse/sparse_dot.h"
#include "core/space/sparse/sparse_scorer.h"

namespace nearwell {

extern const IndexType kInvertedIndex;

namespace {

class InvertedIndex final : public Index {
 public:
  InvertedIndex(TermIndex terms, double mean_length, PageExtent inverse_norms,
                WeightCodebook codebook, uint32_t slot_count)
      : terms_(std::move(terms)),
        mean_length_(mean_length),
        inverse_norms_(inverse_norms),
        codebook_(std::move(codebook)),
        exact_norms_(codebook_.empty() ? 0 : slot_count) {}

  Status Expand(const Expansion& expansion) const override {
    auto& scorer = static_cast<SparseScorer&>(expansion.scorer);
    const TermModel& model = scorer.model();
    const Block& segment_block = expansion.whole_segment;
    if (expansion.params.quota != kUnlimited ||
        (segment_block.has_stale_statistics && model.has_expiring_weights())) {
      return ExpandByTerm(expansion, scorer);
    }
    PostingScale scale = {{}, model.mean_length() / mean_length_};
    const ExactWeights exact_weights = {codebook_, codebook_.empty() ? nullptr : &exact_norms_};
    const Idf* const idf = model.GetIdf();
    if (idf == nullptr) return SearchPostings(terms_, scale, exact_weights, expansion);
    IoCounters& io = expansion.context.stats.io;
    if (!segment_block.has_stale_statistics) {
      ASSIGN_OR_RETURN(const PinnedSlice norms,
                       expansion.file.Pin(inverse_norms_, PageKind::kIndex, io));
      scale.inverse_norms = AsSpan<float>(norms.bytes());
      return SearchPostings(terms_, scale, exact_weights, expansion);
    }
    ASSIGN_OR_RETURN(const NormCache::InverseNorms norms,
                     norm_cache_.GetInverseNorms(terms_, segment_block.count, *idf, io));
    scale.inverse_norms = *norms;
    scale.norm_error = NormCache::kTypicalError;
    return SearchPostings(terms_, scale, exact_weights, expansion);
  }

  bool ranks_entries() const override { return false; }
  bool stores_distances() const override { return false; }
  size_t cache_bytes_per_item() const override {
    return (inverse_norms_.bytes > 0 ? NormCache::kBytesPerDocument : 0) +
           (codebook_.empty() ? 0 : NormMemo::kBytesPerDocument);
  }
  std::string_view name() const override { return kInvertedIndex.name; }
  Parameters parameters() const override { return {{"terms", terms_.dictionary.term_count()}}; }

 private:
  Status ExpandByTerm(const Expansion& expansion, SparseScorer& scorer) const {
    const std::span<const WeightedTerm> terms = scorer.GetTermsByWeight(expansion.context.query);
    const auto get_bound = [&](size_t rank) {
      return rank == terms.size()
                 ? 1
                 : FloorToFloat(std::sqrt(std::max(1 - 1e-9 - terms[rank].weight, 0.0)));
    };
    return ExpandInTermOrder(terms_, terms, get_bound, expansion);
  }

  TermIndex terms_;
  double mean_length_;  // That of the model which weighed the postings.
  // Under the statistics of the build, if the model has an Idf. The cache serves any others.
  PageExtent inverse_norms_;
  mutable NormCache norm_cache_;
  WeightCodebook codebook_;  // Empty if the postings have no codes.
  mutable NormMemo exact_norms_;
};

const TermModel& GetModel(const Quantizer& quantizer) {
  return static_cast<const SparseQuantizer&>(quantizer).model();
}

using PostingsByTerm = TermIndex::PostingsByTerm;

std::vector<float> ComputeInverseNorms(const PostingsByTerm& postings, uint32_t slot_count,
                                       const Idf& idf) {
  std::vector<double> squared_norms(slot_count);
  for (const auto& [term, list] : postings) {
    const double term_idf = idf.Get(term);
    for (const auto [slot, weight] : list) squared_norms[slot] += Square(term_idf * weight);
  }
  const auto invert = [](double squared_norm) {
    return static_cast<float>(1 / std::sqrt(squared_norm));
  };
  return {std::from_range, squared_norms | std::views::transform(invert)};
}

StatusOr<Layout> BuildIndex(const IndexInput& input) {
  if (QuantizerIs<SparseDotQuantizer>(input.quantizer)) return BuildSparseDotIndex(input);
  const TermModel& model = GetModel(input.quantizer);
  const auto slot_count = static_cast<uint32_t>(input.objects.size());
  const WeightCodebook codebook =
      model.has_expiring_weights() ? WeightCodebook() : WeightCodebook::Train(input.details);
  const WeightCodebook::Encoder encoder(codebook);
  PostingsByTerm postings;
  std::vector<WeightedTerm> document;
  for (uint32_t slot = 0; slot < slot_count; ++slot) {
    if (slot % 4096 == 0) RETURN_IF_ERROR(input.task.Check());
    const SparseVector stored = AsSpan<WeightedTerm>(input.details[slot]);
    document.assign_range(stored);
    for (const WeightedTerm& entry : document) postings.prefetch(Term{entry.term});
    model.ToPostingWeights(document);
    for (size_t i = 0; i < document.size(); ++i) {
      Posting posting = {slot, static_cast<float>(document[i].weight)};
      posting.set_code(encoder.Encode(stored[i].weight));
      postings[Term{stored[i].term}].push_back(posting);
    }
  }

  PageExtent inverse_norms;
  if (const Idf* const idf = model.GetIdf())
    inverse_norms = input.pages.Append(AsBytes(ComputeInverseNorms(postings, slot_count, *idf)));

  ByteWriter directory;
  directory.Put(model.mean_length());
  directory.Put(inverse_norms);
  codebook.Write(directory);
  TermIndex::Write(std::move(postings), slot_count, !codebook.empty(), input.pages, directory);
  Layout layout;
  layout.AddBlocks(MakeIndexRange(slot_count), input.quantizer);
  layout.directory = directory.Finish();
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenIndex(const StoredIndex& stored) {
  if (QuantizerIs<SparseDotQuantizer>(stored.quantizer)) return OpenSparseDotIndex(stored);
  ByteReader reader(stored.directory);
  const auto mean_length = reader.Get<double>();
  const auto inverse_norms = reader.Get<PageExtent>();
  WeightCodebook codebook = WeightCodebook::Read(reader);
  ASSIGN_OR_RETURN(TermIndex terms, TermIndex::Open(reader, stored.file));
  const size_t norm_count = GetModel(stored.quantizer).GetIdf() != nullptr ? stored.slot_count : 0;
  RETURN_IF_ERROR(reader.Finish(
      "inverted index", mean_length > 0 && inverse_norms.bytes == norm_count * sizeof(float)));
  return std::make_unique<InvertedIndex>(std::move(terms), mean_length, inverse_norms,
                                         std::move(codebook), stored.slot_count);
}

}  // namespace

const IndexType kInvertedIndex = {.name = "inverted",
                                  .options = {},
                                  .supports = QuantizerIs<SparseQuantizer, SparseDotQuantizer>,
                                  .build = BuildIndex,
                                  .open = OpenIndex,
                                  .supports_non_metric = AnyQuantizer};

}  // namespace nearwell
