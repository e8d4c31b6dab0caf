#pragma once

#include "quantscope/kernels/matmul/words.hpp"

// From the codes and the parameters of a panel to the words of words.hpp.
namespace quantscope::kernels {

/// The most runs in one call. Each stage of a kernel takes them all in turn, so that their latencies overlap.
inline constexpr std::size_t kMostRuns = 16;

/// Sixteen levels as 16-bit numbers: their low bytes, and their high ones.
struct alignas(16) LevelTable {
  Lanes<std::uint8_t> low;
  Lanes<std::uint8_t> high;
};

/// What the runs of a scheme share. Its codes are in Cells::fields, with a table in Cells::levels, or with an exponent
/// in Cells::floats. A field's level is the field itself, shifted to the top of 16 bits.
struct WordFormat {
  int bits;
  int exponentBits;
  const LevelTable* table;
  const SuperFormat* super;  ///< Null where each group has Lanes of `scaleType`.
  ScaleType scaleType;
  bool hasOffsets;          ///< They are f16, and for codes that count from the lowest.
  std::size_t offsetsAt;    ///< How far Lanes of offsets lie after their scales, or a super-block's second unit.
  std::size_t stepColumns;  ///< 16 or 32.
  float reach;              ///< What a level of 2^15 stands for. With offsets, it is a power of two.
  float mostMultiplier;     ///< What a super-block's multiplier cannot pass: a power of two. Otherwise 1.

  [[nodiscard]] bool areFloats() const { return exponentBits > 0; }
  /// An f16 loses nothing at 2^36, and with more the bias in gains.hpp would be subnormal.
  [[nodiscard]] float greatestFactor() const {
    const bool areHalves = areFloats() ? bits == 16 && exponentBits == 5 : scaleType == ScaleType::f16;
    return areHalves ? 0x1p36F / mostMultiplier : std::numeric_limits<float>::infinity();
  }
  /// Only floats that are all zero can have a greater scale × factor, which the same bias could not take.
  [[nodiscard]] float greatestGain() const {
    return exponentBits == 8 ? 0x1p52F : exponentBits == 5 ? 0x1p36F : 0x1p28F;
  }
};

/// In each group of a run: word = round(level × gain / 2^15) + offset, and weight ≈ unit × word.
struct alignas(16) WordGrids {
  Lanes<std::int16_t> gains[kRunSteps];
  Lanes<std::int16_t> offsets[kRunSteps];  ///< Left as they are if there are none, so they must start as zeros.
  RunUnits units;
};

/// One row of activations, from some run on.
struct RowRuns {
  const ActivationChunk* codes;
  const RunScale* scales;
  std::size_t stride;  ///< From one run to the next, in both.
};

struct LevelKernels {
  /// A parameter is multiplied by its factor in two roundings: by the power of two above the factor, and then in Q15 by
  /// the fraction that is left. So the product must be within kWordLimit. A super-block's units are first multiplied by
  /// `mostMultiplier`, and each multiplier then takes its share of that in Q15.
  void (*fit)(const WordFormat& format, std::span<const WordRun> runs, const std::uint8_t* panel, WordGrids* out);
  void (*unpack)(const WordFormat& format, const WordRun& run, const std::uint8_t* panel, const WordGrids& grids,
                 UnpackedChunk& out);
  /// From floats of 8 or 16 bits. Each is multiplied as `fit` does a parameter, by its scale × its factor in 15 bits.
  void (*unpackFloats)(const WordFormat& format, const WordRun& run, const std::uint8_t* panel,
                       const Lanes<float>* scales, UnpackedChunk& out);
  /// Does what `fit`, `unpack`, `rowOfWords` and `accumulate` would for each run, but stores no words. The runs follow
  /// one another, and are even.
  void (*row)(const WordFormat& format, std::span<const WordRun> runs, const std::uint8_t* panel, RowRuns row,
              Lanes<float>& out);

  static const LevelKernels scalar;  ///< Its `row` is null.
  static const LevelKernels simd;    ///< levels_simd.cpp defines it weakly, and levels_relaxed.cpp again.
};

}  // namespace quantscope::kernels
