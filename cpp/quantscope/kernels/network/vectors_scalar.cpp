#include "quantscope/kernels/network/vectors.hpp"

namespace quantscope::kernels {
namespace {

void addScaled(float factor, const float* term, std::span<float> sum) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
}

void multiply(const float* factors, std::span<float> product) {
  for (std::size_t i = 0; i < product.size(); ++i) product[i] *= factors[i];
}

void transpose(const float* from, std::size_t fromStride, std::size_t rows, std::size_t columns, float* to,
               std::size_t toStride) {
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < rows; ++row) to[column * toStride + row] = from[row * fromStride + column];
  }
}

}  // namespace

const Vectors Vectors::scalar = {kernels::addScaled, kernels::multiply, kernels::transpose};

}  // namespace quantscope::kernels
