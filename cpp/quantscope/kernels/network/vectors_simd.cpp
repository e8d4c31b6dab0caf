#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/network/vectors.hpp"

namespace quantscope::kernels {
namespace {

/// Replaces each value with `combine(value, its operand)`, which takes floats or vectors of them.
template <class Combine>
void update(const float* operands, std::span<float> values, Combine combine) {
  const auto load = [](const float* four) -> __f32x4 { return wasm_v128_load(four); };
  std::size_t i = 0;
#pragma unroll 2
  for (; i + 4 <= values.size(); i += 4) wasm_v128_store(&values[i], combine(load(&values[i]), load(operands + i)));
#pragma nounroll
  for (; i < values.size(); ++i) values[i] = combine(values[i], operands[i]);
}

void addScaled(float factor, const float* term, std::span<float> sum) {
  update(term, sum, [factor](auto value, auto x) { return value + factor * x; });
}

void multiply(const float* factors, std::span<float> product) {
  update(factors, product, [](auto value, auto x) { return value * x; });
}

void transpose(const float* from, std::size_t fromStride, std::size_t rows, std::size_t columns, float* to,
               std::size_t toStride) {
  if (rows % 4 != 0 || columns % 4 != 0)
    return Vectors::scalar.transpose(from, fromStride, rows, columns, to, toStride);
  for (std::size_t column = 0; column < columns; column += 4) {
#pragma nounroll
    for (std::size_t row = 0; row < rows; row += 4) {
      transposeFour([&](std::size_t i) { return wasm_v128_load(from + (row + i) * fromStride + column); },
                    [&](std::size_t i, v128_t four) { wasm_v128_store(to + (column + i) * toStride + row, four); });
    }
  }
}

}  // namespace

const Vectors Vectors::simd = {kernels::addScaled, kernels::multiply, kernels::transpose};

}  // namespace quantscope::kernels
