#include <wasm_simd128.h>

#include <algorithm>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/matmul/dots.hpp"

// Each step multiplies one pair of activations, broadcast, by that pair of columns of four rows of weights.
namespace quantscope::kernels {
namespace {

v128_t addDot(v128_t sum, v128_t a, v128_t b) { return wasm_i32x4_add(sum, wasm_i32x4_dot_i16x8(a, b)); }

/// `step(sum, near pair, far pair, codes)` adds four columns of four rows of a panel.
template <int Bits, class Step>
void sweepRow(const ActivationChunk& row, const std::uint8_t* first, const std::uint8_t* second, std::size_t length,
              std::size_t segment, ChunkDots* out, Step step) {
  const std::int16_t* codes = row.codes;
  const std::int16_t* end = codes + length;
  for (std::size_t index = 0; codes < end; ++index) {
    const v128_t start = wasm_i32x4_splat(Bits == 4 ? -8 * row.sums[index] : 0);
    v128_t sums[2][4] = {{start, start, start, start}, {start, start, start, start}};
    const std::int16_t* stop = std::min(codes + segment, end);
#pragma nounroll
    do {
      const v128_t near = wasm_v128_load32_splat(codes);
      const v128_t far = wasm_v128_load32_splat(codes + 2);
      for (int i = 0; i < 4; ++i) sums[0][i] = step(sums[0][i], near, far, first + 8 * i);
      for (int i = 0; i < 4; ++i) sums[1][i] = step(sums[1][i], near, far, second + 8 * i);
      codes += 4;
      first += 8 * Bits;
      second += 8 * Bits;
    } while (codes != stop);
    for (int i = 0; i < 8; ++i) wasm_v128_store(out[i / 4][index].dots[0] + i % 4 * 4, sums[i / 4][i % 4]);
  }
}

void rowOfBytes(const ActivationChunk& row, const std::uint8_t* first, const std::uint8_t* second, std::size_t length,
                std::size_t segment, ChunkDots* out) {
  sweepRow<8>(row, first, second, length, segment, out,
              [](v128_t sum, v128_t near, v128_t far, const std::uint8_t* at) {
                return addDot(addDot(sum, near, wasm_i16x8_load8x8(at)), far, wasm_i16x8_load8x8(at + 32));
              });
}

void rowOfNibbles(const ActivationChunk& row, const std::uint8_t* first, const std::uint8_t* second, std::size_t length,
                  std::size_t segment, ChunkDots* out) {
  const v128_t low = held(0x000F000F);
  sweepRow<4>(row, first, second, length, segment, out,
              [low](v128_t sum, v128_t near, v128_t far, const std::uint8_t* at) {
                const v128_t both = wasm_u16x8_load8x8(at);
                return addDot(addDot(sum, near, wasm_v128_and(both, low)), far, wasm_u16x8_shr(both, 4));
              });
}

void widenBytes(const std::uint8_t* codes, std::size_t length, UnpackedChunk& out) {
  std::uint8_t* to = out.bytes();
  for (const std::uint8_t* end = codes + length * kPanelRows; codes != end; codes += 64, to += 128) {
    for (int i = 0; i < 8; ++i) wasm_v128_store(to + 16 * i, wasm_i16x8_load8x8(codes + 8 * i));
  }
}

void widenNibbles(const std::uint8_t* codes, std::size_t length, UnpackedChunk& out) {
  const v128_t low = held(0x000F000F);
  const v128_t eight = held(0x00080008);
  std::uint8_t* to = out.bytes();
  for (const std::uint8_t* end = codes + length * kPanelRows / 2; codes != end; codes += 32, to += 128) {
    for (int i = 0; i < 4; ++i) {
      const v128_t both = wasm_u16x8_load8x8(codes + 8 * i);
      wasm_v128_store(to + 16 * i, wasm_i16x8_sub(wasm_v128_and(both, low), eight));
      wasm_v128_store(to + 64 + 16 * i, wasm_i16x8_sub(wasm_u16x8_shr(both, 4), eight));
    }
  }
}

/// 4 × 8 sums at a time, which with their operands is what x86-64's registers hold, so a panel takes two passes.
/// The engine unrolls the loop in order. Unrolled here, it is reordered by sum and spills, which halves its speed.
template <bool Packed>
void tileOf(const ActivationChunk* rows, const std::uint8_t* weights, std::size_t length, std::size_t segment,
            DotTile* out) {
  constexpr std::size_t kLine = Packed ? 32 : 64;
#pragma nounroll
  for (std::size_t half = 0; half < 2; ++half) {
    const std::uint8_t* words = weights + kLine / 2 * half;
    const std::uint8_t* codes = codeBytes(rows);
    DotTile* tile = out;
    for (const std::uint8_t* end = codes + 2 * length; codes < end; ++tile) {
      v128_t sums[kTileRows][2] = {};
      const std::uint8_t* stop = std::min(codes + 2 * segment, end);
#pragma nounroll
      do {
        const v128_t left = Packed ? wasm_i16x8_load8x8(words) : wasm_v128_load(words);
        const v128_t right = Packed ? wasm_i16x8_load8x8(words + 8) : wasm_v128_load(words + 16);
        const auto pair = [&](std::size_t row) {
          return wasm_v128_load32_splat(codes + row * sizeof(ActivationChunk));
        };
        for (std::size_t row = 0; row < kTileRows; ++row) sums[row][0] = addDot(sums[row][0], pair(row), left);
        for (std::size_t row = 0; row < kTileRows; ++row) sums[row][1] = addDot(sums[row][1], pair(row), right);
        codes += 4;
        words += kLine;
      } while (codes != stop);
      for (std::size_t row = 0; row < kTileRows; ++row) {
        for (int i = 0; i < 2; ++i) wasm_v128_store(tile->dots[row] + 8 * half + 4 * i, sums[row][i]);
      }
    }
  }
}

}  // namespace

[[gnu::weak]] const Product kSimdNibbles = {nullptr, rowOfNibbles, widenNibbles, tileOf<false>, nullptr};

const DotKernels DotKernels::simd = {{nullptr, rowOfBytes, widenBytes, tileOf<false>, tileOf<true>}, kSimdNibbles};

}  // namespace quantscope::kernels
