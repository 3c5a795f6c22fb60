#include "core/space/vector/dense_filter.h"

#include <algorithm>
#include <array>

#include "core/space/vector/weighted_query.h"

namespace nearwell {
namespace {

// This covers the rounding in FilterRows(), relative to the squared norms.
constexpr float kMargin = 2e-6F;

float GetSquaredNorm(CodeSummary code) {
  return Square(code.step) * static_cast<float>(code.sum_of_squares);
}

}  // namespace

void DenseFilter::Bind(const Points& points) {
  points_ = &points;
  queries_.clear();
}

void DenseFilter::SetCodes(std::span<const uint8_t* const> codes, Distortion distortion) {
  distortion_ = distortion;
  const std::span<const float> weights = distortion.weights;
  values_.assign(weights.size(), 0);
  rows_.clear();
  for (const uint8_t* const code : codes) {
    const auto item = LoadUnaligned<CodeSummary>(FineQuery::GetSketch(code));
    const float squared_norm = weights.empty()
                                   ? GetSquaredNorm(item)
                                   : SumWeightedSquares(weights, values_.data(), code, item.step) *
                                         (1 - SummationError(weights.size()));
    rows_.push_back({code, item.step, squared_norm * (1 - kMargin),
                     static_cast<float>(distortion.max_factor * item.error) * (1 + kMargin)});
  }
  matches_.resize(rows_.size());
}

void DenseFilter::EncodeQuery(size_t row, ProductQuery& query) {
  const std::span<const float> weights = distortion_.weights;
  values_.assign(points_->full[row], points_->full[row] + points_->full.stride);
  for (size_t i = 0; i < weights.size(); ++i) values_[i] *= weights[i];
  const CodeSummary code = EncodeProductQuery(values_, query.words);
  const float squared_norm =
      weights.empty()
          ? GetSquaredNorm(code)
          : ComputeWeightedQueryNorm(reinterpret_cast<const int8_t*>(query.words.data()), code.step,
                                     weights) *
                (1 - SummationError(weights.size()));
  query.step = code.step;
  query.squared_norm = squared_norm * (1 - kMargin);
  query.error = code.error + static_cast<float>(distortion_.max_factor * points_->errors[row].full);
}

std::span<const ProductMatch> DenseFilter::FindMatches(std::span<QueryContext* const> contexts,
                                                       const double* cutoffs) {
  queries_.resize(points_->full.count);
  std::array<const ProductQuery*, kLanes> queries{};
  std::array<float, kLanes> thresholds{};
  for (size_t i = 0; i < contexts.size(); ++i) {
    ProductQuery& query = queries_[contexts[i]->query];
    if (query.words.empty()) EncodeQuery(contexts[i]->query, query);
    queries[i] = &query;
    thresholds[i] = static_cast<float>(cutoffs[i]);
  }
  return {matches_.data(),
          FilterRows(rows_, points_->full.stride, std::span(queries).first(contexts.size()),
                     thresholds.data(), panel_, matches_.data())};
}

}  // namespace nearwell
