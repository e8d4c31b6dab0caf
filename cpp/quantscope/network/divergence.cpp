#include "quantscope/network/divergence.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/network/curves.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope::network {

using namespace kernels;

Predictions::Predictions(std::vector<std::int32_t> targets) : targets_(std::move(targets)), sums_(targets_.size()) {}

void Predictions::add(std::size_t first, const Predictions* original) {
  const Curves& curves = active<Curves>();
  std::vector<float> powers(logits.columns());
  for (std::size_t position = 0; position < sums_.size(); ++position) {
    const std::span row = logits[position];
    Sums& sums = sums_[position];
    const float largest = std::max(sums.largest, curves.largest(row));
    if (largest > sums.largest)
      sums.top = static_cast<std::int32_t>(first + (std::ranges::find(row, largest) - row.begin()));
    sums.rescale = std::exp(static_cast<double>(sums.largest) - largest);
    sums.largest = largest;
    sums.total = sums.total * sums.rescale + curves.exponentiate(row, largest, 1, powers.data());
    const auto target = static_cast<std::size_t>(targets_[position]);
    if (target >= first && target < first + row.size()) sums.target = row[target - first];
    if (original == nullptr) continue;

    const std::span theirs = original->logits[position];
    curves.exponentiate(theirs, original->sums_[position].largest, 1, powers.data());
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = theirs[i] - row[i];
    sums.gap = sums.gap * original->sums_[position].rescale +
               active<ScalingKernels>().dot(powers.data(), row.data(), row.size());
  }
}

double Predictions::logTotal(std::size_t position) const {
  return sums_[position].largest + std::log(sums_[position].total);
}

double Predictions::logProbability(std::size_t position) const { return sums_[position].target - logTotal(position); }

double Predictions::divergenceFrom(const Predictions& original, std::size_t position) const {
  const double meanGap = sums_[position].gap / original.sums_[position].total;
  // Rounding can leave it a little below zero.
  return std::max(meanGap + (logTotal(position) - original.logTotal(position)), 0.0);
}

double relativeNoise(std::span<const float> a, std::span<const float> b) {
  const ErrorSums sums = active<Reduce>().errors(a, b.data());
  return sums.squared == 0 ? 0 : sums.squared / (sums.original > 0 ? sums.original : sums.squared);
}

double cosineOf(std::span<const float> a, std::span<const float> b) {
  const ErrorSums sums = active<Reduce>().errors(a, b.data());
  if (sums.squared == 0) return 1;
  const double lengths = std::sqrt(sums.original * sums.decoded);
  return lengths == 0 ? 0 : std::clamp((sums.original + sums.decoded - sums.squared) / (2 * lengths), -1.0, 1.0);
}

}  // namespace quantscope::network
