#pragma once

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/matmul/levels.hpp"

// LevelKernels::fit in SIMD. With one row of activations it is a good part of the work, so it goes straight from the
// stored parameters to 16 bits, eight rows to a vector. level_loops.hpp says what `Ops` has.
namespace quantscope::kernels {

template <class T>
v128_t* vectorsOf(Lanes<T>& lanes) {
  return reinterpret_cast<v128_t*>(&lanes);
}

/// Eight floats: those for the even 16-bit lanes, and those for the odd ones.
struct Interleaved {
  v128_t even;
  v128_t odd;
};

/// Gives the eight parameters at `stored`. An f16 is moved into the bits of an f32, where it is 2^112 too small.
template <ScaleType Type>
class ParameterReader {
 public:
  static constexpr std::size_t kBytes = 8 * bytesOf(Type);

  [[gnu::always_inline]] Interleaved operator()(const std::uint8_t* stored) const {
    const auto* vectors = reinterpret_cast<const v128_t*>(stored);
    if (Type == ScaleType::f32) {
      return {wasm_i32x4_shuffle(vectors[0], vectors[1], 0, 2, 4, 6),
              wasm_i32x4_shuffle(vectors[0], vectors[1], 1, 3, 5, 7)};
    }
    const v128_t halves = Type == ScaleType::e8m0 ? wasm_i16x8_shl(wasm_u16x8_load8x8(stored), 7) : vectors[0];
    const v128_t even = wasm_i32x4_shl(halves, 16);
    if (Type != ScaleType::f16) return {even, wasm_v128_and(halves, mask_)};
    return {wasm_v128_and(wasm_i32x4_shr(even, 3), mask_), wasm_v128_and(wasm_i32x4_shr(halves, 3), mask_)};
  }

 private:
  v128_t mask_ = held(Type == ScaleType::f16 ? 0x8FFFE000U : 0xFFFF0000U);
};

/// Multiplies floats by powers of two, and then in Q15 by the fractions. Each bias is 1.5 × 2^23 over its power, so
/// adding it both multiplies and rounds. A true multiply would stall some CPUs on subnormals.
template <class Ops>
[[gnu::always_inline]] inline v128_t scaled(Interleaved values, Interleaved biases, v128_t fractions) {
  const v128_t even = wasm_f32x4_add(values.even, biases.even);
  const v128_t odd = wasm_f32x4_add(values.odd, biases.odd);
  return Ops::scale(joinLowHalves(even, odd), fractions);
}

template <class Ops>
class GainFitter {
 public:
  GainFitter(const WordFormat& format, std::span<const WordRun> runs, const std::uint8_t* panel, WordGrids* out)
      : format_(format), runs_(runs), panel_(panel), out_(out) {}

  void fit() const {
    Factors factors[kMostRuns];
    readFactors(factors);
    if (format_.areFloats()) return;
    if (format_.super != nullptr) {
      return format_.hasOffsets ? fitSuperBlocks<true>(factors) : fitSuperBlocks<false>(factors);
    }
    switch (format_.scaleType) {
      case ScaleType::f32: return fitLanes<ScaleType::f32>(factors);
      case ScaleType::bf16: return fitLanes<ScaleType::bf16>(factors);
      case ScaleType::e8m0: return fitLanes<ScaleType::e8m0>(factors);
      default: return format_.hasOffsets ? fitLanes<ScaleType::f16, true>(factors) : fitLanes<ScaleType::f16>(factors);
    }
  }

 private:
  /// The factors of eight rows, for `scaled`.
  struct Half {
    v128_t fractions;
    Interleaved biases;
  };
  using Factors = std::array<Half, 2>;

  template <class Use>
  [[gnu::always_inline]] void forEachRun(Factors* factors, Use use) const {
    WordGrids* grids = out_;
#pragma nounroll
    for (const WordRun& run : runs_) use(run, *factors++, *grids++);
  }

