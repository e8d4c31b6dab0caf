#pragma once

#include <algorithm>

#include "quantscope/matmul/dense/matrix.hpp"
#include "support.hpp"

namespace quantscope::test {

inline Matrix matrixOf(const std::vector<float>& values, std::size_t columns) {
  Matrix matrix;
  matrix.resize(values.size() / columns, columns);
  std::ranges::copy(values, matrix.all().begin());
  return matrix;
}

inline std::vector<float> valuesOf(const Matrix& matrix) { return {matrix.all().begin(), matrix.all().end()}; }

inline double dotOf(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

}  // namespace quantscope::test
