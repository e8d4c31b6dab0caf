#include "quantscope/analysis/outliers.hpp"

#include <algorithm>
#include <bit>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/channel_peaks.hpp"

namespace quantscope {
namespace {

constexpr std::size_t kListed = 8;

std::size_t countFrom(std::span<const float> peaks, std::uint32_t bits) {
  std::size_t count = 0;
  for (const float peak : peaks) count += std::bit_cast<std::uint32_t>(peak) >= bits ? 1 : 0;
  return count;
}

/// The lower median of the peaks above 0, found bit by bit: that takes no copy, and less code than std::nth_element.
float medianPeak(std::span<const float> peaks) {
  const std::size_t half = countFrom(peaks, 1) / 2;
  std::uint32_t median = 0;
  for (std::uint32_t bit = 1U << 30; bit != 0; bit >>= 1) {
    if (countFrom(peaks, median | bit) > half) median |= bit;
  }
  return std::bit_cast<float>(median);
}

Outliers findOutliers(std::span<const float> peaks) {
  const double median = medianPeak(peaks);
  Outliers found;
  if (median == 0) return found;
  auto& largest = found.largest;
  for (std::size_t channel = 0; channel < peaks.size(); ++channel) {
    if (peaks[channel] < kOutlierRatio * median) continue;
    ++found.count;
    found.ratio = std::max(found.ratio, peaks[channel] / median);
    largest.push_back(static_cast<std::int32_t>(channel));
    for (std::size_t i = largest.size() - 1; i > 0 && peaks[largest[i - 1]] < peaks[channel]; --i) {
      std::swap(largest[i - 1], largest[i]);
    }
    if (largest.size() > kListed) largest.pop_back();
  }
  return found;
}

}  // namespace

OutlierSearch::OutlierSearch(const Shape& shape) {
  const Index rows = shape.matrices() * shape.rows();
  if (std::min(rows, shape.columns()) < kFewestChannels || std::max(rows, shape.columns()) > kMostChannels) return;
  rowPeaks_.resize(toSize(rows));
  columnPeaks_.resize(toSize(shape.columns()));
}

void OutlierSearch::push(std::span<const float> values) {
  const auto& kernel = kernels::active<kernels::ChannelPeaks>();
  while (!values.empty() && !done()) {
    const std::size_t count = std::min(values.size(), columnPeaks_.size() - column_);
    rowPeaks_[row_] = std::max(rowPeaks_[row_], kernel.raise(values.first(count), &columnPeaks_[column_]));
    values = values.subspan(count);
    column_ += count;
    if (column_ == columnPeaks_.size()) {
      column_ = 0;
      ++row_;
    }
  }
}

Outliers OutlierSearch::rows() const { return findOutliers(rowPeaks_); }
Outliers OutlierSearch::columns() const { return findOutliers(columnPeaks_); }

}  // namespace quantscope
