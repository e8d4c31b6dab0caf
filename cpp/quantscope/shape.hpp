#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace quantscope {

/// A position or a count in a tensor. It is 64 bits wide in wasm too, where size_t is 32.
using Index = std::uint64_t;

constexpr Index ceilDiv(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index roundUp(Index a, Index multiple) { return ceilDiv(a, multiple) * multiple; }

/// The most values that a tensor may hold, so that counts of its bits stay exact as JavaScript numbers.
inline constexpr Index kMaxValues = Index{1} << 47;

/// a × b, or an error if that is over kMaxValues.
Index checkedProduct(Index a, Index b);

/// `count` as a size to allocate, or an out-of-memory error if it does not fit.
std::size_t toSize(Index count);

/// Row-major dimensions, seen also as a stack of matrices. A scalar or a vector is one row.
class Shape {
 public:
  Shape(std::vector<Index> dims);
  Shape(std::initializer_list<Index> dims) : Shape(std::vector<Index>(dims)) {}

  [[nodiscard]] const std::vector<Index>& dims() const { return dims_; }
  [[nodiscard]] int rank() const { return static_cast<int>(dims_.size()); }
  [[nodiscard]] Index size() const { return matrices_ * rows_ * columns_; }
  [[nodiscard]] Index columns() const { return columns_; }    ///< The last axis.
  [[nodiscard]] Index rows() const { return rows_; }          ///< The axis before it.
  [[nodiscard]] Index matrices() const { return matrices_; }  ///< The product of the others.
  [[nodiscard]] std::string toString() const;
  /// A flat position, for a message: "index 7 (row 1, column 2)".
  [[nodiscard]] std::string place(Index position) const;

 private:
  std::vector<Index> dims_;
  Index columns_ = 1;
  Index rows_ = 1;
  Index matrices_ = 1;
};

}  // namespace quantscope
