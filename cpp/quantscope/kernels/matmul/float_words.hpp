#pragma once

#include "quantscope/kernels/matmul/gains.hpp"

// LevelKernels::unpackFloats in SIMD. It multiplies as gains.hpp does, so no float has to be widened exactly.
namespace quantscope::kernels {

/// `load(cells)` gives the eight floats in the next `bytes`, moved into the bits of f32: low halves, and high ones.
template <class Ops, class Load>
[[gnu::always_inline]] inline void floatsToWords(const WordFormat& format, const WordRun& run,
                                                 const std::uint8_t* panel, const Lanes<float>* scales,
                                                 UnpackedChunk& out, std::size_t bytes, Load load) {
  Lanes<float> factors = run.factorsIn(panel).all();
  // As f32, the floats are too small by the difference of the two types' exponent biases.
  const v128_t biasOfOne =
      wasm_i32x4_splat(std::bit_cast<std::uint32_t>(0x1.8p22F) + ((1U << (format.exponentBits - 1)) - 1) * 0x800000);
  const v128_t most = wasm_f32x4_splat(format.greatestGain());
  const v128_t exponent = held(0x7F800000);
  const v128_t half = held(0x100);  // Of the last of a gain's 15 bits.
  const std::uint8_t* cells = panel + run.codesAt;
  auto* words = reinterpret_cast<v128_t*>(out.words);
#pragma nounroll
  for (std::size_t step = 0; step < run.steps; ++step) {
    v128_t biases[4];
    v128_t fractions[4];
    for (int quad = 0; quad < 4; ++quad) {
      const v128_t exact =
          wasm_f32x4_mul(wasm_v128_load(&scales[run.groupOf[step]][4 * quad]), vectorsOf(factors)[quad]);
      const v128_t gain = wasm_i32x4_add(wasm_f32x4_pmin(exact, most), half);
      biases[quad] = wasm_i32x4_sub(biasOfOne, wasm_v128_and(gain, exponent));
      const v128_t fraction = wasm_u32x4_shr(wasm_i32x4_shl(wasm_v128_or(gain, exponent), 8), 17);
      fractions[quad] = wasm_v128_or(fraction, wasm_i32x4_shl(fraction, 16));
    }
#pragma nounroll
    for (const v128_t* end = words + 2 * format.stepColumns; words != end; words += 4, cells += 4 * bytes) {
      for (int quad = 0; quad < 4; quad += 2) {
        const auto [evenLow, evenHigh] = load(cells + quad / 2 * bytes);
        const auto [oddLow, oddHigh] = load(cells + (2 + quad / 2) * bytes);
        for (int i = 0; i < 2; ++i) {
          const Interleaved values = {zipWords(evenLow, evenHigh, i), zipWords(oddLow, oddHigh, i)};
          words[quad + i] = scaled<Ops>(values, {biases[quad + i], biases[quad + i]}, fractions[quad + i]);
        }
      }
    }
  }
}

template <class Ops>
void unpackFloatsWith(const WordFormat& format, const WordRun& run, const std::uint8_t* panel,
                      const Lanes<float>* scales, UnpackedChunk& out) {
  const v128_t zero = held(0);
  const v128_t mask = wasm_i16x8_splat(static_cast<std::int16_t>(0x8000 | 0x7FFF >> (8 - format.exponentBits)));
  const auto with = [&](std::size_t bytes, auto load) {
    floatsToWords<Ops>(format, run, panel, scales, out, bytes, load);
  };
  if (format.bits == 8) {
    const v128_t raising = wasm_i16x8_splat(static_cast<std::int16_t>(1 << format.exponentBits));
    return with(8, [=](const std::uint8_t* at) {
      return std::pair(zero, wasm_v128_and(wasm_i16x8_mul(wasm_i16x8_load8x8(at), raising), mask));
    });
  }
  if (format.exponentBits == 8)
    return with(16, [=](const std::uint8_t* at) { return std::pair(zero, wasm_v128_load(at)); });
  with(16, [=](const std::uint8_t* at) {
    const v128_t halves = wasm_v128_load(at);
    return std::pair(wasm_i16x8_shl(halves, 13), wasm_v128_and(wasm_i16x8_shr(halves, 3), mask));
  });
}

}  // namespace quantscope::kernels
