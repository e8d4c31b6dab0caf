#include "quantscope/kernels/matmul/levels.hpp"
#include "quantscope/kernels/matmul/rounding.hpp"

// Magnitudes are compared as integers, which sort as they do and are cheaper.
namespace quantscope::kernels {
namespace {

struct PlainOps {
  static v128_t scale(v128_t levels, v128_t gains) { return wasm_i16x8_q15mulr_sat(levels, gains); }
  static v128_t lookUp(v128_t table, v128_t codes) { return wasm_i8x16_swizzle(table, codes); }
};

constexpr std::uint32_t kSigns = 0xFFFF0001;

/// Each low half, and then its negative.
v128_t alternating(v128_t low, v128_t signs) {
  return wasm_i16x8_mul(wasm_i16x8_shuffle(low, low, 0, 0, 2, 2, 4, 4, 6, 6), signs);
}

bool quantize(const float* values, std::size_t length, std::size_t stepColumns, ActivationChunk& out) {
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
  const float scale = runScale(wasm_f32x4_extract_lane(across(squares, wasm_f32x4_add), 0), peak, least);
  if (scale < 0) return false;
  out.scales[0] = scale;
  for (std::size_t first = 0; first < length; first += stepColumns) {
    out.sums[first / stepColumns] = roundToCodes(values + first, stepColumns, scale, held(kSigns), out.codes + first);
  }
  return true;
}

template <bool Offsets>
bool fitQuads(const RunGrids& grids, WordGrids& out) {
  const v128_t magnitude = held(0x7FFFFFFF);
  const v128_t bias = held(kRoundingBias);
  const v128_t reach = wasm_f32x4_splat(grids.reach);
  const v128_t centre = wasm_f32x4_splat(grids.centre);
  const std::size_t steps = grids.steps;
  const RunGrids from = grids;
#pragma nounroll
  for (std::size_t lane = 0; lane < kPanelRows; lane += 4) {
    v128_t squares = wasm_f32x4_splat(0);
    v128_t peak = squares;
    v128_t least = wasm_f32x4_splat(kGreatestPeak);
    // The amplitudes and the middles wait where their gains and offsets will be.
#pragma nounroll
    for (std::size_t step = 0; step < steps; ++step) {
      const v128_t scale = wasm_v128_load(&from.scales[from.groups[step]][lane]);
      const v128_t amplitude = wasm_f32x4_mul(scale, reach);
      v128_t local = wasm_v128_and(amplitude, magnitude);
      if constexpr (Offsets) {
        const v128_t middle =
            wasm_f32x4_add(wasm_f32x4_mul(scale, centre), wasm_v128_load(&from.offsets[from.groups[step]][lane]));
        local = wasm_f32x4_add(local, wasm_v128_and(middle, magnitude));
        wasm_v128_store(&out.offsets[step][lane], middle);
      }
      wasm_v128_store(&out.gains[step][lane], amplitude);
      squares = wasm_f32x4_add(squares, wasm_f32x4_mul(local, local));
      peak = wasm_i32x4_max(peak, local);
      least = wasm_i32x4_min(least, local);
    }
    const v128_t isUsed = wasm_f32x4_gt(peak, wasm_f32x4_splat(0));
    const v128_t most =
        wasm_f32x4_pmin(wasm_f32x4_mul(least, wasm_f32x4_splat(kWeightSpread)), wasm_f32x4_splat(kGreatestPeak));
    const v128_t isTiny = wasm_v128_and(isUsed, wasm_f32x4_lt(peak, wasm_f32x4_splat(kLeastPeak)));
    if (wasm_v128_any_true(wasm_v128_or(wasm_f32x4_gt(peak, most), isTiny))) return false;
    const v128_t length = wasm_f32x4_sqrt(wasm_f32x4_mul(squares, wasm_f32x4_splat(grids.stepColumns)));
    const v128_t unit = wasm_f32x4_div(length, wasm_f32x4_splat(kWeightLength));
    wasm_v128_store(&out.unit[lane], unit);
    wasm_v128_store(&out.perUnit[lane], wasm_v128_and(isUsed, wasm_f32x4_div(wasm_f32x4_splat(1), unit)));
  }

  // All four quads together, since the carry is a long chain.
  const v128_t signs = held(kSigns);
  v128_t carried[4] = {};
#pragma nounroll
  for (std::size_t step = 0; step < steps; ++step) {
    for (std::size_t quad = 0; quad < 4; ++quad) {
      const v128_t perUnit = wasm_v128_load(&out.perUnit[4 * quad]);
      std::int32_t* gain = &out.gains[step][4 * quad];
      wasm_v128_store(gain, alternating(wasm_f32x4_add(wasm_f32x4_mul(wasm_v128_load(gain), perUnit), bias), signs));
      if constexpr (Offsets) {
        std::int32_t* offset = &out.offsets[step][4 * quad];
        const v128_t exact = wasm_f32x4_add(wasm_f32x4_mul(wasm_v128_load(offset), perUnit), carried[quad]);
        const v128_t biased = wasm_f32x4_add(exact, bias);
        wasm_v128_store(offset, wasm_i32x4_sub(biased, bias));
        carried[quad] = wasm_f32x4_sub(exact, wasm_f32x4_sub(biased, bias));
      }
    }
  }
  return true;
}

bool fit(const RunGrids& grids, WordGrids& out) {
  out.stepColumns = grids.stepColumns;
  out.hasOffsets = grids.offsets != nullptr;
  return out.hasOffsets ? fitQuads<true>(grids, out) : fitQuads<false>(grids, out);
}

/// The levels first and then their words, so that only the first loop is made for each width.
void unpack(const PackedRun& run, const WordGrids& grids, UnpackedChunk& out) {
  auto* words = reinterpret_cast<v128_t*>(out.words);
  withReader<PlainOps>(run, [&](const auto reader) {
    const auto* cells = reinterpret_cast<const v128_t*>(run.cells);
#pragma nounroll
    for (std::size_t i = 0, end = run.length / kUnitColumns * 4; i < end; ++i, cells += reader.kVectors) {
      v128_t* to = words + i / 4 * 2 * kUnitColumns + i % 4;
      reader.read(cells, [to](int pair, v128_t levels) { to[4 * pair] = levels; });
    }
  });
#pragma nounroll
  for (std::size_t step = 0, steps = run.length / grids.stepColumns; step < steps; ++step) {
    v128_t gains[4];
    v128_t offsets[4] = {};
    for (int quad = 0; quad < 4; ++quad) {
      gains[quad] = wasm_v128_load(&grids.gains[step][4 * quad]);
      if (grids.hasOffsets) offsets[quad] = alternating(wasm_v128_load(&grids.offsets[step][4 * quad]), held(kSigns));
    }
#pragma nounroll
    for (const v128_t* stop = words + 2 * grids.stepColumns; words != stop; words += 4) {
      for (int quad = 0; quad < 4; ++quad) {
        words[quad] = wasm_i16x8_add(PlainOps::scale(words[quad], gains[quad]), offsets[quad]);
      }
    }
  }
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

}  // namespace

WordKernels WordKernels::simd = {kernels::quantize, kernels::fit, kernels::unpack, rowOfLevels<PlainOps>,
                                 kernels::rowOfWords};

}  // namespace quantscope::kernels
