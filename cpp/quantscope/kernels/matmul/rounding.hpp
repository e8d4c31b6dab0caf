#pragma once

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/matmul/scaling.hpp"

namespace quantscope::kernels {

/// Writes the codes of a multiple of eight activations under one scale, and returns their sum.
[[gnu::always_inline]] inline std::int32_t roundToCodes(const float* values, std::size_t count, float scale,
                                                        std::int16_t* codes) {
  const v128_t bias = held(kRoundingBias);
  const v128_t inverse = wasm_f32x4_splat(scale == 0 ? 0 : 1 / scale);
  const auto round = [&](const float* four) {
    return wasm_i32x4_sub(wasm_f32x4_add(wasm_f32x4_mul(wasm_v128_load(four), inverse), bias), bias);
  };
  v128_t sum = wasm_i32x4_splat(0);
#pragma nounroll
  for (const float* stop = values + count; values != stop; values += 8, codes += 8) {
    const v128_t words = wasm_i16x8_narrow_i32x4(round(values), round(values + 4));
    wasm_v128_store(codes, words);
    sum = wasm_i32x4_add(sum, wasm_i32x4_extadd_pairwise_i16x8(words));
  }
  return wasm_i32x4_extract_lane(across(sum, wasm_i32x4_add), 0);
}

}  // namespace quantscope::kernels
