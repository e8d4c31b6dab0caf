#include "quantscope/analysis/stats.hpp"

#include <cmath>
#include <utility>

#include "quantscope/kernels/path.hpp"

namespace quantscope {
namespace {

const kernels::Reduce& reduce() { return kernels::active<kernels::Reduce>(); }

}  // namespace

StatsJob::StatsJob(const Shape& shape, std::size_t bins)
    : cutter_(shape.size(), kSlabValues), passesLeft_(shape.size() == 0 ? 0 : 2), counts_(bins) {
  stats_.count = shape.size();
  stats_.histogram.resize(bins);
}

void StatsJob::push(std::span<const float> values) {
  cutter_.push(values, [this](const Slab& slab) {
    if (passesLeft_ == 2) {
      firstPass(slab);
    } else {
      secondPass(slab);
    }
  });
}

std::span<const float> StatsJob::finiteOf(std::span<const float> values) {
  if (reduce().allFinite(values)) return values;
  finite_.clear();
  for (const float x : values) {
    if (std::isfinite(x)) finite_.push_back(x);
  }
  return finite_;
}

void StatsJob::firstPass(const Slab& slab) {
  std::span<const float> values = slab.values;
  kernels::Totals totals = reduce().totals(values);
  // Finite floats cannot overflow a sum in f64, so the sum tells whether they all are finite.
  if (!std::isfinite(totals.sum)) {
    values = finiteOf(values);
    totals = reduce().totals(values);
  }
  reduce().widen(values, SIZE_MAX, &range_);
  stats_.nonFinite += slab.values.size() - values.size();
  stats_.zeros += totals.zeros;
  sum_ += totals.sum;
  if (!cutter_.isLast(slab)) return;

  passesLeft_ = range_.empty() ? 0 : 1;
  if (range_.empty()) return;
  stats_.min = range_.min + 0.0F;
  stats_.max = range_.max + 0.0F;
  stats_.mean = std::clamp<double>(sum_ / static_cast<double>(stats_.count - stats_.nonFinite), stats_.min, stats_.max);
}

void StatsJob::secondPass(const Slab& slab) {
  const std::span<const float> values = stats_.nonFinite > 0 ? finiteOf(slab.values) : slab.values;
  const kernels::Moments part = reduce().moments(values, stats_.mean);
  moments_ = {moments_.second + part.second, moments_.fourth + part.fourth};
  const double span = static_cast<double>(stats_.max) - stats_.min;
  reduce().histogram(values, stats_.min, span > 0 ? static_cast<double>(counts_.size()) / span : 0, counts_);
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) stats_.histogram[bin] += std::exchange(counts_[bin], 0);
  if (!cutter_.isLast(slab)) return;

  passesLeft_ = 0;
  const auto count = static_cast<double>(stats_.count - stats_.nonFinite);
  const double variance = moments_.second / count;
  stats_.deviation = std::sqrt(variance);
  if (variance > 0) stats_.kurtosis = moments_.fourth / count / (variance * variance) - 3;
}

}  // namespace quantscope
