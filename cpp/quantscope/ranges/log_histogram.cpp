#include "quantscope/ranges/log_histogram.hpp"

#include <cmath>

#include "quantscope/numeric/ordered_bits.hpp"

namespace quantscope {
namespace {

constexpr std::uint32_t kZeroKey = 0x8000;

/// A histogram as a cumulative distribution, with its outer bins cut to the true extremes.
class Distribution {
 public:
  Distribution(const LogHistogram& histogram, const Range& full) : bins_(histogram.bins()), before_(1) {
    for (LogHistogram::Bin& bin : bins_) {
      bin.range = {std::clamp(bin.range.min, full.min, full.max), std::clamp(bin.range.max, full.min, full.max)};
      before_.push_back(before_.back() + bin.count);
    }
  }

  [[nodiscard]] std::span<const LogHistogram::Bin> bins() const { return bins_; }
  [[nodiscard]] double total() const { return before_.back(); }

  /// How many values are at most x.
  [[nodiscard]] double upTo(double x) const {
    const auto bin =
        std::ranges::partition_point(bins_, [x](const LogHistogram::Bin& each) { return each.range.max <= x; });
    const double before = before_[bin - bins_.begin()];
    if (bin == bins_.end() || x <= bin->range.min) return before;
    return before + bin->count * (x - bin->range.min) / (static_cast<double>(bin->range.max) - bin->range.min);
  }

  /// How many magnitudes are at most x.
  [[nodiscard]] double within(double x) const { return upTo(x) - upTo(-x * (1 + 0x1p-40) - 0x1p-200); }

  /// The least float in `range` at which a counting function reaches that share of the total.
  [[nodiscard]] float quantile(double (Distribution::*count)(double) const, double share, const Range& range) const {
    std::uint32_t low = orderedBits(range.min);
    for (std::uint32_t high = orderedBits(range.max); low < high;) {
      const std::uint32_t middle = low + (high - low) / 2;
      if ((this->*count)(fromOrderedBits(middle)) >= share * total()) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return fromOrderedBits(low) + 0.0F;
  }

 private:
  std::vector<LogHistogram::Bin> bins_;
  std::vector<double> before_;
};

Range byPercentile(const Distribution& values, const Range& full, double percentile, bool symmetric) {
  if (symmetric) {
    const float peak = values.quantile(&Distribution::within, percentile / 100, {0, full.peak()});
    return unlessCollapsed({-peak, peak}, full);
  }
  return unlessCollapsed({values.quantile(&Distribution::upTo, lowerShare(percentile), full),
                          values.quantile(&Distribution::upTo, upperShare(percentile), full)},
                         full);
}

Range byDivergence(const Distribution& values, const Range& full, const Coverage& coverage) {
  std::vector<double> magnitudes(divergenceBins(static_cast<Index>(std::min(values.total(), 1e15))));
  const double width = full.peak() / static_cast<double>(magnitudes.size());
  for (std::size_t bin = 0; bin < magnitudes.size(); ++bin) {
    magnitudes[bin] =
        values.within(width * static_cast<double>(bin + 1)) - values.within(width * static_cast<double>(bin));
  }
  return leastDivergence(magnitudes, full, coverage);
}

/// Each bin becomes a few weighted points. Golden-ratio steps place them, so that they line up with no grid.
Range byLeastError(const Distribution& values, Range range, Coverage& coverage) {
  constexpr int kPoints = 8;
  std::vector<float> points;
  std::vector<float> weights;
  double phase = 0;
  for (const auto& [key, count, bin] : values.bins()) {
    for (int i = 0; i < kPoints; ++i) {
      phase += 0.6180339887498949;
      points.push_back(
          static_cast<float>(bin.min + (static_cast<double>(bin.max) - bin.min) * (phase - std::floor(phase))));
      weights.push_back(static_cast<float>(count / values.total()));
    }
  }
  const std::unique_ptr<RangeSearch> search = leastErrorSearch({&range, 1}, coverage);
  do search->observe(0, points, weights);
  while (!search->endPass());
  return range;
}

}  // namespace

void LogHistogram::add(std::span<const float> values) {
  for (const float x : values) add(static_cast<std::uint16_t>(orderedBits(x + 0.0F) >> 16), 1);
}

void LogHistogram::add(std::uint16_t key, double count) {
  std::uint16_t& page = pages_[key >> 7];
  if (page == 0) {
    counts_.resize(counts_.size() + (std::size_t{1} << mantissaBits_));
    page = static_cast<std::uint16_t>(counts_.size() >> mantissaBits_);
  }
  counts_[((page - 1U) << mantissaBits_) + ((key & 0x7FU) >> (7 - mantissaBits_))] += count;
}

std::vector<LogHistogram::Bin> LogHistogram::bins() const {
  std::vector<Bin> bins;
  const std::uint32_t width = 1U << (7 - mantissaBits_);
  for (std::uint32_t page = 0; page < pages_.size(); ++page) {
    for (std::uint32_t bin = 0; pages_[page] != 0 && bin < 1U << mantissaBits_; ++bin) {
      const double count = counts_[((pages_[page] - 1U) << mantissaBits_) + bin];
      const std::uint32_t key = (page << 7) + bin * width;
      const Range range{fromOrderedBits(key << 16), fromOrderedBits(((key + width) << 16) - 1)};
      if (count > 0) bins.push_back({static_cast<std::uint16_t>(key), count, key == kZeroKey ? Range{0, 0} : range});
    }
  }
  return bins;
}

Range fitHistogram(const LogHistogram& histogram, const Range& full, const Fit& fit, Coverage& coverage) {
  const Distribution values(histogram, full);
  switch (fit.method) {
    case Fit::Method::percentile: return byPercentile(values, full, fit.percentile, coverage.symmetric());
    case Fit::Method::kl: return byDivergence(values, full, coverage);
    case Fit::Method::mse: return byLeastError(values, full, coverage);
    default: return full;
  }
}

}  // namespace quantscope
