#include <wasm_simd128.h>

#include "quantscope/kernels/matmul/strassen.hpp"

// The blocks of A are its two tiles by the chunk's two halves, and those of B are the two halves by eight lanes each.
namespace quantscope::kernels {
namespace {

constexpr std::size_t kMostSteps = kChunkColumns / 4;

/// 4 rows × 8 lanes.
using Block = v128_t[2 * kTileRows];

/// Eight columns of a tile, as four steps.
void loadSteps(const ActivationChunk* tile, std::size_t column, v128_t (&steps)[4]) {
  const auto row = [&](int i) { return wasm_v128_load(tile[i].codes + column); };
  const v128_t nearTop = wasm_i32x4_shuffle(row(0), row(1), 0, 4, 1, 5);
  const v128_t nearBottom = wasm_i32x4_shuffle(row(2), row(3), 0, 4, 1, 5);
  const v128_t farTop = wasm_i32x4_shuffle(row(0), row(1), 2, 6, 3, 7);
  const v128_t farBottom = wasm_i32x4_shuffle(row(2), row(3), 2, 6, 3, 7);
  steps[0] = wasm_i64x2_shuffle(nearTop, nearBottom, 0, 2);
  steps[1] = wasm_i64x2_shuffle(nearTop, nearBottom, 1, 3);
  steps[2] = wasm_i64x2_shuffle(farTop, farBottom, 0, 2);
  steps[3] = wasm_i64x2_shuffle(farTop, farBottom, 1, 3);
}

void combineRows(std::span<const ActivationChunk> rows, std::size_t length, StrassenStep* out) {
  const std::size_t stride = strassenSteps(rows.size(), length) / kStrassenProducts;
  for (std::size_t first = 0; first < rows.size(); first += kStrassenRows) {
    for (std::size_t column = 0; column < length / 2; column += 8) {
      v128_t blocks[4][4];
#pragma nounroll
      for (std::size_t i = 0; i < 4; ++i)
        loadSteps(&rows[first + i / 2 * kTileRows], column + i % 2 * length / 2, blocks[i]);
#pragma nounroll
      for (std::size_t step = 0; step < 4; ++step, ++out) {
        const v128_t a11 = blocks[0][step];
        const v128_t a12 = blocks[1][step];
        const v128_t a21 = blocks[2][step];
        const v128_t a22 = blocks[3][step];
        const v128_t sums[] = {wasm_i16x8_add(a11, a22), wasm_i16x8_add(a21, a22), a11, a22, wasm_i16x8_add(a11, a12),
                               wasm_i16x8_sub(a21, a11), wasm_i16x8_sub(a12, a22)};
        for (std::size_t i = 0; i < kStrassenProducts; ++i) wasm_v128_store(out + i * stride, sums[i]);
      }
    }
  }
}

/// Each is padded by a cache line, so that the seven are not all written to one set of the cache.
using WeightSums = v128_t[kStrassenProducts][2 * kMostSteps + 4];

template <bool Words>
void combineWeights(const std::uint8_t* near, std::size_t steps, WeightSums& out) {
  constexpr std::size_t kQuad = Words ? 16 : 8;
  const auto load = [](const std::uint8_t* line, std::size_t quad) {
    return Words ? wasm_v128_load(line + kQuad * quad) : wasm_i16x8_load8x8(line + kQuad * quad);
  };
  const std::uint8_t* far = near + 4 * kQuad * steps;
#pragma nounroll
  for (std::size_t at = 0; at < 2 * steps; at += 2, near += 4 * kQuad, far += 4 * kQuad) {
    for (std::size_t half = 0; half < 2; ++half) {
      const v128_t b11 = load(near, half);
      const v128_t b12 = load(near, half + 2);
      const v128_t b21 = load(far, half);
      const v128_t b22 = load(far, half + 2);
      const v128_t sums[] = {wasm_i16x8_add(b11, b22), b11, wasm_i16x8_sub(b12, b22),
                             wasm_i16x8_sub(b21, b11), b22, wasm_i16x8_add(b11, b12),
                             wasm_i16x8_add(b21, b22)};
      for (std::size_t i = 0; i < kStrassenProducts; ++i) out[i][at + half] = sums[i];
    }
  }
}

[[gnu::noinline]] void multiplyBlocks(const StrassenStep* steps, const v128_t* weights, std::size_t count, Block& out) {
  Block sums = {};
  const StrassenStep* end = steps + count;
#pragma nounroll
  do {
    for (std::size_t row = 0; row < kTileRows; ++row) {
      const v128_t a = wasm_v128_load32_splat(steps->pairs[row]);
      for (std::size_t i = 0; i < 2; ++i) {
        sums[2 * row + i] = wasm_i32x4_add(sums[2 * row + i], wasm_i32x4_dot_i16x8(a, weights[i]));
      }
    }
    weights += 2;
  } while (++steps != end);
  for (std::size_t i = 0; i < 2 * kTileRows; ++i) out[i] = sums[i];
}

void multiplyPanel(const StrassenStep* steps, std::size_t rows, const std::uint8_t* codes, bool areWords,
                   std::size_t length, DotTile* out) {
  const std::size_t groups = rows / kStrassenRows;
  const std::size_t count = length / 4;
  WeightSums weights;
  (areWords ? combineWeights<true> : combineWeights<false>)(codes, count, weights);

  // One sum of weights at a time, so that it stays in the first-level cache for all the rows.
  Block products[kMostStrassenRows / kStrassenRows][kStrassenProducts];
#pragma nounroll
  for (std::size_t i = 0; i < kStrassenProducts; ++i) {
#pragma nounroll
    for (std::size_t group = 0; group < groups; ++group, steps += count)
      multiplyBlocks(steps, weights[i], count, products[group][i]);
  }

  for (std::size_t group = 0; group < groups; ++group, out += 2) {
    const auto& [m1, m2, m3, m4, m5, m6, m7] = products[group];
#pragma nounroll
    for (std::size_t i = 0; i < 2 * kTileRows; ++i) {
      std::int32_t* top = out[0].dots[i / 2] + i % 2 * 4;
      std::int32_t* bottom = out[1].dots[i / 2] + i % 2 * 4;
      wasm_v128_store(top, wasm_i32x4_add(wasm_i32x4_add(m1[i], m4[i]), wasm_i32x4_sub(m7[i], m5[i])));
      wasm_v128_store(top + 8, wasm_i32x4_add(m3[i], m5[i]));
      wasm_v128_store(bottom, wasm_i32x4_add(m2[i], m4[i]));
      wasm_v128_store(bottom + 8, wasm_i32x4_add(wasm_i32x4_sub(m1[i], m2[i]), wasm_i32x4_add(m3[i], m6[i])));
    }
  }
}

}  // namespace

const Strassen Strassen::simd = {combineRows, multiplyPanel};

}  // namespace quantscope::kernels
