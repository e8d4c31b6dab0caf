#pragma once

#include <cmath>
#include <span>

#include "quantscope/kernels/matmul/scaling.hpp"

// Any format as 16-bit words. A run of up to 256 columns is rounded to one grid for each row of weights and one for
// each row of activations, so that the 16-bit tile kernels serve every format and no short block has to be scaled
// apart.
//
// The grids bound the rows' lengths rather than their peaks. By Cauchy and Schwarz the dot product then fits in int32,
// and typical values keep about 13 bits where a bound on peaks would leave them 10.
//
// A run's roundings need not cancel: Q15 rounds ties up, and blocks with equal scales round alike. Activations of one
// sign would add that up, so each run keeps what its words lack in all, and that meets the activations' mean.
namespace quantscope::kernels {

inline constexpr std::size_t kRunColumns = 256;
inline constexpr std::size_t kRunSteps = kRunColumns / kColumnStep;

/// The most that its roundings move a weight's word. An offset can double that.
inline constexpr float kWordError = 3;
/// The greatest lengths before rounding, which adds at most 16 times a word's error to each.
inline constexpr float kActivationLength = 32750;
inline constexpr float kWeightLength = 65400;
static_assert((kActivationLength + 8.0) * (kWeightLength + 16.0 * 2 * kWordError) < 0x1p31);

/// A run is uneven, and is not made into words, if its peak is more than this many times that of some 32 of its values.
inline constexpr float kActivationSpread = 32;
inline constexpr float kWeightSpread = 16;
/// With offsets, a word has the roundings of two parameters.
inline constexpr float kOffsetWeightSpread = 12;
/// Activations are also uneven if their peak lies outside these, where f32 could not hold their squares.
inline constexpr float kLeastPeak = 1e-15F;
inline constexpr float kGreatestPeak = 1e17F;

/// What each row's scales in a run are multiplied by to make gains. A code is a float from 2^-12 to 2^52 with two bits
/// of fraction, but for two codes that the first row may have in place of its own.
struct alignas(16) RunFactors {
  static constexpr std::uint8_t kUnknown = 0;
  static constexpr std::uint8_t kUneven = 1;
  static constexpr int kShift = 21;
  static constexpr std::int32_t kLeastBits = std::bit_cast<std::int32_t>(0x1p-12F);
  static constexpr float kLackStep = 4;

  Lanes<std::uint8_t> codes;
  Lanes<std::int8_t> lacks;  ///< The sum of the weights less that of their words, in steps of kLackStep.

  [[nodiscard]] float at(std::size_t lane) const { return std::bit_cast<float>((codes[lane] << kShift) + kLeastBits); }
  [[nodiscard]] Lanes<float> all() const {
    Lanes<float> factors;
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < kPanelRows; ++lane) factors[lane] = at(lane);
    return factors;
  }
};

/// Where a run lies in each panel.
struct WordRun {
  std::size_t scalesAt;
  std::size_t codesAt;
  std::size_t factorsAt;
  std::size_t length;  ///< A multiple of kUnitColumns.
  std::size_t steps;
  std::uint8_t groupOf[kRunSteps];  ///< Each step's group, counted from the first.

  [[nodiscard]] std::size_t groups() const { return groupOf[steps - 1] + 1; }
  [[nodiscard]] const RunFactors& factorsIn(const std::uint8_t* panel) const {
    return *reinterpret_cast<const RunFactors*>(panel + factorsAt);
  }
};

/// Of one row of activations in a run.
struct RunScale {
  float scale;  ///< Its `runScale`.
  float mean;   ///< Of its codes, times kLackStep.
};

/// Of a panel's rows in a run.
struct RunUnits {
  Lanes<float> unit;  ///< What a word of 1 stands for.
  Lanes<float> lack;
};

struct WordKernels {
  /// Fills a chunk's codes and a sum for each step, and gives their `runScale`. An uneven run gets no codes.
  /// Without `guards`, no spread makes it uneven.
  float (*quantize)(const float* values, std::size_t length, std::size_t stepColumns, bool guards,
                    ActivationChunk& out);
  /// One row against unpacked words, into the first row of `out`.
  void (*rowOfWords)(const UnpackedChunk& words, std::size_t length, const ActivationChunk& row, DotTile& out);
  /// Adds (dot + lack × the row's mean) × (unit × its scale) to each row's results. `tiles` has one for each kTileRows
  /// rows.
  void (*accumulate)(const DotTile* tiles, std::span<const RunScale> scales, const RunUnits& units, Lanes<float>* out);

  static const WordKernels scalar;
  static const WordKernels simd;
};

/// What both paths make of a run of activations: the scale of its codes, or a negative number if it is uneven.
/// `least` is the least peak of 32 values.
inline float runScale(float squares, float peak, float least) {
  if (peak == 0) return 0;
  if (peak < kLeastPeak || peak > kGreatestPeak || peak > kActivationSpread * least) return -1;
  return std::max(std::sqrt(squares) / kActivationLength, peak / kWordLimit);
}

}  // namespace quantscope::kernels
