#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantscope/shape.hpp"
#include "quantscope/stream/job.hpp"

namespace quantscope {

/// A channel is an outlier if its peak magnitude is this many times the median channel's. Sharing a scale with it costs
/// the median channel 3 bits.
inline constexpr double kOutlierRatio = 8;

struct Outliers {
  Index count = 0;
  double ratio = 0;                   ///< The largest peak over the median, or 0 if there are no outliers.
  std::vector<std::int32_t> largest;  ///< Up to 8 of the channels, from the largest peak down.
};

/// Finds the rows and the columns that stand out, in one pass. A row is a run along the last axis.
/// NaN and infinity are passed over, and channels of zeros do not count towards the median.
class OutlierSearch final : public Job {
 public:
  /// With fewer rows or columns than this, peaks vary that much by chance, and nothing is looked for.
  static constexpr Index kFewestChannels = 8;
  /// With more, nothing is looked for either, so that memory stays bounded.
  static constexpr Index kMostChannels = Index{1} << 22;

  explicit OutlierSearch(const Shape& shape);
  [[nodiscard]] bool done() const override { return row_ == rowPeaks_.size(); }
  void push(std::span<const float> values) override;

  [[nodiscard]] Outliers rows() const;
  [[nodiscard]] Outliers columns() const;

 private:
  std::vector<float> rowPeaks_;
  std::vector<float> columnPeaks_;
  std::size_t row_ = 0;
  std::size_t column_ = 0;
};

}  // namespace quantscope
