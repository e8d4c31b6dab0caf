#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/matmul/strassen.hpp"

// The blocks of A are its two tiles by the chunk's two halves, and those of B are the two halves by eight lanes each.
namespace quantscope::kernels {
namespace {

/// 4 rows × 8 lanes.
using Block = v128_t[2 * kTileRows];

/// Eight columns of a tile, as four steps.
void loadSteps(const ActivationChunk* tile, std::size_t column, v128_t (&steps)[4]) {
  transposeFour([&](int i) { return wasm_v128_load(tile[i].codes + column); },
                [&](int i, v128_t step) { steps[i] = step; });
}

void combineRows(std::span<const ActivationChunk> rows, std::size_t length, StrassenStep* out) {
  const std::size_t stride = length / 4;
  for (std::size_t first = 0; first < rows.size(); first += kStrassenRows, out += (kStrassenProducts - 1) * stride) {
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

template <bool Words>
void combineFrom(const std::uint8_t* near, std::size_t steps, v128_t* out) {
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
      for (std::size_t i = 0; i < kStrassenProducts; ++i) out[2 * steps * i + at + half] = sums[i];
    }
  }
}

void combineWeights(const std::uint8_t* weights, bool areWords, std::size_t length, StrassenWeights& out) {
  (areWords ? combineFrom<true> : combineFrom<false>)(weights, length / 4, reinterpret_cast<v128_t*>(out.words));
}

void multiply(const StrassenStep* steps, const StrassenWeights& combined, std::size_t length, DotTile* out) {
  const auto* weights = reinterpret_cast<const v128_t*>(combined.words);
  Block products[kStrassenProducts];
#pragma nounroll
  for (Block& product : products) {
    Block sums = {};
    const StrassenStep* end = steps + length / 4;
#pragma nounroll
    do {
      for (std::size_t i = 0; i < 2; ++i) {
        for (std::size_t row = 0; row < kTileRows; ++row) {
          const v128_t dot = wasm_i32x4_dot_i16x8(wasm_v128_load32_splat(steps->pairs[row]), weights[i]);
          sums[2 * row + i] = wasm_i32x4_add(sums[2 * row + i], dot);
        }
      }
      weights += 2;
    } while (++steps != end);
    for (std::size_t i = 0; i < 2 * kTileRows; ++i) product[i] = sums[i];
  }

  auto* top = reinterpret_cast<v128_t*>(out[0].dots);
  auto* bottom = reinterpret_cast<v128_t*>(out[1].dots);
#pragma nounroll
  for (std::size_t i = 0; i < 2 * kTileRows; i += 2, top += 4, bottom += 4) {
    for (std::size_t half = 0; half < 2; ++half) {
      const auto m = [&](int number) { return products[number - 1][i + half]; };
      top[half] = wasm_i32x4_add(wasm_i32x4_add(m(1), m(4)), wasm_i32x4_sub(m(7), m(5)));
      top[half + 2] = wasm_i32x4_add(m(3), m(5));
      bottom[half] = wasm_i32x4_add(m(2), m(4));
      bottom[half + 2] = wasm_i32x4_add(wasm_i32x4_sub(m(1), m(2)), wasm_i32x4_add(m(3), m(6)));
    }
  }
}

}  // namespace

const Strassen Strassen::simd = {kernels::combineRows, kernels::combineWeights, kernels::multiply};

}  // namespace quantscope::kernels
