#include <wasm_simd128.h>

#include <algorithm>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/matmul/dots.hpp"

// The relaxed dot product multiplies 16 pairs of bytes, and is the same on every CPU while its second operand is
// within 0–127, as a stored nibble is. A segment is summed in 16 bits, starting from −8 × its activations' sum: the
// running sum may wrap, but the final one fits (see kNibbleSegment), so it is exact.
namespace quantscope::kernels {
namespace {

v128_t addDot(v128_t sum, v128_t activations, v128_t nibbles) {
  return wasm_i16x8_add(sum, wasm_i16x8_relaxed_dot_i8x16_i7x16(activations, nibbles));
}

void store(std::int32_t* out, v128_t left, v128_t right) {
  wasm_v128_store(out, wasm_i32x4_extend_low_i16x8(left));
  wasm_v128_store(out + 4, wasm_i32x4_extend_high_i16x8(left));
  wasm_v128_store(out + 8, wasm_i32x4_extend_low_i16x8(right));
  wasm_v128_store(out + 12, wasm_i32x4_extend_high_i16x8(right));
}

/// Each pair of codes becomes two bytes and each start 16 bits, twice over, since a 32-bit broadcast costs only a load.
void narrowPairs(ActivationChunk& row, std::size_t length) {
  for (std::int16_t* codes = row.codes; codes != row.codes + length; codes += 8) {
    const v128_t words = wasm_v128_load(codes);
    wasm_v128_store(codes, wasm_i8x16_shuffle(words, words, 0, 2, 0, 2, 4, 6, 4, 6, 8, 10, 8, 10, 12, 14, 12, 14));
  }
  for (std::size_t index = 0; index < kChunkSegments; index += 4) {
    const v128_t starts = wasm_i32x4_neg(wasm_i32x4_shl(wasm_v128_load(row.sums + index), 3));
    wasm_v128_store(row.starts + index, wasm_i16x8_shuffle(starts, starts, 0, 0, 2, 2, 4, 4, 6, 6));
  }
}

void rowOfNibbles(const ActivationChunk& row, const std::uint8_t* first, const std::uint8_t* second, std::size_t length,
                  std::size_t segment, ChunkDots* out) {
  const v128_t low = held(0x0F0F0F0F);
  const std::int16_t* codes = row.codes;
  const std::int16_t* end = codes + length;
  for (std::size_t index = 0; codes < end; ++index) {
    const v128_t start = wasm_v128_load32_splat(&row.starts[index]);
    v128_t sums[4] = {start, start, start, start};
    const std::int16_t* stop = std::min(codes + segment, end);
#pragma nounroll
    do {
      for (int line = 0; line < 2; ++line) {
        const v128_t near = wasm_v128_load32_splat(codes + 4 * line);
        const v128_t far = wasm_v128_load32_splat(codes + 4 * line + 2);
        for (int i = 0; i < 4; ++i) {
          const v128_t both = wasm_v128_load((i < 2 ? first : second) + 32 * line + i % 2 * 16);
          sums[i] = addDot(sums[i], near, wasm_v128_and(both, low));
          sums[i] = addDot(sums[i], far, wasm_v128_and(wasm_u16x8_shr(both, 4), low));
        }
      }
      codes += 8;
      first += 64;
      second += 64;
    } while (codes != stop);
    store(out[0][index].dots[0], sums[0], sums[1]);
    store(out[1][index].dots[0], sums[2], sums[3]);
  }
}

void splitNibbles(const std::uint8_t* codes, std::size_t length, UnpackedChunk& out) {
  const v128_t low = held(0x0F0F0F0F);
  std::uint8_t* to = out.bytes();
  for (const std::uint8_t* end = codes + length * kPanelRows / 2; codes != end; codes += 32, to += 64) {
    for (int i = 0; i < 2; ++i) {
      const v128_t both = wasm_v128_load(codes + 16 * i);
      wasm_v128_store(to + 16 * i, wasm_v128_and(both, low));
      wasm_v128_store(to + 32 + 16 * i, wasm_v128_and(wasm_u16x8_shr(both, 4), low));
    }
  }
}

void tileOfBytes(const ActivationChunk* rows, const std::uint8_t* weights, std::size_t length, std::size_t segment,
                 DotTile* out) {
  const std::uint8_t* codes = codeBytes(rows);
  const std::uint8_t* end = codes + 2 * length;
  for (std::size_t index = 0; codes < end; ++index) {
    v128_t sums[kTileRows][2];
    for (std::size_t row = 0; row < kTileRows; ++row)
      sums[row][0] = sums[row][1] = wasm_v128_load32_splat(&rows[row].starts[index]);
    const std::uint8_t* stop = std::min(codes + 2 * segment, end);
#pragma nounroll
    do {
      const v128_t left = wasm_v128_load(weights);
      const v128_t right = wasm_v128_load(weights + 16);
      for (std::size_t row = 0; row < kTileRows; ++row) {
        const v128_t a = wasm_v128_load32_splat(codes + row * sizeof(ActivationChunk));
        sums[row][0] = addDot(sums[row][0], a, left);
        sums[row][1] = addDot(sums[row][1], a, right);
      }
      codes += 4;
      weights += 32;
    } while (codes != stop);
    for (std::size_t row = 0; row < kTileRows; ++row) store(out[index].dots[row], sums[row][0], sums[row][1]);
  }
}

}  // namespace

const Product kSimdNibbles = {narrowPairs, rowOfNibbles, splitNibbles, tileOfBytes, nullptr};

}  // namespace quantscope::kernels
