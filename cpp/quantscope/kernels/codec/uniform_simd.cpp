#include "quantscope/kernels/codec/uniform.hpp"
#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"

namespace quantscope::kernels {
namespace {

v128_t roundLanes(Rounding rounding, v128_t x) {
  const v128_t half = wasm_f32x4_const_splat(0.5F);
  const v128_t one = wasm_f32x4_const_splat(1.0F);
  if (rounding == Rounding::up) {
    const v128_t nearest = wasm_f32x4_nearest(x);
    return wasm_f32x4_add(nearest, wasm_v128_and(wasm_f32x4_eq(wasm_f32x4_sub(x, nearest), half), one));
  }
  const v128_t whole = wasm_f32x4_trunc(x);
  if (rounding == Rounding::zero) return whole;
  const v128_t outward = wasm_v128_or(one, wasm_v128_and(x, wasm_f32x4_const_splat(-0.0F)));
  return wasm_f32x4_add(whole, wasm_v128_and(wasm_f32x4_ge(wasm_f32x4_abs(wasm_f32x4_sub(x, whole)), half), outward));
}

/// Adding 1.5 × 2^23 rounds to even and leaves the integer in the low bits. That needs |x| < 2^22, so clamping is
/// first.
template <bool kToEven, class Code>
void quantizeWith(std::span<const float> values, const Runs& givenRuns, const CodeRange& givenRange, Code* codes) {
  // Copies that the stores cannot alias.
  const Runs runs = givenRuns;
  const CodeRange range = givenRange;
  const v128_t rounder = held(0x1.8p23F);
  const v128_t lowBytes = held(0x0C080400);
  const auto prepare = [&](auto load) {
    const v128_t scale = load(runs.scales);
    const v128_t offset = load(runs.offsets);
    const v128_t zero = load(runs.zeroPoints);
    const v128_t low = wasm_f32x4_convert_i32x4(wasm_i32x4_sub(wasm_i32x4_splat(range.low), zero));
    const v128_t high = wasm_f32x4_convert_i32x4(wasm_i32x4_sub(wasm_i32x4_splat(range.high), zero));
    const v128_t bias = wasm_i32x4_sub(zero, rounder);
    return [=](std::size_t i) {
      v128_t x = clampF32(wasm_f32x4_div(wasm_f32x4_sub(wasm_v128_load(&values[i]), offset), scale), low, high);
      if constexpr (!kToEven) x = roundLanes(range.rounding, x);
      const v128_t four = wasm_i32x4_add(wasm_f32x4_add(x, rounder), bias);
      if constexpr (sizeof(Code) == 1) {
        wasm_v128_store32_lane(codes + i, wasm_i8x16_swizzle(four, lowBytes), 0);
      } else {
        wasm_v128_store(codes + i, four);
      }
    };
  };
  sweep<kToEven ? 4 : 1>(values.size(), runs.length, prepare, [&](std::size_t i, std::size_t group) {
    codes[i] = static_cast<Code>(quantizeOne(values[i], runs, group, range));
  });
}

void quantizeSimd(std::span<const float> values, const Runs& runs, const CodeRange& range, std::int32_t* codes) {
  (range.rounding == Rounding::even ? quantizeWith<true, std::int32_t>
                                    : quantizeWith<false, std::int32_t>)(values, runs, range, codes);
}

void dequantizeSimd(std::span<const std::int32_t> codes, const Runs& given, float* values) {
  const Runs runs = given;  // A copy that the stores cannot alias.
  const v128_t high = held(std::numeric_limits<float>::max());
  const v128_t low = wasm_f32x4_neg(high);
  const auto prepare = [&](auto load) {
    return [=, scale = load(runs.scales), offset = load(runs.offsets), zero = load(runs.zeroPoints)](std::size_t i) {
      const v128_t steps = wasm_f32x4_convert_i32x4(wasm_i32x4_sub(wasm_v128_load(&codes[i]), zero));
      wasm_v128_store(values + i, clampF32(wasm_f32x4_add(offset, wasm_f32x4_mul(scale, steps)), low, high));
    };
  };
  sweep<4>(codes.size(), runs.length, prepare,
           [&](std::size_t i, std::size_t group) { values[i] = dequantizeOne(codes[i], runs, group); });
}

}  // namespace

const Uniform Uniform::simd{quantizeSimd, quantizeWith<true, std::uint8_t>, dequantizeSimd};

}  // namespace quantscope::kernels
