#include "core/index/inverted/posting_scorer.h"

#include <algorithm>
#include <ranges>

#include "core/space/sparse/sparse_scorer.h"

namespace nearwell {
namespace {

// With fewer documents in a window, finding its postings takes longer than reading the documents.
constexpr size_t kMinDocumentCount = 16;

class PostingScorer {
 public:
  PostingScorer(std::span<const TermIndex::Match> terms, const ExactWeights& weights,
                const Expansion& expansion)
      : weights_(weights),
        expansion_(expansion),
        model_(static_cast<const SparseScorer&>(expansion.scorer).model()),
        query_(
            static_cast<const SparseScorer&>(expansion.scorer).GetQuery(expansion.context.query)),
        matches_(terms.size()) {
    terms_.reserve(terms.size());
    for (const TermIndex::Match& term : terms) terms_.push_back({term.term_index, term.list()});
  }

  // Offers the documents of `slots`, which are in one window, or appends them to `unscored`.
  void ScoreWindow(std::span<const uint32_t> slots, std::vector<uint32_t>& unscored) {
    // Reading a document takes as long as visiting this many postings.
    constexpr size_t kDocumentCost = 96;
    // This limits the memory of a query.
    constexpr size_t kMaxLinkCount = size_t{1} << 18;
    if (slots.size() < kMinDocumentCount) return unscored.append_range(slots);
    documents_.assign(1, {});
    documents_.reserve(slots.size() + 1);
    const uint64_t statistics_id = model_.statistics_id();
    for (const uint32_t slot : slots) {
      const double norm = weights_.norms->FindNorm(slot, statistics_id);
      norm != 0 ? documents_.push_back({slot, kNoLink, norm}) : unscored.push_back(slot);
    }
    const size_t posting_count = ReadPostings(slots.front() / kWindowSize);
    const bool is_faster =
        posting_count <= std::min(kDocumentCost * documents().size(), kMaxLinkCount);
    if (is_faster) LinkMatches(posting_count);
    for (const Document& document : documents()) {
      if (!is_faster || !TryOffer(document)) unscored.push_back(document.slot);
    }
  }

 private:
  static constexpr uint32_t kNoLink = UINT32_MAX;

  struct QueryTerm {
    uint32_t query_index;
    PostingList list;
    std::span<const Posting> postings{};  // Those of the current window.
  };
  struct Document {
    uint32_t slot;
    uint32_t first_link;
    double norm;
  };
  // A node of a document's linked list of matches.
  struct Link {
    uint32_t next;
    uint32_t query_index;
    uint16_t code;  // A store to a byte would alias every other value in a loop.
  };

  std::span<Document> documents() { return std::span(documents_).subspan(1); }

  // Returns the number of postings and codes that LinkMatches() would visit.
  size_t ReadPostings(uint32_t window) {
    size_t count = 0;
    for (QueryTerm& term : terms_) {
      term.postings = term.list.ReadWindow(window).postings;
      count += term.list.is_dense() ? documents().size() : term.postings.size();
    }
    return count;
  }

  // Lists each document's matches in term order. Whether a term matches is unpredictable, so every
  // step writes a link, and only a match keeps it.
  void LinkMatches(size_t posting_count) {
    indices_.resize(std::min(kWindowSize, expansion_.whole_segment.count));
    for (size_t i = 1; i < documents_.size(); ++i)
      indices_[documents_[i].slot % kWindowSize] = static_cast<uint16_t>(i);
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    links_ = std::make_unique_for_overwrite<Link[]>(posting_count);
    Link* const links = links_.get();
    uint32_t count = 0;
    for (const QueryTerm& term : terms_ | std::views::reverse) {
      const uint32_t query_index = term.query_index;
      if (term.list.is_dense()) {
        for (const uint8_t* const codes = term.list.code_column();
             Document& document : documents()) {
          const uint8_t code = codes[document.slot];
          const uint32_t next = document.first_link;
          const auto is_match = static_cast<uint32_t>(code != 0);
          links[count] = {next, query_index, code};
          document.first_link = next ^ ((next ^ count) & -is_match);
          count += is_match;
        }
        continue;
      }
      const uint16_t* const indices = indices_.data();
      for (Document* const all = documents_.data(); const Posting posting : term.postings) {
        const uint16_t index = indices[posting.slot % kWindowSize];
        const uint32_t next = std::exchange(all[index].first_link, count);
        links[count] = {next, query_index, posting.code()};
        count += static_cast<uint32_t>(index != 0);
      }
    }
    for (const Document& document : documents()) indices_[document.slot % kWindowSize] = 0;
  }

  bool TryOffer(const Document& document) {
    size_t count = 0;
    for (uint32_t i = document.first_link; i != kNoLink; i = links_[i].next) {
      const double weight = weights_.codebook.Decode(static_cast<uint8_t>(links_[i].code));
      if (weight == 0) return false;
      matches_[count++] = {links_[i].query_index, weight};
    }
    const double distance =
        model_.ComputeFromMatches(query_, document.norm, std::span(matches_).first(count));
    if (distance == TermModel::kNeedsTerms) return false;
    ++expansion_.context.stats.distances;
    expansion_.context.candidate_set.OfferExact(distance,
                                                expansion_.whole_segment.Item(document.slot));
    return true;
  }

  const ExactWeights& weights_;
  const Expansion& expansion_;
  const TermModel& model_;
  const SparseQuery& query_;
  std::vector<QueryTerm> terms_;
  std::vector<TermMatch> matches_;

  // These describe the current window. The first document is a sentinel for all other slots.
  std::vector<Document> documents_;
  std::vector<uint16_t> indices_;  // The index in `documents_` of each slot.
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be initialized for every query.
  std::unique_ptr<Link[]> links_;
};

}  // namespace

void ScoreFromPostings(std::span<const TermIndex::Match> terms, const ExactWeights& weights,
                       const Expansion& expansion, std::vector<uint32_t>& slots) {
  if (weights.norms == nullptr || slots.size() < kMinDocumentCount) return;
  PostingScorer scorer(terms, weights, expansion);
  std::vector<uint32_t> unscored;
  const auto share_window = [](uint32_t a, uint32_t b) {
    return a / kWindowSize == b / kWindowSize;
  };
  for (const auto window : slots | std::views::chunk_by(share_window))
    scorer.ScoreWindow(window, unscored);
  slots = std::move(unscored);
}

}  // namespace nearwell
