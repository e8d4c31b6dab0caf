#pragma once

#include "quantscope/ranges/search.hpp"
#include "quantscope/schemes/codec.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"

namespace quantscope {

/// Widens the ranges of the groups from `firstGroup` on to hold a slab's values.
void widenRanges(const Grouping& grouping, const Slab& slab, Index firstGroup, std::span<Range> ranges);

/// Finds the ranges of some groups: one pass over their slabs for the full ranges, then those that the fit needs.
class RangeFinder {
 public:
  /// The grouping and the coverage must outlive it.
  RangeFinder(const Grouping& grouping, const Shape& shape, const Fit& fit, Coverage& coverage,
              std::span<const float> importance);

  /// Starts on the groups from `firstGroup` on, whose ranges are empty.
  void start(Index firstGroup, std::span<Range> ranges);
  [[nodiscard]] bool searching() const { return searching_; }
  void observe(const Slab& slab);
  void endPass();

 private:
  void sortByGroup(const Slab& slab);

  const Grouping& grouping_;
  Fit fit_;
  Coverage& coverage_;
  Index groupSize_;
  std::vector<float> importance_;

  Index firstGroup_ = 0;
  std::span<Range> ranges_;
  bool searching_ = false;
  std::unique_ptr<RangeSearch> search_;

  std::optional<Index> sorted_;  ///< The start of the slab that these three hold.
  std::vector<std::size_t> ends_;
  std::vector<float> values_;
  std::vector<float> weights_;
};

}  // namespace quantscope
