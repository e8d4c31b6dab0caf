#include "quantscope/rounding/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "quantscope/rounding/cholesky.hpp"

namespace quantscope::rounding {
namespace {

/// Each output is damped by this share of its diagonal entry, and by more where the tokens are few.
constexpr float kOwnDamping = 0.1F;
constexpr float kSparseDamping = 3;
/// And by this share of the largest in its block, so that no row is moved far because the text never used it.
constexpr float kSharedDamping = 1e-3F;

}  // namespace

Outputs::Outputs(std::span<const float> moments, std::size_t tokens) : order_(moments.size() / kBlockRows) {
  std::iota(order_.begin(), order_.end(), 0);
  moves_.resize(order_.size(), kBlockRows);
  const auto momentOf = [&](std::size_t a, std::size_t b) { return moments[a * kBlockRows + b % kBlockRows]; };
  const float own = kOwnDamping + kSparseDamping * kBlockRows / static_cast<float>(tokens);
  Cholesky factor(kBlockRows);
  const View l = factor.strip(0);
  for (std::size_t first = 0; first < order_.size(); first += kBlockRows) {
    const std::span order(&order_[first], kBlockRows);
    std::ranges::stable_sort(order, {}, [&](std::size_t row) { return momentOf(row, row); });
    const float shared = kSharedDamping * momentOf(order.back(), order.back()) + 1e-20F;
    std::array<float, kBlockRows> scales;
    for (std::size_t i = 0; i < kBlockRows; ++i) {
      scales[i] = std::sqrt((1 + own) * momentOf(order[i], order[i]) + shared);
      for (std::size_t j = 0; j < i; ++j) l[i][j] = momentOf(order[i], order[j]) / (scales[i] * scales[j]);
      l[i][i] = 1;
    }
    factor.factorise(0, own / (1 + own));
    for (std::size_t i = 0; i < kBlockRows; ++i) {
      for (std::size_t k = i + 1; k < kBlockRows; ++k)
        moves_[first + i][k] = -l[k][i] * scales[k] / (l[i][i] * scales[i]);
      const std::span cancelled = l[i].first(i - i % kStageRows);
      saving_ += std::inner_product(cancelled.begin(), cancelled.end(), cancelled.begin(), 0.0) *
                 momentOf(order[i], order[i]) / static_cast<double>(tokens);
    }
  }
}

void Outputs::roundInStages(const Matrix& weights, const Round& round) const {
  const auto addScaled = kernels::active<kernels::Vectors>().addScaled;
  std::vector<float> sizes(order_.size());
  for (std::size_t i = 0; i < sizes.size(); ++i)
    sizes[i] = static_cast<float>(std::sqrt(meanSquare(weights[order_[i]])));
  Matrix errors;  // Relative, and for a row that is not yet rounded, as it would best be.
  errors.clear(order_.size(), weights.columns());
  Matrix some;
  std::vector<std::size_t> rows(order_.size() / kBlockRows * kStageRows);
  for (std::size_t end = kBlockRows; end > 0 && !rows.empty(); end -= kStageRows) {
    const auto placeOf = [end](std::size_t row) { return row / kStageRows * kBlockRows + end - 1 - row % kStageRows; };
    some.resize(rows.size(), weights.columns());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::size_t i = placeOf(row);
      for (std::size_t later = i + 1; later % kBlockRows != 0; ++later) {
        addScaled(moves_[i][later % kBlockRows], errors[later].data(), errors[i]);
      }
      rows[row] = order_[i];
      std::ranges::copy(weights[rows[row]], some[row].begin());
      addScaled(sizes[i], errors[i].data(), some[row]);
    }
    round(some, rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::size_t i = placeOf(row);
      std::ranges::transform(some[row], weights[rows[row]], errors[i].begin(),
                             [size = sizes[i]](float rounded, float weight) {
                               // A row too small for its grids would otherwise pass on an error of any size.
                               return size > 0 ? std::clamp((rounded - weight) / size, -1.0F, 1.0F) : 0;
                             });
    }
  }

  rows.resize(weights.rows() - order_.size());
  std::iota(rows.begin(), rows.end(), order_.size());
  if (order_.empty()) return round(weights, rows);
  some.assign(weights.view().someRows(order_.size(), rows.size()));
  if (!rows.empty()) round(some, rows);
}

}  // namespace quantscope::rounding
