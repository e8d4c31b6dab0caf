#pragma once

#include <memory>
#include <span>
#include <vector>

#include "quantscope/numeric/range.hpp"
#include "quantscope/ranges/fit.hpp"
#include "quantscope/shape.hpp"

namespace quantscope {

/// What choosing a range needs to know of a format.
class Coverage {
 public:
  virtual ~Coverage() = default;
  /// Whether only the peak of a range matters.
  [[nodiscard]] virtual bool symmetric() const = 0;
  [[nodiscard]] virtual Index levels() const = 0;
  /// Σ weight × error² of the values, really encoded over that range and decoded. No weights means all 1.
  virtual double squaredError(const Range& range, std::span<const float> values, std::span<const float> weights) = 0;
};

/// Narrows the range of each of some groups, over several passes through their values. It keeps no values, so a group
/// may come in any number of pieces.
class RangeSearch {
 public:
  virtual ~RangeSearch() = default;
  virtual void observe(std::size_t group, std::span<const float> values, std::span<const float> weights) = 0;
  /// Whether that was the last pass. If so, the ranges hold the result.
  virtual bool endPass() = 0;
};

/// Each search starts from the groups' full ranges and writes its result over them. The ranges and the coverage must
/// outlive it. `groupSize` is typical, and only sets how much memory each group gets.
std::unique_ptr<RangeSearch> leastErrorSearch(std::span<Range> ranges, Coverage& coverage);
std::unique_ptr<RangeSearch> percentileSearch(std::span<Range> ranges, double percentile, bool symmetric,
                                              Index groupSize);
std::unique_ptr<RangeSearch> divergenceSearch(std::span<Range> ranges, const Coverage& coverage, Index groupSize);

/// The shares of the values below the two bounds that keep `percentile` percent between them.
inline double lowerShare(double percentile) { return (100 - percentile) / 200; }
inline double upperShare(double percentile) { return 1 - lowerShare(percentile); }

/// `chosen`, unless it has no width, as when most values are zero. No grid fits that, so `full` stands.
inline Range unlessCollapsed(const Range& chosen, const Range& full) { return chosen.min < chosen.max ? chosen : full; }

/// How many bins of magnitudes the divergence method uses for that many values.
std::size_t divergenceBins(Index count);

/// The part of `full` within the threshold at which quantizing changes the distribution least, by Kullback-Leibler
/// divergence. `magnitudes` counts the non-zero |x| in equal bins from 0 to the peak.
Range leastDivergence(std::span<const double> magnitudes, const Range& full, const Coverage& coverage);

}  // namespace quantscope
