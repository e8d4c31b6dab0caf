#include <algorithm>

#include "quantscope/kernels/network/formulas.hpp"

namespace quantscope::kernels {
namespace {

float largest(std::span<const float> values) { return std::ranges::max(values); }

float exponentiate(std::span<const float> values, float shift, float scale, float* out) {
  const Exponential<OneLane> exponential;
  float sums[4] = {};
  for (std::size_t i = 0; i < values.size(); ++i) sums[i % 4] += out[i] = exponential((values[i] - shift) * scale);
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

void apply(Curve curve, std::span<float> values) {
  withCurve(curve, [&]<Curve Which>() {
    for (float& value : values) value = curveAt<OneLane, Which>(value, {});
  });
}

}  // namespace

const Curves Curves::scalar = {kernels::largest, kernels::exponentiate, kernels::apply};

}  // namespace quantscope::kernels
