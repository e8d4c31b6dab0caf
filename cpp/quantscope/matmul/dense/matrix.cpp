#include "quantscope/matmul/dense/matrix.hpp"

#include <algorithm>

#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"

namespace quantscope {

void Matrix::clear(std::size_t rows, std::size_t columns) {
  resize(rows, columns);
  std::ranges::fill(all(), 0.0F);
}

void Matrix::assign(View from) {
  resize(from.rows, from.columns);
  for (std::size_t row = 0; row < from.rows; ++row) std::ranges::copy(from[row], (*this)[row].begin());
}

void Matrix::assignTransposed(View from) {
  // A cache line of each row at a time.
  constexpr std::size_t kBand = 16;
  resize(from.columns, from.rows);
  for (std::size_t first = 0; first < from.rows; first += kBand) {
    const View band = from.someRows(first, std::min(kBand, from.rows - first));
    for (std::size_t column = 0; column < from.columns; ++column) {
      float* to = &(*this)[column][first];
      for (std::size_t row = 0; row < band.rows; ++row) to[row] = band[row][column];
    }
  }
}

void addScaled(float factor, View term, View sum) {
  const auto kernel = kernels::active<kernels::Vectors>().addScaled;
  for (std::size_t row = 0; row < sum.rows; ++row) kernel(factor, term[row].data(), sum[row]);
}

}  // namespace quantscope
