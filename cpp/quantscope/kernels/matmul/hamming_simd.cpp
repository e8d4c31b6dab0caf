#include <wasm_simd128.h>

#include <algorithm>

#include "quantscope/kernels/matmul/hamming.hpp"

namespace quantscope::kernels {
namespace {

/// Each step adds at most 8 to a byte of counts.
constexpr std::size_t kMostLines = 255 / 8 * kHammingLines;

/// Adds three bits in each place. `sum` keeps the low bit, and the carry is returned.
[[gnu::always_inline]] inline v128_t addBits(v128_t& sum, v128_t a, v128_t b) {
  const v128_t half = wasm_v128_xor(a, b);
  const v128_t carry = wasm_v128_or(wasm_v128_and(a, b), wasm_v128_and(half, sum));
  sum = wasm_v128_xor(half, sum);
  return carry;
}

/// On x86 a popcnt takes several instructions, so eight lines are first added by carry-save adders and share one.
void distances(const std::uint8_t* a, const std::uint8_t* b, std::size_t lines, float* out) {
  const v128_t zero = wasm_i32x4_splat(0);
  const auto line = [&](int i) { return wasm_v128_xor(wasm_v128_load(a + 16 * i), wasm_v128_load(b + 16 * i)); };
  v128_t totals[4] = {zero, zero, zero, zero};
  while (lines > 0) {
    const std::size_t count = std::min(lines, kMostLines);
    lines -= count;
    v128_t ones = zero;
    v128_t twos = zero;
    v128_t fours = zero;
    v128_t eights = zero;
    const auto addFour = [&](int i) {
      const v128_t first = addBits(ones, line(i), line(i + 1));
      return addBits(twos, first, addBits(ones, line(i + 2), line(i + 3)));
    };
#pragma nounroll
    for (const std::uint8_t* end = a + 16 * count; a != end; a += 16 * kHammingLines, b += 16 * kHammingLines) {
      const v128_t first = addFour(0);
      eights = wasm_i8x16_add(eights, wasm_i8x16_popcnt(addBits(fours, first, addFour(4))));
    }
    v128_t rest = wasm_i8x16_popcnt(fours);
    rest = wasm_i8x16_add(wasm_i8x16_add(rest, rest), wasm_i8x16_popcnt(twos));
    rest = wasm_i8x16_add(wasm_i8x16_add(rest, rest), wasm_i8x16_popcnt(ones));
    const v128_t halves[] = {
        wasm_i16x8_add(wasm_i16x8_shl(wasm_u16x8_extend_low_u8x16(eights), 3), wasm_u16x8_extend_low_u8x16(rest)),
        wasm_i16x8_add(wasm_i16x8_shl(wasm_u16x8_extend_high_u8x16(eights), 3), wasm_u16x8_extend_high_u8x16(rest))};
    for (int i = 0; i < 2; ++i) {
      totals[2 * i] = wasm_i32x4_sub(totals[2 * i], wasm_u32x4_extend_low_u16x8(halves[i]));
      totals[2 * i + 1] = wasm_i32x4_sub(totals[2 * i + 1], wasm_u32x4_extend_high_u16x8(halves[i]));
    }
  }
  for (int i = 0; i < 4; ++i) wasm_v128_store(out + 4 * i, wasm_f32x4_convert_i32x4(totals[i]));
}

}  // namespace

const Hamming Hamming::simd = {kernels::distances};

}  // namespace quantscope::kernels
