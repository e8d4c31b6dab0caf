#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/network/formulas.hpp"

namespace quantscope::kernels {
namespace {

struct FourLanes {
  using Float = __f32x4;
  using Bits = __u32x4;
  static Float all(float x) { return held(x); }
  static Float max(Float x, Float limit) { return wasm_f32x4_pmax(x, limit); }
  static Float min(Float x, Float limit) { return wasm_f32x4_pmin(x, limit); }
  static Float abs(Float x) { return wasm_f32x4_abs(x); }
};

FourLanes::Float load(const float* four) { return wasm_v128_load(four); }

float largest(std::span<const float> values) {
  if (values.size() < 4) return Curves::scalar.largest(values);
  v128_t most = wasm_v128_load(values.last(4).data());
  for (std::size_t i = 0; i + 4 <= values.size(); i += 4) most = wasm_f32x4_pmax(most, wasm_v128_load(&values[i]));
  return wasm_f32x4_extract_lane(across(most, wasm_f32x4_pmax), 0);
}

float exponentiate(std::span<const float> values, float shift, float scale, float* out) {
  const Exponential<FourLanes> exponential;
  FourLanes::Float sums = {};
  std::size_t i = 0;
#pragma nounroll
  for (; i + 4 <= values.size(); i += 4) {
    const FourLanes::Float powers = exponential((load(&values[i]) - shift) * scale);
    wasm_v128_store(out + i, powers);
    sums += powers;
  }
  for (; i < values.size(); ++i) sums[i % 4] += out[i] = Exponential<OneLane>()((values[i] - shift) * scale);
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

void apply(Curve curve, std::span<float> values) {
  const std::size_t whole = values.size() / 4 * 4;
  const Exponential<FourLanes> exponential;
  withCurve(curve, [&]<Curve Which>() {
#pragma nounroll
    for (std::size_t i = 0; i < whole; i += 4)
      wasm_v128_store(&values[i], curveAt<FourLanes, Which>(load(&values[i]), exponential));
  });
  Curves::scalar.apply(curve, values.subspan(whole));
}

}  // namespace

const Curves Curves::simd = {kernels::largest, kernels::exponentiate, kernels::apply};

}  // namespace quantscope::kernels
