#pragma once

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

  /// Chooses each row's e from its last entry to its first, to keep |e · L + r| small. `choose(row, column, ideal)` is
  /// told the entry that would cancel all that is known so far, and gives the one to take. `rows` has r, and then e.
  template <class Choose>
  void substituteBack(View rows, Choose choose) {
    for (std::size_t index = strips(); index-- > 0;) {
      const View own = strip(index);
      const std::size_t first = index * kStripRows;
      for (std::size_t top = 0; top < rows.rows; top += kTurns) {
        const View some = rows.someRows(top, std::min(kTurns, rows.rows - top)).someColumns(first, own.rows);
        for (std::size_t i = own.rows; i-- > 0;) {
          const float* l = &own[i][first];
          const float inverse = -1 / l[i];
          for (std::size_t row = 0; row < some.rows; ++row)
            some[row][i] = choose(top + row, first + i, some[row][i] * inverse);
          for (std::size_t row = 0; row < some.rows; ++row) vectors_.addScaled(some[row][i], l, some[row].first(i));
        }
      }
      if (first == 0) break;
      panels_.assignTransposed(own.someColumns(0, first))
          .addProduct(1, rows.someColumns(first, own.rows), rows.someColumns(0, first));
    }
  }

 private:
  /// So many rows take turns, so that one need not wait for its last result.
  static constexpr std::size_t kTurns = 8;

  /// Takes from a strip's own columns what those before them explain.
  void eliminate(std::size_t index, View rows);

  const kernels::Vectors& vectors_ = kernels::active<kernels::Vectors>();
  std::vector<Matrix> strips_;
  Panels panels_{Panels::Precision::lengths};
};

}  // namespace quantscope::rounding
