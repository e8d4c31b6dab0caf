#include "quantscope/shape.hpp"

#include <algorithm>
#include <limits>

#include "quantscope/error.hpp"

namespace quantscope {

Index checkedProduct(Index a, Index b) {
  if (a != 0 && b > kMaxValues / a)
    fail(ErrorCode::invalidShape, {"The shape is too large: it holds more than 2^47 values"});
  return a * b;
}

std::size_t toSize(Index count) {
  if (count > static_cast<Index>(std::numeric_limits<std::ptrdiff_t>::max())) {
    fail(ErrorCode::outOfMemory, {"Out of memory: ", count, " items do not fit in one array"});
  }
  return static_cast<std::size_t>(count);
}

Shape::Shape(std::vector<Index> dims) : dims_(std::move(dims)) {
  Index bound = 1;  // Zeros count as 1, so that the product of any of the axes is in range.
  for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
    bound = checkedProduct(bound, std::max<Index>(dims_[axis], 1));
    const std::size_t fromEnd = dims_.size() - 1 - axis;
    (fromEnd == 0 ? columns_ : fromEnd == 1 ? rows_ : matrices_) *= dims_[axis];
  }
}

std::string Shape::toString() const {
  std::string out = "[";
  for (const Index dim : dims_) out += text({out.size() > 1 ? ", " : "", dim});
  return out + "]";
}

std::string Shape::place(Index position) const {
  if (rank() < 2) return text({"index ", position});
  return text({"index ", position, " (row ", position / columns_, ", column ", position % columns_, ")"});
}

}  // namespace quantscope
