#include "quantscope/rounding/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope::rounding {
namespace {

// A text shows only a sample of a model's inputs, and rounding that trusts H fits that text at the cost of others.
// These were tuned on SmolLM2-135M, with 1,024 and 4,096 tokens.

/// Unless the text is thin, a channel's mean is known well, so the damping goes by variances. Each channel is damped by
/// the first share of its own. It is also damped by some of the median one: by the second share, and by the third for
/// each channel per token, since the sample's noise grows with that ratio. Large channels stand clear of that noise.
constexpr double kOwnDamping = 0.04;
constexpr double kSharedDamping = 0.2;
constexpr double kSparseDamping = 1.5;
/// Each channel is taken to be larger by this much of the median one, in case the text left it too quiet.
constexpr double kQuietShare = 0.1;
/// A token's part in H is raised to this power, so that fewer tokens decide less.
constexpr double kEvening = 0.4;
/// That holds between these multiples of the mean part. A window's first token often lies far outside them, and does so
/// in every text. With too little weight its errors would not be cancelled, and with too much its huge gaps would be.
constexpr double kLeastEvened = 0.05;
constexpr double kMostEvened = 32;

double meanOf(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Evens some tokens' parts in H, and keeps their sum. It leaves the roots of the weights.
void evenWeights(std::span<const double> energies, float* weights) {
  const double mean = meanOf(energies);
  const auto isEvened = [&](double energy) { return energy > 0 && energy < kMostEvened * mean; };
  const auto factorOf = [&](double energy) { return std::pow(std::max(energy / mean, kLeastEvened), kEvening - 1); };
  double before = 0;
  double after = 0;
  for (const double energy : energies) {
    if (!isEvened(energy)) continue;
    before += energy;
    after += energy * factorOf(energy);
  }
  for (std::size_t token = 0; token < energies.size(); ++token) {
    const double factor = isEvened(energies[token]) ? factorOf(energies[token]) * before / after : 1;
    weights[token] = static_cast<float>(std::sqrt(weights[token] * factor));
  }
}

}  // namespace

Inputs::Inputs(std::size_t channels, std::vector<float> weights, bool isThin, std::set<std::size_t> sliceWidths)
    : isThin_(isThin),
      sliceWidths_(std::move(sliceWidths)),
      cutter_(Index{weights.size()} * channels, channels),
      weights_(std::move(weights)),
      energies_(weights_.size()),
      diagonal_(channels),
      sums_{diagonal_, diagonal_},
      order_(channels),
      scales_(channels),
      sizes_(channels) {
  halves_[0].resize(channels, tokens() / 2);
  halves_[1].resize(channels, tokens() - tokens() / 2);
}

View Inputs::half(std::size_t index, View series) const {
  return index == 0 ? series.someColumns(0, tokens() / 2) : series.someColumns(tokens() / 2, tokens() - tokens() / 2);
}

void Inputs::push(std::span<const float> values) {
  cutter_.push(values, [this](const Slab& row) {
    take(toSize(row.first / row.values.size()), row.values);
    if (!cutter_.isLast(row)) return;
    if (pass_ == Pass::tokens) {
      evenWeights(std::span(energies_).first(tokens() / 2), weights_.data());
      evenWeights(std::span(energies_).subspan(tokens() / 2), &weights_[tokens() / 2]);
    }
    if (pass_ == Pass::channels) {
      sortChannels();
      scaleChannels();
    }
    pass_ = static_cast<Pass>(static_cast<int>(pass_) + 1);
  });
}

void Inputs::take(std::size_t token, std::span<const float> row) {
  const float weight = weights_[token];
  const std::size_t side = token < tokens() / 2 ? 0 : 1;
  if (pass_ == Pass::tokens) {
    energies_[token] = weight * kernels::active<kernels::Reduce>().moments(row, 0).second;
  } else if (pass_ == Pass::channels) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const double value = static_cast<double>(weight) * row[i];
      diagonal_[i] += value * value;
      sums_[side][i] += value * weight;
    }
  } else {
    for (std::size_t first = 0; first < row.size(); first += kernels::kPanelRows) {
      float* lanes = &halves_[side].at(first, token - side * (tokens() / 2));
      for (std::size_t i = first; i < std::min(first + kernels::kPanelRows, row.size()); ++i) {
        *lanes++ = weight * row[order_[i]] / scales_[i];
      }
    }
  }
}

void Inputs::sortChannels() {
  std::iota(order_.begin(), order_.end(), 0);
  const auto sortBySlices = [this](std::size_t width) {
    std::vector<double> sums(order_.size() / width);
    for (std::size_t i = 0; i < order_.size(); ++i) sums[i / width] += diagonal_[i];
    std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return std::pair(sums[i / width], i / width); });
  };
  sortBySlices(1);
  for (const std::size_t width : sliceWidths_) sortBySlices(width);
}

void Inputs::scaleChannels() {
  std::vector<double> variances = diagonal_;
  for (std::size_t side = 0; side < 2 && !isThin_; ++side) {
    const std::span roots = half(side, {weights_.data(), 1, tokens(), 0})[0];
    const double total = std::inner_product(roots.begin(), roots.end(), roots.begin(), 0.0);
    for (std::size_t i = 0; i < variances.size() && total > 0; ++i) {
      variances[i] = std::max(variances[i] - sums_[side][i] * sums_[side][i] / total, 0.0);
    }
  }
  std::vector<double> sorted = variances;
  std::ranges::sort(sorted);
  const double median = sorted[sorted.size() / 2];
  const double least = 1e-6 * meanOf(diagonal_);
  const double sparseness = static_cast<double>(order_.size()) / static_cast<double>(tokens());
  const double shared = (kSharedDamping + kSparseDamping * sparseness) * median + least;
  const auto rootOf = [](double square) { return static_cast<float>(std::clamp(std::sqrt(square), 1e-18, 1e18)); };
  for (std::size_t i = 0; i < order_.size(); ++i) {
    scales_[i] = rootOf(diagonal_[order_[i]] / (1 - kLeastPivot) + kOwnDamping * variances[order_[i]] + shared);
    sizes_[i] = rootOf(diagonal_[order_[i]] + kQuietShare * median + least);
  }
}

void Inputs::writeMoments(std::size_t first, View out) {
  Matrix rows;
  rows.resize(out.rows, tokens());
  for (std::size_t i = 0; i < 2; ++i) halves_[i].read(first, half(i, rows.view()));
  halves_[0].multiply(half(0, rows.view()), out);
  halves_[1].addProduct(1, half(1, rows.view()), out);
  for (std::size_t row = 0; row < out.rows; ++row) out[row][first + row] = 1;
}

void Inputs::correlate(View series, const std::array<View, 2>& out) {
  const auto multiply = kernels::active<kernels::Vectors>().multiply;
  for (std::size_t row = 0; row < series.rows; ++row) multiply(weights_.data(), series[row]);
  for (std::size_t i = 0; i < 2; ++i) halves_[i].multiply(half(i, series), out[i]);
}

}  // namespace quantscope::rounding
