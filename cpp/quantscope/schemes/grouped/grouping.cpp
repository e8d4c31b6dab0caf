#include "quantscope/schemes/grouped/grouping.hpp"

#include <numeric>

#include "quantscope/error.hpp"

namespace quantscope {

Grouping::Grouping(const Scheme& scheme, const Shape& shape)
    : size_(shape.size()), line_(std::max<Index>(size_, 1)), run_(line_), period_(line_) {
  if (scheme.axis) {
    const int axis = *scheme.axis < 0 ? *scheme.axis + shape.rank() : *scheme.axis;
    if (axis < 0 || axis >= shape.rank())
      fail(ErrorCode::invalidShape, {"axis=", *scheme.axis, " is not an axis of shape ", shape.toString()});
    groups_ = shape.dims()[axis];
    if (size_ == 0) return;
    run_ = std::accumulate(shape.dims().begin() + axis + 1, shape.dims().end(), Index{1}, std::multiplies());
    line_ = run_ * groups_;
    bandLines_ = matrixLines_ = size_ / line_;
    if (line_ == size_) period_ = run_;
  } else if (scheme.flat || (scheme.block && scheme.block->rows == 1 && shape.columns() % scheme.block->columns == 0)) {
    run_ = scheme.flat ? *scheme.flat : scheme.block->columns;
    groups_ = ceilDiv(size_, run_);
    period_ = std::min(run_, line_);
  } else if (scheme.block) {
    line_ = shape.columns();
    run_ = scheme.block->columns;
    bandLines_ = scheme.block->rows;
    matrixLines_ = shape.rows();
    groups_ = shape.matrices() * ceilDiv(matrixLines_, bandLines_) * ceilDiv(line_, run_);
    period_ = periodOf(*scheme.block, shape);
  }
}

Stretch Grouping::stretchAt(Index position, std::size_t limit) const {
  const Index line = position / line_;
  const Index within = position % line_;
  const Index band = line / matrixLines_ * ceilDiv(matrixLines_, bandLines_) + line % matrixLines_ / bandLines_;
  // From inside a run, the stretch is only the rest of that run.
  const Index reach = within % run_ == 0 ? line_ - within : std::min(run_ - within % run_, line_ - within);
  const auto length = static_cast<std::size_t>(std::min<Index>(reach, limit));
  return {0, length, static_cast<std::size_t>(std::min<Index>(run_, length)),
          band * ceilDiv(line_, run_) + within / run_};
}

Index periodOf(const Patch& patch, const Shape& shape) {
  if (shape.size() == 0) return 1;
  if (patch.rows == 1 || shape.rows() == 1) {
    const bool regular = shape.columns() % patch.columns == 0 || shape.columns() == shape.size();
    return regular ? std::min(patch.columns, shape.columns()) : shape.columns();
  }
  const bool regular = shape.rows() % patch.rows == 0 || shape.matrices() == 1;
  return (regular ? std::min(patch.rows, shape.rows()) : shape.rows()) * shape.columns();
}

Index commonPeriod(Index a, Index b, const Shape& shape) {
  const Index whole = std::max<Index>(shape.size(), 1);
  const Index factor = a / std::gcd(a, b);
  return factor > whole / b ? whole : factor * b;
}

std::size_t slabOf(Index period, std::size_t wanted) { return toSize(std::max(wanted / period * period, period)); }

}  // namespace quantscope