  /// Works on the top halves of floats, which hold all their bits.
  [[gnu::always_inline]] void readFactors(Factors* all) const {
    const auto topOf = [](float value) { return std::bit_cast<std::uint32_t>(value) >> 16; };
    const float biasOfOne = (format_.scaleType == ScaleType::f16 ? 0x1.8p-90F : 0x1.8p22F) / format_.mostMultiplier;
    const v128_t biases = wasm_u16x8_splat(topOf(biasOfOne) + topOf(1));
    const v128_t least = held((RunFactors::kLeastBits >> 16) * 0x10001U);
    const v128_t exponent = held(0x7F807F80);
    const v128_t zero = held(0);
    const v128_t reach = wasm_f32x4_splat(format_.reach);
    forEachRun(all, [&](const WordRun& run, Factors& factors, WordGrids& grids) {
      const RunFactors& stored = run.factorsIn(panel_);
      for (int half = 0; half < 2; ++half) {
        const v128_t tops = wasm_i16x8_add(
            wasm_i16x8_shl(wasm_u16x8_load8x8(stored.codes.data() + 8 * half), RunFactors::kShift - 16), least);
        const v128_t both = wasm_i16x8_sub(biases, wasm_v128_and(tops, exponent));
        factors[half] = {wasm_u16x8_shr(wasm_i16x8_shl(wasm_v128_or(tops, exponent), 8), 1),
                         {wasm_i32x4_shl(both, 16), wasm_i16x8_shuffle(zero, both, 0, 9, 2, 11, 4, 13, 6, 15)}};
        const v128_t lacks = wasm_i16x8_load8x8(stored.lacks.data() + 8 * half);
        for (int i = 0; i < 2; ++i) {
          vectorsOf(grids.units.unit)[2 * half + i] = wasm_f32x4_div(reach, zipWords(zero, tops, i));
          vectorsOf(grids.units.lack)[2 * half + i] =
              wasm_f32x4_convert_i32x4(wasm_i32x4_shr(zipWords(zero, lacks, i), 16));
        }
      }
    });
  }

  /// An offset's factor is a scale's over `reach`.
  [[gnu::always_inline]] Interleaved offsetBiases(const Half& half) const {
    const v128_t reach = wasm_f32x4_splat(format_.reach);
    return {wasm_f32x4_mul(half.biases.even, reach), wasm_f32x4_mul(half.biases.odd, reach)};
  }

  template <ScaleType Type, bool Offsets = false>
  [[gnu::always_inline]] void fitLanes(Factors* all) const {
    const ParameterReader<Type> read;
    forEachRun(all, [&](const WordRun& run, Factors factors, WordGrids& grids) {
      const Interleaved biases[] = {offsetBiases(factors[0]), offsetBiases(factors[1])};
      const std::uint8_t* stored = panel_ + run.scalesAt;
#pragma nounroll
      for (v128_t *gains = vectorsOf(grids.gains[0]), *end = gains + 2 * run.groups(); gains != end; gains += 2) {
        for (int half = 0; half < 2; ++half, stored += read.kBytes) {
          const v128_t fractions = factors[half].fractions;
          const v128_t gain = gains[half] = scaled<Ops>(read(stored), factors[half].biases, fractions);
          if (Offsets)
            gains[kToOffsets + half] =
                wasm_i16x8_add(gain, scaled<Ops>(read(stored + format_.offsetsAt), biases[half], fractions));
        }
      }
    });
  }

  template <bool Mins>
  [[gnu::always_inline]] void fitSuperBlocks(Factors* all) const {
    Lanes<std::int8_t> room[2 * kRunSteps];
    const ParameterReader<ScaleType::f16> read;
    const v128_t zero = held(0);
    const std::size_t groups = format_.super->groups;
    forEachRun(all, [&](const WordRun& run, const Factors& factors, WordGrids& grids) {
      const std::uint8_t* block = panel_ + run.scalesAt;
      const auto* line = reinterpret_cast<const v128_t*>(unpackMultipliers(*format_.super, block, room));
      v128_t units[2][2];
      for (int half = 0; half < 2; ++half, block += read.kBytes) {
        const Half& own = factors[half];
        units[0][half] = scaled<Ops>(read(block), own.biases, own.fractions);
        if (Mins) units[1][half] = scaled<Ops>(read(block + format_.offsetsAt), offsetBiases(own), own.fractions);
      }
#pragma nounroll
      for (v128_t *gains = vectorsOf(grids.gains[0]), *end = gains + 2 * groups; gains != end; gains += 2, ++line) {
        const v128_t lines[] = {line[0], line[Mins ? groups : 0]};
        for (int half = 0; half < 2; ++half) {
          const auto share = [&](int which) {
            return Ops::scale(zipBytes(zero, lines[which], half), units[which][half]);
          };
          gains[half] = share(0);
          if (Mins) gains[kToOffsets + half] = wasm_i16x8_sub(gains[half], share(1));
        }
      }
    });
  }

  static constexpr std::size_t kToOffsets = offsetof(WordGrids, offsets) / sizeof(v128_t);

  const WordFormat format_;
  const std::span<const WordRun> runs_;
  const std::uint8_t* const panel_;
  WordGrids* const out_;
};

template <class Ops>
[[gnu::noinline]] void fitWith(const WordFormat& format, std::span<const WordRun> runs, const std::uint8_t* panel,
                               WordGrids* out) {
  GainFitter<Ops>(format, runs, panel, out).fit();
}

}  // namespace quantscope::kernels
