#include "quantscope/rounding/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/rounding/knobs.hpp"

namespace quantscope::rounding {
namespace {

double meanOf(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Inputs::Inputs(std::size_t channels, std::vector<float> weights)
    : cutter_(Index{weights.size()} * channels, channels),
      weights_(std::move(weights)),
      energies_(weights_.size()),
      diagonal_(channels),
      order_(channels),
      scales_(channels) {
  channels_.resize(channels, tokens());
}

void Inputs::push(std::span<const float> values) {
  cutter_.push(values, [this](const Slab& row) {
    take(toSize(row.first / row.values.size()), row.values);
    if (!cutter_.isLast(row)) return;
    if (pass_ == Pass::tokens) limitWeights();
    if (pass_ == Pass::channels) sortChannels();
    pass_ = static_cast<Pass>(static_cast<int>(pass_) + 1);
  });
}

void Inputs::take(std::size_t token, std::span<const float> row) {
  const float weight = weights_[token];
  if (pass_ == Pass::tokens) {
    energies_[token] = weight * kernels::active<kernels::Reduce>().moments(row, 0).second;
  } else if (pass_ == Pass::channels) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const double value = static_cast<double>(weight) * row[i];
      diagonal_[i] += value * value;
    }
  } else {
    for (std::size_t i = 0; i < row.size(); ++i) channels_.at(i, token) = weight * row[order_[i]] / scales_[i];
  }
}

void Inputs::limitWeights() {
  const double limit = knob[3] * meanOf(energies_);
  for (std::size_t token = 0; token < tokens(); ++token) {
    const double share = limit > 0 ? limit / (limit + energies_[token]) : 0;
    weights_[token] = static_cast<float>(std::sqrt(weights_[token] * share));
  }
}

void Inputs::sortChannels() {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [this](std::size_t channel) { return diagonal_[channel]; });
  const double floor = knob[1] * meanOf(diagonal_);
  const double damping = leastPivot() / (1 - leastPivot());
  for (std::size_t i = 0; i < order_.size(); ++i) {
    const double root = std::sqrt(diagonal_[order_[i]] * (1 + damping) + floor);
    scales_[i] = static_cast<float>(std::clamp(root, 1e-18, 1e18));
  }
}

float Inputs::leastPivot() const {
  const double damping = knob[0] + knob[7] * static_cast<double>(order_.size()) / static_cast<double>(tokens());
  return static_cast<float>(damping / (1 + damping));
}

void Inputs::writeMoments(std::size_t first, View out) const {
  Matrix rows;
  rows.resize(out.rows, tokens());
  for (std::size_t row = 0; row < out.rows; ++row) {
    for (std::size_t token = 0; token < tokens(); ++token) rows[row][token] = channels_.at(first + row, token);
  }
  channels_.multiply(rows.view(), out);
  for (std::size_t row = 0; row < out.rows; ++row) out[row][first + row] = 1;
}

void Inputs::correlate(View series, View out) const {
  const auto multiply = kernels::active<kernels::Vectors>().multiply;
  for (std::size_t row = 0; row < series.rows; ++row) multiply(weights_.data(), series[row]);
  channels_.multiply(series, out);
}

}  // namespace quantscope::rounding
