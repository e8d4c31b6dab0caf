#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/matmul/narrow_floats.hpp"

namespace quantscope::kernels {
namespace {

v128_t quadOf(const Lanes<float>& lanes, std::size_t quad) { return wasm_v128_load(&lanes[4 * quad]); }

/// `load(cells)` gives the eight values in the next `bytes`, each at the top of 16 bits.
template <class Load, class Widen>
void decodeWith(const std::uint8_t* cells, std::size_t bytes, std::size_t length, FloatRun& out, Load load,
                Widen widen) {
  const v128_t zero = held(0);
#pragma nounroll
  for (auto *to = reinterpret_cast<v128_t*>(out.columns), *end = to + 4 * length; to != end; to += 2, cells += bytes) {
    const v128_t halves = load(cells);
    for (int half = 0; half < 2; ++half) to[half] = widen(zipWords(zero, halves, half));
  }
}

void decode(const std::uint8_t* cells, int bits, int exponentBits, std::size_t length, FloatRun& out) {
  const auto halves = [](const std::uint8_t* at) { return wasm_v128_load(at); };
  const auto bytes = [](const std::uint8_t* at) { return wasm_i16x8_shl(wasm_u16x8_load8x8(at), 8); };
  if (exponentBits == 8) return decodeWith(cells, 16, length, out, halves, [](v128_t top) { return top; });
  if (bits == 16) return decodeWith(cells, 16, length, out, halves, NarrowFloats<5>());
  if (exponentBits == 5) return decodeWith(cells, 8, length, out, bytes, NarrowFloats<5>());
  decodeWith(cells, 8, length, out, bytes, NarrowFloats<4>());
}

/// Magnitudes are compared as integers, which sort as they do and are cheaper.
void measure(const Lanes<float>* column, std::size_t length, RunSizes& out) {
  const v128_t magnitude = held(0x7FFFFFFF);
  auto* peaks = reinterpret_cast<v128_t*>(&out.peak);
  auto* leasts = reinterpret_cast<v128_t*>(&out.least);
  v128_t squares[4] = {};
  for (int quad = 0; quad < 4; ++quad) std::tie(peaks[quad], leasts[quad]) = std::pair(squares[quad], magnitude);
#pragma nounroll
  for (const Lanes<float>* end = column + length; column != end;) {
    v128_t largest[4] = {};
#pragma nounroll
    for (const Lanes<float>* stop = column + kUnitColumns; column != stop; ++column) {
      for (int quad = 0; quad < 4; ++quad) {
        const v128_t four = quadOf(*column, quad);
        largest[quad] = wasm_i32x4_max(largest[quad], wasm_v128_and(four, magnitude));
        squares[quad] = wasm_f32x4_add(squares[quad], wasm_f32x4_mul(four, four));
      }
    }
    for (int quad = 0; quad < 4; ++quad) {
      peaks[quad] = wasm_i32x4_max(peaks[quad], largest[quad]);
      leasts[quad] = wasm_i32x4_min(leasts[quad], largest[quad]);
    }
  }
  for (int quad = 0; quad < 4; ++quad) wasm_v128_store(&out.squares[4 * quad], squares[quad]);
}

void toWords(const WordRun& run, const std::uint8_t* panel, UnpackedChunk& out) {
  const Lanes<float> factors = run.factorsIn(panel).all();
  const v128_t bias = held(kRoundingBias);
  const auto* column = reinterpret_cast<const Lanes<float>*>(panel + run.codesAt);
  auto* words = reinterpret_cast<v128_t*>(out.words);
  v128_t gains[4];
  for (int quad = 0; quad < 4; ++quad) gains[quad] = quadOf(factors, quad);
#pragma nounroll
  for (const Lanes<float>* end = column + run.length; column != end; column += 2, words += 4) {
    for (int quad = 0; quad < 4; ++quad) {
      const v128_t even = wasm_f32x4_add(bias, wasm_f32x4_mul(quadOf(column[0], quad), gains[quad]));
      const v128_t odd = wasm_f32x4_add(bias, wasm_f32x4_mul(quadOf(column[1], quad), gains[quad]));
      words[quad] = joinLowHalves(even, odd);
    }
  }
}

void fromWords(const UnpackedChunk& chunk, std::size_t length, float factor, FloatRun& out) {
  const v128_t factors = wasm_f32x4_splat(factor);
  const auto* words = reinterpret_cast<const v128_t*>(chunk.words);
  const auto store = [&](float* to, v128_t top) {
    wasm_v128_store(to, wasm_f32x4_mul(wasm_f32x4_convert_i32x4(wasm_i32x4_shr(top, 16)), factors));
  };
#pragma nounroll
  for (std::size_t i = 0; i < 2 * length; ++i) {
    store(&out.columns[i / 4 * 2][i % 4 * 4], wasm_i32x4_shl(words[i], 16));
    store(&out.columns[i / 4 * 2 + 1][i % 4 * 4], words[i]);
  }
}

void applyGrids(const RunGrids& grids, FloatRun& run) {
  const v128_t centre = wasm_f32x4_splat(grids.centre);
#pragma nounroll
  for (std::size_t i = 0; i < 4 * grids.steps; ++i) {
    const std::size_t quad = i % 4;
    const v128_t scale = quadOf(grids.scales[grids.groups[i / 4]], quad);
    const v128_t offset = grids.offsets ? quadOf(grids.offsets[grids.groups[i / 4]], quad) : wasm_f32x4_splat(0);
    Lanes<float>* column = run.columns + i / 4 * grids.stepColumns;
#pragma nounroll
    for (const Lanes<float>* stop = column + grids.stepColumns; column != stop; ++column) {
      const v128_t scaled = wasm_f32x4_mul(wasm_f32x4_add(quadOf(*column, quad), centre), scale);
      wasm_v128_store(&(*column)[4 * quad], wasm_f32x4_add(scaled, offset));
    }
  }
}

void multiply(const std::array<const float*, 2>& rows, const Lanes<float>* columns, std::size_t length,
              const std::array<Lanes<float>*, 2>& results) {
  v128_t sums[2][4] = {};
  const float* upper = rows[0];
  const float* lower = rows[1];
  const Lanes<float>* end = columns + length;
#pragma nounroll
  do {
    const v128_t values[] = {wasm_v128_load32_splat(upper++), wasm_v128_load32_splat(lower++)};
    for (int quad = 0; quad < 4; ++quad) {
      const v128_t weights = quadOf(*columns, quad);
      for (int row = 0; row < 2; ++row) {
        sums[row][quad] = wasm_f32x4_add(sums[row][quad], wasm_f32x4_mul(values[row], weights));
      }
    }
  } while (++columns != end);
  for (int i = 0; i < 8; ++i) {
    Lanes<float>& result = *results[i / 4];
    wasm_v128_store(&result[i % 4 * 4], wasm_f32x4_add(quadOf(result, i % 4), sums[i / 4][i % 4]));
  }
}

}  // namespace

const FloatKernels FloatKernels::simd = {kernels::decode,    kernels::measure,    kernels::toWords,
                                         kernels::fromWords, kernels::applyGrids, kernels::multiply};

}  // namespace quantscope::kernels
