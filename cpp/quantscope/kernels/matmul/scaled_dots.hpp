#pragma once

#include <wasm_simd128.h>

#include "quantscope/kernels/matmul/words.hpp"

namespace quantscope::kernels {

/// WordKernels::accumulate, for one row.
template <bool HasLacks = true>
[[gnu::always_inline]] inline void addScaledDots(const v128_t* dots, const RunScale& row, const RunUnits& units,
                                                 Lanes<float>& out) {
  const v128_t scale = wasm_v128_load32_splat(&row.scale);
  const v128_t mean = wasm_v128_load32_splat(&row.mean);
  for (int quad = 0; quad < 4; ++quad) {
    const auto of = [quad](const Lanes<float>& lanes) { return wasm_v128_load(&lanes[4 * quad]); };
    v128_t dot = wasm_f32x4_convert_i32x4(dots[quad]);
    if (HasLacks) dot = wasm_f32x4_add(dot, wasm_f32x4_mul(of(units.lack), mean));
    wasm_v128_store(&out[4 * quad],
                    wasm_f32x4_add(of(out), wasm_f32x4_mul(dot, wasm_f32x4_mul(of(units.unit), scale))));
  }
}

}  // namespace quantscope::kernels
