#pragma once

#include <wasm_simd128.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

// What the SIMD kernels share.
namespace quantscope::kernels {

inline v128_t clampF32(v128_t x, v128_t low, v128_t high) { return wasm_f32x4_pmin(wasm_f32x4_pmax(x, low), high); }
inline v128_t loadAsF64(const float* two) { return wasm_f64x2_promote_low_f32x4(wasm_v128_load64_zero(two)); }

inline v128_t loadUnsignedBytes(const std::uint8_t* four) {
  return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(four)));
}

/// Interleaves the first or the second halves of two vectors, a byte at a time.
[[gnu::always_inline]] inline v128_t zipBytes(v128_t even, v128_t odd, int half) {
  if (half == 0) return wasm_i8x16_shuffle(even, odd, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  return wasm_i8x16_shuffle(even, odd, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

/// The same, 16 bits at a time.
[[gnu::always_inline]] inline v128_t zipWords(v128_t even, v128_t odd, int half) {
  if (half == 0) return wasm_i16x8_shuffle(even, odd, 0, 8, 1, 9, 2, 10, 3, 11);
  return wasm_i16x8_shuffle(even, odd, 4, 12, 5, 13, 6, 14, 7, 15);
}

/// The low 16 bits of each 32-bit lane of `even`, with those of `odd` above them.
[[gnu::always_inline]] inline v128_t joinLowHalves(v128_t even, v128_t odd) {
  return wasm_i16x8_shuffle(even, wasm_i32x4_shl(odd, 16), 0, 9, 2, 11, 4, 13, 6, 15);
}

/// Combines the four lanes into each of them.
template <class Combine>
v128_t across(v128_t lanes, Combine combine) {
  lanes = combine(lanes, wasm_i32x4_shuffle(lanes, lanes, 2, 3, 0, 1));
  return combine(lanes, wasm_i32x4_shuffle(lanes, lanes, 1, 0, 3, 2));
}

/// Calls `out(i, column i)` for the 4 × 4 lanes whose row i is `in(i)`.
template <class In, class Out>
[[gnu::always_inline]] inline void transposeFour(In in, Out out) {
  const v128_t topLeft = wasm_i32x4_shuffle(in(0), in(1), 0, 4, 1, 5);
  const v128_t topRight = wasm_i32x4_shuffle(in(0), in(1), 2, 6, 3, 7);
  const v128_t bottomLeft = wasm_i32x4_shuffle(in(2), in(3), 0, 4, 1, 5);
  const v128_t bottomRight = wasm_i32x4_shuffle(in(2), in(3), 2, 6, 3, 7);
  out(0, wasm_i64x2_shuffle(topLeft, bottomLeft, 0, 2));
  out(1, wasm_i64x2_shuffle(topLeft, bottomLeft, 1, 3));
  out(2, wasm_i64x2_shuffle(topRight, bottomRight, 0, 2));
  out(3, wasm_i64x2_shuffle(topRight, bottomRight, 1, 3));
}

/// Walks `count` values whose group changes after every `run` of them. `prepare(load)` returns the step for four
/// values, where `load(array)` gives their lanes of a per-group array; `single(i, group)` takes what is left of a run.
/// A run is taken `kUnroll` steps at a time while it can be.
template <std::size_t kUnroll = 1, class Prepare, class Single>
void sweep(std::size_t count, std::size_t run, Prepare prepare, Single single) {
  std::size_t i = 0;
  if (run == 1) {
    for (; i + 4 <= count; i += 4) prepare([i](const auto* array) { return wasm_v128_load(array + i); })(i);
  }
  for (std::size_t group = i; i < count; ++group) {
    const std::size_t end = i + std::min(run, count - i);
    const auto step = prepare([group](const auto* array) { return wasm_v128_load32_splat(array + group); });
    for (; kUnroll > 1 && i + 4 * kUnroll <= end; i += 4 * kUnroll) {
#pragma clang loop unroll(full)
      for (std::size_t next = 0; next < kUnroll; ++next) step(i + 4 * next);
    }
#pragma clang loop unroll(disable)
    for (; i + 4 <= end; i += 4) step(i);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; i < end; ++i) single(i, group);
  }
}

}  // namespace quantscope::kernels
