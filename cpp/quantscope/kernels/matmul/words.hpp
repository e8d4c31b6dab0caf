#pragma once

#include <cmath>

#include "quantscope/kernels/matmul/scaling.hpp"

// Any format as 16-bit words. A run of up to 256 columns is rounded to one grid for each row of weights and one for
// each row of activations, so that the 16-bit tile kernels serve every format and no short block has to be scaled
// apart.
//
// The grids bound the rows' lengths rather than their peaks. By Cauchy and Schwarz the dot product then fits in int32,
// and typical values keep about 13 bits where a bound on peaks would leave them 10.
//
// The words of odd columns are negated, on both sides. The Q15 multiply rounds ties up, and they are common, so
// activations of one sign would otherwise add up its bias.
namespace quantscope::kernels {

inline constexpr std::size_t kRunColumns = 256;
inline constexpr std::size_t kRunSteps = kRunColumns / kColumnStep;

/// The greatest lengths before rounding, which adds at most 8 to the first and 32 to the second. A step has 16 columns
/// or more, so no word of weights is above kWordLimit.
inline constexpr float kActivationLength = 32750;
inline constexpr float kWeightLength = 65400;
static_assert((kActivationLength + 8.0) * (kWeightLength + 32.0) < 0x1p31 && kWeightLength / 4 + 2 < kWordLimit);

/// A run is uneven, and is not made into words, if its peak is more than this many times that of some 32 activations,
/// or of some step of weights.
inline constexpr float kActivationSpread = 32;
inline constexpr float kWeightSpread = 16;
/// So is a run whose peak lies outside these, where f32 could not hold its squares.
inline constexpr float kLeastPeak = 1e-15F;
inline constexpr float kGreatestPeak = 1e17F;

inline int signOf(std::size_t column) { return column % 2 == 0 ? 1 : -1; }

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
  float centre;
};

/// In each step of a run: word = round(level × gain / 2^15) + offset, and weight ≈ unit × word.
struct alignas(16) WordGrids {
  Lanes<std::int32_t> gains[kRunSteps];  ///< In the low half, and negated in the high one.
  Lanes<std::int32_t> offsets[kRunSteps];
  Lanes<float> unit;
  Lanes<float> perUnit;
  std::size_t stepColumns;
  bool hasOffsets;
};

struct WordKernels {
  /// Fills a chunk as one segment, but with a sum for each step, in which no code is negated. False, and no codes, if
  /// the run is uneven.
  bool (*quantize)(const float* values, std::size_t length, std::size_t stepColumns, ActivationChunk& out);
  /// False if the run is uneven in any row. What rounding takes from one step's offset is carried to the next, since
  /// activations of one sign would add it up over the whole step.
  bool (*fit)(const RunGrids& grids, WordGrids& out);
  void (*unpack)(const PackedRun& run, const WordGrids& grids, UnpackedChunk& out);
  /// Gives what `unpack` and then `rowOfWords` would.
  void (*row)(const PackedRun& run, const WordGrids& grids, const ActivationChunk& row, DotTile& out);
  /// One row against unpacked words, into the first row of `out`.
  void (*rowOfWords)(const UnpackedChunk& words, std::size_t length, const ActivationChunk& row, DotTile& out);

  static const WordKernels scalar;
  static WordKernels simd;
};

/// Takes the place of `WordKernels::simd.row` in the relaxed binary.
void relaxedRow(const PackedRun& run, const WordGrids& grids, const ActivationChunk& row, DotTile& out);

/// What both paths make of a run of activations: the scale of its codes, or a negative number if it is uneven.
/// `least` is the least peak of 32 values.
inline float runScale(float squares, float peak, float least) {
  if (peak == 0) return 0;
  if (peak < kLeastPeak || peak > kGreatestPeak || peak > kActivationSpread * least) return -1;
  return std::max(std::sqrt(squares) / kActivationLength, peak / kWordLimit);
}

}  // namespace quantscope::kernels
