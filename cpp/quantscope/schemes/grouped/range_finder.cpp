#include "quantscope/schemes/grouped/range_finder.hpp"

#include <numeric>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope {

RangeFinder::RangeFinder(const Grouping& grouping, const Shape& shape, const Fit& fit, Coverage& coverage,
                         std::span<const float> importance)
    : grouping_(grouping),
      fit_(fit),
      coverage_(coverage),
      groupSize_(shape.size() / std::max<Index>(grouping.groups(), 1)) {
  if (fit.method == Fit::Method::mse) importance_.assign(importance.begin(), importance.end());
}

void RangeFinder::start(Index firstGroup, std::span<Range> ranges) {
  firstGroup_ = firstGroup;
  ranges_ = ranges;
  searching_ = true;
}

void widenRanges(const Grouping& grouping, const Slab& slab, Index firstGroup, std::span<Range> ranges) {
  grouping.forEachStretch(slab.first, slab.values.size(), [&](const Stretch& stretch) {
    Range* first = &ranges[stretch.group - firstGroup];
    if (slab.range && std::min(stretch.length, stretch.run) == slab.values.size()) return first->include(*slab.range);
    kernels::active<kernels::Reduce>().widen(slab.values.subspan(stretch.offset, stretch.length), stretch.run, first);
  });
}

void RangeFinder::observe(const Slab& slab) {
  if (!search_) return widenRanges(grouping_, slab, firstGroup_, ranges_);
  if (sorted_ != slab.first) sortByGroup(slab);
  for (std::size_t slot = 0, begin = 0; slot < ends_.size(); begin = ends_[slot++]) {
    const std::size_t count = ends_[slot] - begin;
    if (count > 0)
      search_->observe(slot, std::span(values_).subspan(begin, count),
                       weights_.empty() ? weights_ : std::span(weights_).subspan(begin, count));
  }
}

/// A search is fast only on long pieces, and a group along the last axis is scattered one value at a time.
void RangeFinder::sortByGroup(const Slab& slab) {
  sorted_ = slab.first;
  ends_.assign(ranges_.size(), 0);
  values_.resize(slab.values.size());
  weights_.resize(importance_.empty() ? 0 : slab.values.size());
  grouping_.forEachRun(slab.first, slab.values.size(),
                       [&](std::size_t, std::size_t length, Index group) { ends_[group - firstGroup_] += length; });
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), std::size_t{0});
  grouping_.forEachRun(slab.first, slab.values.size(), [&](std::size_t offset, std::size_t length, Index group) {
    std::size_t& end = ends_[group - firstGroup_];
    for (std::size_t i = offset; i < offset + length; ++i, ++end) {
      values_[end] = slab.values[i];
      if (!weights_.empty()) weights_[end] = importance_[(slab.first + i) % importance_.size()];
    }
  });
}

void RangeFinder::endPass() {
  if (search_) {
    if (search_->endPass()) search_.reset();
  } else if (fit_.method == Fit::Method::mse) {
    search_ = leastErrorSearch(ranges_, coverage_);
  } else if (fit_.method == Fit::Method::percentile) {
    search_ = percentileSearch(ranges_, fit_.percentile, coverage_.symmetric(), groupSize_);
  } else if (fit_.method == Fit::Method::kl) {
    search_ = divergenceSearch(ranges_, coverage_, groupSize_);
  }
  searching_ = search_ != nullptr;
}

}  // namespace quantscope
