#include <wasm_simd128.h>

#include <algorithm>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/reduce/channel_peaks.hpp"

namespace quantscope::kernels {
namespace {

/// Magnitudes are ordered as their bits are, and an integer maximum is one instruction where a float one is several.
float raisePeaks(std::span<const float> values, float* peaks) {
  const v128_t infinity = held(0x7f800000);
  const v128_t unsign = held(0x7fffffff);
  v128_t largest = wasm_i32x4_const_splat(0);
  std::size_t i = 0;
#pragma clang loop unroll_count(4)
  for (; i + 4 <= values.size(); i += 4) {
    const v128_t bits = wasm_v128_and(wasm_v128_load(&values[i]), unsign);
    const v128_t magnitudes = wasm_v128_and(bits, wasm_i32x4_lt(bits, infinity));
    wasm_v128_store(peaks + i, wasm_i32x4_max(wasm_v128_load(peaks + i), magnitudes));
    largest = wasm_i32x4_max(largest, magnitudes);
  }
  largest = wasm_i32x4_max(largest, wasm_i32x4_shuffle(largest, largest, 2, 3, 0, 1));
  largest = wasm_i32x4_max(largest, wasm_i32x4_shuffle(largest, largest, 1, 0, 3, 2));
  return std::max(wasm_f32x4_extract_lane(largest, 0), ChannelPeaks::scalar.raise(values.subspan(i), peaks + i));
}

}  // namespace

const ChannelPeaks ChannelPeaks::simd = {raisePeaks};

}  // namespace quantscope::kernels
