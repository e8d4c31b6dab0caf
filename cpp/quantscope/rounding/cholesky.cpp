#include "quantscope/rounding/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/matmul/scaling.hpp"

namespace quantscope::rounding {

Cholesky::Cholesky(std::size_t size) {
  for (std::size_t first = 0; first < size; first += kStripRows) {
    const std::size_t rows = std::min(kStripRows, size - first);
    strips_.emplace_back().resize(rows, first + rows);
  }
}

void Cholesky::eliminate(std::size_t index, View rows) {
  const std::size_t first = index * kStripRows;
  if (first == 0) return;
  panels_.assign(strip(index).someColumns(0, first))
      .addProduct(-1, rows.someColumns(0, first), rows.someColumns(first, strip(index).rows));
}

void Cholesky::factorise(std::size_t index, float leastPivot) {
  const auto dot = kernels::active<kernels::ScalingKernels>().dot;
  const std::size_t first = index * kStripRows;
  solve(strip(index).someColumns(0, first));
  eliminate(index, strip(index));
  const View square = strip(index).someColumns(first, strip(index).rows);
  for (std::size_t i = 0; i < square.rows; ++i) {
    float* row = square[i].data();
    // An entry of a true factor is at most 1 in size. The bound keeps any other from growing without limit.
    for (std::size_t j = 0; j < i; ++j) {
      row[j] = std::clamp((row[j] - dot(row, square[j].data(), j)) / square[j][j], -1.0F, 1.0F);
    }
    row[i] = std::sqrt(std::max(row[i] - dot(row, row, i), leastPivot));
  }
}

void Cholesky::solve(View rows) {
  Matrix transposed;
  for (std::size_t index = 0, first = 0; first < rows.columns; ++index, first += kStripRows) {
    eliminate(index, rows);
    transposed.assignTransposed(strip(index).someColumns(first, strip(index).rows));
    for (std::size_t top = 0; top < rows.rows; top += kTurns) {
      for (std::size_t i = 0; i < transposed.rows(); ++i) {
        const float* column = &transposed[i][i];
        for (std::size_t row = top; row < std::min(top + kTurns, rows.rows); ++row) {
          const std::span rest = rows[row].subspan(first + i, transposed.rows() - i);
          rest[0] /= column[0];
          vectors_.addScaled(-rest[0], column + 1, rest.subspan(1));
        }
      }
    }
  }
}

}  // namespace quantscope::rounding
