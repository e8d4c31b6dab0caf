#include "quantscope/matmul/dense/matrix.hpp"

#include <algorithm>

#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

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
  resize(from.columns, from.rows);
  transpose(from, view());
}

double meanSquare(std::span<const float> row) {
  return kernels::active<kernels::Reduce>().moments(row, 0).second / static_cast<double>(row.size());
}

void transpose(View from, View to) {
  // A cache line of each row at a time.
  constexpr std::size_t kBand = 16;
  const auto kernel = kernels::active<kernels::Vectors>().transpose;
  for (std::size_t first = 0; first < from.rows; first += kBand) {
    kernel(from[first].data(), from.stride, std::min(kBand, from.rows - first), from.columns, to.first + first,
           to.stride);
  }
}

void addScaled(float factor, View term, View sum) {
  const auto kernel = kernels::active<kernels::Vectors>().addScaled;
  for (std::size_t row = 0; row < sum.rows; ++row) kernel(factor, term[row].data(), sum[row]);
}

}  // namespace quantscope
