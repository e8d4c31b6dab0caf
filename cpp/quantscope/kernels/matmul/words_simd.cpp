#include <utility>

#include "quantscope/kernels/matmul/rounding.hpp"
#include "quantscope/kernels/matmul/scaled_dots.hpp"

// Magnitudes are compared as integers, which sort as they do and are cheaper.
namespace quantscope::kernels {
namespace {

float quantize(const float* values, std::size_t length, std::size_t stepColumns, bool guards, ActivationChunk& out) {
  const v128_t magnitude = held(0x7FFFFFFF);
  v128_t squares = wasm_f32x4_splat(0);
  float peak = 0;
  float least = kGreatestPeak;
#pragma nounroll
  for (const float *at = values, *end = values + length; at != end;) {
    v128_t peaks = wasm_i32x4_splat(0);
#pragma nounroll
    for (const float* stop = at + kUnitColumns; at != stop; at += 4) {
      const v128_t four = wasm_v128_load(at);
      peaks = wasm_i32x4_max(peaks, wasm_v128_and(four, magnitude));
      squares = wasm_f32x4_add(squares, wasm_f32x4_mul(four, four));
    }
    const float local = wasm_f32x4_extract_lane(across(peaks, wasm_i32x4_max), 0);
    peak = std::max(peak, local);
    least = std::min(least, local);
  }
  const float scale =
      runScale(wasm_f32x4_extract_lane(across(squares, wasm_f32x4_add), 0), peak, guards ? least : peak);
  if (scale < 0) return scale;
  for (std::size_t step = 0, first = 0; first < length; ++step, first += stepColumns) {
    out.sums[step] = roundToCodes(values + first, stepColumns, scale, out.codes + first);
  }
  return scale;
}

void rowOfWords(const UnpackedChunk& chunk, std::size_t length, const ActivationChunk& row, DotTile& out) {
  const auto* words = reinterpret_cast<const v128_t*>(chunk.words);
  v128_t sums[4] = {};
#pragma nounroll
  for (const std::int16_t *codes = row.codes, *end = codes + length; codes != end; codes += 2, words += 4) {
    const v128_t pair = wasm_v128_load32_splat(codes);
    for (int quad = 0; quad < 4; ++quad)
      sums[quad] = wasm_i32x4_add(sums[quad], wasm_i32x4_dot_i16x8(pair, words[quad]));
  }
  for (int quad = 0; quad < 4; ++quad) wasm_v128_store(out.dots[0] + 4 * quad, sums[quad]);
}

template <bool HasLacks>
void accumulateRows(const DotTile* tiles, std::span<const RunScale> scales, const RunUnits& stated, Lanes<float>* out) {
  const RunUnits units = stated;  // A copy that the stores cannot alias.
  const auto* dots = reinterpret_cast<const v128_t*>(tiles);
#pragma nounroll
  for (const RunScale& row : scales) addScaledDots<HasLacks>(std::exchange(dots, dots + 4), row, units, *out++);
}

/// Words of f32 lack nothing, and whole models run on them.
void accumulate(const DotTile* tiles, std::span<const RunScale> scales, const RunUnits& units, Lanes<float>* out) {
  const auto* lacks = reinterpret_cast<const v128_t*>(&units.lack);
  const v128_t any = wasm_v128_or(wasm_v128_or(lacks[0], lacks[1]), wasm_v128_or(lacks[2], lacks[3]));
  if (wasm_v128_any_true(any)) return accumulateRows<true>(tiles, scales, units, out);
  accumulateRows<false>(tiles, scales, units, out);
}

}  // namespace

const WordKernels WordKernels::simd = {kernels::quantize, kernels::rowOfWords, kernels::accumulate};

}  // namespace quantscope::kernels
