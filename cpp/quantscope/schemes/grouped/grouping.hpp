#pragma once

#include <algorithm>

#include "quantscope/schemes/scheme.hpp"

namespace quantscope {

/// Consecutive values whose group goes up by one after every `run` of them.
struct Stretch {
  std::size_t offset = 0;  ///< From the start of the slab.
  std::size_t length = 0;
  std::size_t run = 0;
  Index group = 0;  ///< Of the first value.
};

/// Which values share a scale: the keys `axis`, `block` and `flat`. Groups are numbered row-major.
class Grouping {
 public:
  Grouping(const Scheme& scheme, const Shape& shape);

  [[nodiscard]] Index groups() const { return groups_; }
  /// Cutting the tensor at every multiple of this splits no group.
  [[nodiscard]] Index period() const { return period_; }
  /// The end of the tensor counts as the start of one group more.
  [[nodiscard]] Index groupAt(Index position) const {
    return position < size_ ? stretchAt(position, 1).group : groups_;
  }

  template <class Each>
  void forEachStretch(Index first, std::size_t count, Each each) const {
    for (std::size_t offset = 0; offset < count;) {
      Stretch stretch = stretchAt(first + offset, count - offset);
      stretch.offset = offset;
      each(stretch);
      offset += stretch.length;
    }
  }

  /// Calls `each(offset, length, group)` for consecutive values of one group.
  template <class Each>
  void forEachRun(Index first, std::size_t count, Each each) const {
    forEachStretch(first, count, [&](const Stretch& stretch) {
      Index group = stretch.group;
      for (std::size_t at = 0; at < stretch.length; at += stretch.run)
        each(stretch.offset + at, std::min(stretch.run, stretch.length - at), group++);
    });
  }

 private:
  [[nodiscard]] Stretch stretchAt(Index position, std::size_t limit) const;

  // The tensor is seen as lines of runs. `bandLines_` lines in a row share their groups, within each matrix.
  Index size_;
  Index line_;
  Index run_;
  Index bandLines_ = 1;
  Index matrixLines_ = 1;
  Index groups_ = 1;
  Index period_;
};

/// Where parameters belong to the columns of a matrix (axis 1), one vector counts as a row of that matrix.
inline std::optional<int> axisForVector(std::optional<int> axis, const Shape& shape) {
  return axis == 1 && shape.rank() == 1 ? -1 : axis;
}

/// Cutting the tensor at every multiple of this splits no patch. It is at least 1.
Index periodOf(const Patch& patch, const Shape& shape);

/// The least common multiple of two periods, but no more than the tensor.
Index commonPeriod(Index a, Index b, const Shape& shape);

/// The multiple of `period` that is nearest below `wanted`, or else the period itself.
std::size_t slabOf(Index period, std::size_t wanted);

}  // namespace quantscope
