#include "core/index/inverted/postings.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/arithmetic.h"

namespace nearwell {

std::string EncodePostings(std::span<const Posting> postings, uint32_t slot_count, bool has_codes) {
  // A term in at least one of this many documents is faster to accumulate as a dense row.
  constexpr size_t kDenseFrequencyDivisor = 20;
  // With fewer postings in a window, a search finds their maximum as fast as it would read it.
  constexpr size_t kMinPostingsPerSummary = 4;
  const bool is_dense = postings.size() * kDenseFrequencyDivisor >= slot_count;
  const size_t window_count = DivideRoundingUp(slot_count, kWindowSize);
  const float step = is_dense ? std::ranges::max(postings, {}, &Posting::weight).weight / 254 : 0;

  std::vector<PostingList::WindowSummary> summaries(
      is_dense || postings.size() >= kMinPostingsPerSummary * window_count ? window_count : 0);
  // The padding aligns the next row.
  std::vector<uint8_t> column(is_dense ? RoundUp(slot_count, alignof(Posting)) : 0);
  std::vector<uint8_t> codes(has_codes ? column.size() : 0);
  for (const Posting& posting : summaries.empty() ? postings.first(0) : postings) {
    auto [slot, weight] = posting;
    if (!codes.empty()) codes[slot] = posting.code();
    PostingList::WindowSummary& summary = summaries[slot / kWindowSize];
    if (is_dense) {
      column[slot] = static_cast<uint8_t>(std::ceil(weight / step));
      weight = step * static_cast<float>(column[slot]);
    }
    summary = {summary.end + (is_dense ? 0 : 1), std::max(summary.max_weight, weight)};
  }
  for (size_t i = 1; i < summaries.size(); ++i) summaries[i].end += summaries[i - 1].end;

  const std::array header = {
      PostingList::Header{step, static_cast<uint32_t>(summaries.size()), !codes.empty()}};
  return std::string(AsBytes(header))
      .append(AsBytes(summaries))
      .append(is_dense ? AsBytes(column) : AsBytes(postings))
      .append(AsBytes(codes));
}

PostingList::PostingList(std::string_view row) {
  const auto header = LoadUnaligned<Header>(row.data());
  step_ = header.step;
  summaries_ = AsSpan<WindowSummary>(row.substr(sizeof(Header))).first(header.summary_count);
  payload_ = row.substr(sizeof(Header) + summaries_.size_bytes());
  if (header.has_code_column) payload_.remove_suffix(payload_.size() / 2);
}

}  // namespace nearwell
