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
// The words of odd steps are negated, on both sides. The Q15 multiply rounds ties up, and they are common, so
// activations of one sign would otherwise add up its bias.
namespace quantscope::kernels {

inline constexpr std::size_t kRunColumns = 256;
inline constexpr std::size_t kRunSteps = kRunColumns / kColumnStep;

/// The greatest lengths before rounding, which adds at most 8 to the first and 48 to the second.
inline constexpr float kActivationLength = 32750;
inline constexpr float kWeightLength = 65400;
static_assert((kActivationLength + 8.0) * (kWeightLength + 48.0) < 0x1p31);

/// A run is uneven, and is not made into words, if its peak is more than this many times that of some 32 of its values.
inline constexpr float kActivationSpread = 32;
inline constexpr float kWeightSpread = 16;
/// So are activations whose peak lies outside these, where f32 could not hold their squares.
inline constexpr float kLeastPeak = 1e-15F;
inline constexpr float kGreatestPeak = 1e17F;

/// What each row's weights in a run are multiplied by to make words. A code is a float from 2^-12 to 2^52 with two bits
/// of fraction, but for two codes that the first row may have in place of its own.
struct alignas(16) RunFactors {
  static constexpr std::uint8_t kUnknown = 0;
  static constexpr std::uint8_t kUneven = 1;
  static constexpr int kShift = 21;
  static constexpr std::int32_t kLeastBits = std::bit_cast<std::int32_t>(0x1p-12F);

  Lanes<std::uint8_t> codes;
};

/// Sixteen levels as 16-bit numbers: their low bytes, and their high ones.
struct alignas(16) LevelTable {
  Lanes<std::uint8_t> low;
  Lanes<std::uint8_t> high;
};

/// A run of a panel in Cells::fields, or with a table in Cells::levels. A field's level is the field itself, shifted to
/// the top of 16 bits.
struct PackedRun {
  const std::uint8_t* cells;
  std::size_t length;  ///< A multiple of kUnitColumns.
  int bits;            ///< 2 to 6.
  const LevelTable* table;
};

/// In each step of a run: weight = scale × (reach × level / 2^15 + centre) + offset.
struct RunGrids {
  const Lanes<float>* scales;
  const Lanes<float>* offsets;  ///< Null for none, and then there is no centre.
  const std::uint8_t* groups;   ///< Each step's place in those two.
  std::size_t steps;
  std::size_t stepColumns;  ///< 16 or 32.
  float reach;
  float centre;  ///< 0, or `reach`.
};

/// In each step of a run: word = round(level × gain / 2^15) + offset, and weight ≈ ±unit × word.
struct alignas(16) WordGrids {
  Lanes<std::int32_t> gains[kRunSteps];    ///< In both halves.
  Lanes<std::int32_t> offsets[kRunSteps];  ///< Left as they are if there are none, so they must start as zeros.
  Lanes<float> unit;
  Lanes<float> perUnit;
  std::size_t stepColumns;
  bool hasOffsets;
};

struct WordKernels {
  /// Fills a chunk's codes and a sum for each step, and gives their `runScale`. An uneven run gets no codes.
  /// Without `guards`, no spread makes it uneven.
  float (*quantize)(const float* values, std::size_t length, std::size_t stepColumns, bool guards,
                    ActivationChunk& out);
  /// With no steps, it finds only the units.
  void (*fit)(const RunGrids& grids, const RunFactors& factors, WordGrids& out);
  void (*unpack)(const PackedRun& run, const WordGrids& grids, UnpackedChunk& out);
  /// Gives what `unpack` and then `rowOfWords` would.
  void (*row)(const PackedRun& run, const WordGrids& grids, const ActivationChunk& row, DotTile& out);
  /// One row against unpacked words, into the first row of `out`.
  void (*rowOfWords)(const UnpackedChunk& words, std::size_t length, const ActivationChunk& row, DotTile& out);
  /// Adds dot × (unit × the row's scale) to each row's results. `tiles` has one for each kTileRows rows.
  void (*accumulate)(const DotTile* tiles, std::span<const float> scales, const Lanes<float>& unit, Lanes<float>* out);

  static const WordKernels scalar;
  static const WordKernels simd;
};

/// The SIMD kernels of levels.hpp. words_simd.cpp defines them weakly, and words_relaxed.cpp again.
void fitLevels(const RunGrids& grids, const RunFactors& factors, WordGrids& out);
void unpackLevels(const PackedRun& run, const WordGrids& grids, UnpackedChunk& out);
void rowOfLevels(const PackedRun& run, const WordGrids& grids, const ActivationChunk& row, DotTile& out);

inline float signOf(std::size_t step) { return step % 2 == 0 ? 1 : -1; }

/// What both paths make of a run of activations: the scale of its codes, or a negative number if it is uneven.
/// `least` is the least peak of 32 values.
inline float runScale(float squares, float peak, float least) {
  if (peak == 0) return 0;
  if (peak < kLeastPeak || peak > kGreatestPeak || peak > kActivationSpread * least) return -1;
  return std::max(std::sqrt(squares) / kActivationLength, peak / kWordLimit);
}

}  // namespace quantscope::kernels
