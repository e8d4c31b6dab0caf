// fit=kl: entropy calibration. For each threshold, P is the histogram with the clipped counts added to its last bin,
// and Q spreads each level's unclipped count evenly over the level's occupied bins.
#include <cmath>

#include "quantscope/ranges/search.hpp"

namespace quantscope {
namespace {

/// Running sums up to a bin, so that a threshold costs one logarithm a level and not one a bin.
struct Prefix {
  double count = 0;
  double occupied = 0;
  double entropy = 0;  ///< Σ n log n
};

double nLogN(double n) { return n > 0 ? n * std::log(n) : 0; }

/// Σ P log(P / Q), in counts. Q is not scaled up for what was clipped, or clipping all but one bin would cost nothing.
double divergence(std::span<const Prefix> sums, std::size_t kept, std::size_t levels) {
  constexpr double kEmptyLevel = 1e-4;
  const double clipped = sums.back().count - sums[kept].count;
  const double lastBin = sums[kept].count - sums[kept - 1].count;
  double total = sums[kept - 1].entropy + nLogN(lastBin + clipped);
  for (std::size_t level = 0; level < levels; ++level) {
    const Prefix& begin = sums[level * kept / levels];
    const Prefix& end = sums[(level + 1) * kept / levels];
    const double extra = level + 1 == levels ? clipped : 0;
    const double count = end.count - begin.count;
    const double occupied = end.occupied - begin.occupied + (extra > 0 && lastBin <= 0 ? 1 : 0);
    if (occupied > 0) total -= (count + extra) * std::log(std::max(count / occupied, kEmptyLevel));
  }
  return total;
}

class Divergence final : public RangeSearch {
 public:
  Divergence(std::span<Range> ranges, const Coverage& coverage, Index groupSize)
      : ranges_(ranges),
        coverage_(coverage),
        bins_(divergenceBins(groupSize)),
        counts_(toSize(Index{ranges.size()} * bins_)) {}

  void observe(std::size_t group, std::span<const float> values, std::span<const float> /*weights*/) override {
    const double perUnit =
        static_cast<double>(bins_) / std::max(ranges_[group].peak(), std::numeric_limits<float>::denorm_min());
    for (const float x : values) {
      if (x != 0) ++counts_[group * bins_ + std::min(static_cast<std::size_t>(std::abs(x) * perUnit), bins_ - 1)];
    }
  }

  bool endPass() override {
    for (std::size_t group = 0; group < ranges_.size(); ++group) {
      ranges_[group] = leastDivergence(std::span(counts_).subspan(group * bins_, bins_), ranges_[group], coverage_);
    }
    return true;
  }

 private:
  std::span<Range> ranges_;
  const Coverage& coverage_;
  std::size_t bins_;
  std::vector<double> counts_;
};

}  // namespace

// With few values in each bin, sampling noise outweighs the distribution and the method clips far too much.
std::size_t divergenceBins(Index count) { return static_cast<std::size_t>(std::clamp<Index>(count / 16, 1, 2048)); }

Range leastDivergence(std::span<const double> magnitudes, const Range& full, const Coverage& coverage) {
  const bool twoSigned = coverage.symmetric() || (full.min < 0 && full.max > 0);
  const Index levels = twoSigned ? (coverage.levels() + 1) / 2 : coverage.levels();
  const std::size_t bins = magnitudes.size();
  if (levels >= bins || full.empty()) return full;

  std::vector<Prefix> sums(bins + 1);
  for (std::size_t bin = 0; bin < bins; ++bin) {
    const double count = magnitudes[bin];
    sums[bin + 1] = {sums[bin].count + count, sums[bin].occupied + (count > 0 ? 1 : 0),
                     sums[bin].entropy + nLogN(count)};
  }
  std::size_t best = bins;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t kept = bins; kept >= levels; kept -= 1 + kept / 256) {
    const double cost = divergence(sums, kept, static_cast<std::size_t>(levels));
    if (cost < least) {
      least = cost;
      best = kept;
    }
  }
  const auto threshold = static_cast<float>(full.peak() * (static_cast<double>(best) / static_cast<double>(bins)));
  return unlessCollapsed({std::max(full.min, -threshold), std::min(full.max, threshold)}, full);
}

std::unique_ptr<RangeSearch> divergenceSearch(std::span<Range> ranges, const Coverage& coverage, Index groupSize) {
  return std::make_unique<Divergence>(ranges, coverage, groupSize);
}

}  // namespace quantscope
