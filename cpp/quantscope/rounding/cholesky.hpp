#pragma once

#include <functional>
#include <vector>

#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/matmul/dense/panels.hpp"

namespace quantscope::rounding {

/// The lower triangle of a symmetric matrix H, in strips of rows. Factorising replaces it with L, where H = L · Lᵀ.
/// Nearly all the work is matrix products, which are good to about 2e-4. So H should have ones on its diagonal, and be
/// damped by far more than that.
class Cholesky {
 public:
  static constexpr std::size_t kStripRows = 128;

  explicit Cholesky(std::size_t size);

  [[nodiscard]] std::size_t strips() const { return strips_.size(); }
  /// The rows from index × kStripRows on, up to the last of their diagonal entries. Nothing right of the diagonal is
  /// read.
  [[nodiscard]] View strip(std::size_t index) const { return strips_.at(index).view(); }
  [[nodiscard]] float diagonal(std::size_t i) const { return strips_[i / kStripRows][i % kStripRows][i]; }

  /// Takes the strips in order. No squared diagonal entry of L is let fall below `leastPivot`, so any H has a factor.
  void factorise(std::size_t index, float leastPivot);

  /// Replaces each row b with the z for which z · Lᵀ = b.
  void solve(View rows);

  /// Is given some rows' entries in one column, as they would cancel all that is known so far, and changes them to
  /// those to take.
  using Choose = std::function<void(std::size_t firstRow, std::size_t column, std::span<float> entries)>;
  using UseSlice = std::function<void(View slice, std::size_t first)>;

  /// Chooses each row's e from its last entry to its first, to keep |e · L + r| small. `rows` has r, and then e, in the
  /// columns from `first` on, which is a multiple of kLeafColumns. Without `choose`, it cancels r.
  void substituteBack(View rows, std::size_t first = 0, const Choose& choose = {});

  /// The same, but `use` chooses a slice of `width` columns at a time. That is a power of two, or all of the columns.
  void forEachSlice(View rows, std::size_t first, std::size_t width, const UseSlice& use);

 private:
  /// So many columns are taken one by one, and all else is matrix products.
  static constexpr std::size_t kLeafColumns = 32;

  /// Some rows and columns of one strip.
  [[nodiscard]] View part(std::size_t row, std::size_t rows, std::size_t column, std::size_t columns) const {
    return strip(row / kStripRows).someRows(row % kStripRows, rows).someColumns(column, columns);
  }
  /// Takes from `count` columns, from `first` on, what those from `from` up to there explain.
  void eliminate(View rows, std::size_t from, std::size_t first, std::size_t count);
  void walkBack(View rows, std::size_t first, std::size_t width, const UseSlice& use);
  void solveLeaf(View leaf, std::size_t first, bool isBack, const Choose& choose);

  const kernels::Vectors& vectors_ = kernels::active<kernels::Vectors>();
  std::vector<Matrix> strips_;
  Matrix transposed_;
  Panels panels_{Panels::Precision::lengths};
};

}  // namespace quantscope::rounding
