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

}  // namespace

const Vectors Vectors::simd = {kernels::addScaled, kernels::multiply};

}  // namespace quantscope::kernels
