#pragma once

#include "quantscope/kernels/matmul/words.hpp"

// A run of a panel as f32: what fp32 weights are, what a run is measured as, and what an uneven one falls back on.
namespace quantscope::kernels {

struct alignas(64) FloatRun {
  Lanes<float> columns[kRunColumns];
};

/// In each step of a run: weight = scale × (value + centre) + offset.
struct RunGrids {
  const Lanes<float>* scales;
  const Lanes<float>* offsets;  ///< Null for none, and then there is no centre.
  const std::uint8_t* groups;   ///< Each step's place in those two.
  std::size_t steps;
  std::size_t stepColumns;
  float centre;
};

/// Of each row in a run.
struct alignas(16) RunSizes {
  Lanes<float> squares;  ///< Summed in order.
  Lanes<float> peak;
  Lanes<float> least;  ///< The least peak of a unit.
};

struct FloatKernels {
  /// From finite floats of 8 or 16 bits in Cells::floats, unscaled.
  void (*decode)(const std::uint8_t* cells, int bits, int exponentBits, std::size_t length, FloatRun& out);
  void (*measure)(const Lanes<float>* columns, std::size_t length, RunSizes& out);
  /// Rounds each value of a run of f32 × its factor.
  void (*toWords)(const WordRun& run, const std::uint8_t* panel, UnpackedChunk& out);
  void (*fromWords)(const UnpackedChunk& words, std::size_t length, float factor, FloatRun& out);
  /// Turns each value into (value + centre) × scale + offset.
  void (*applyGrids)(const RunGrids& grids, FloatRun& run);
  /// Sums the products of two rows of activations with `length` columns, in order, and adds the sums to their results.
  void (*multiply)(const std::array<const float*, 2>& rows, const Lanes<float>* columns, std::size_t length,
                   const std::array<Lanes<float>*, 2>& results);

  static const FloatKernels scalar;
  static const FloatKernels simd;
};

}  // namespace quantscope::kernels
