#pragma once

#include "quantscope/kernels/matmul/words.hpp"

// A run of a panel as f32: what fp32 weights are, what other floats pass through on their way to words, and what an
// uneven run falls back on.
namespace quantscope::kernels {

struct alignas(64) FloatRun {
  Lanes<float> columns[kRunColumns];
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
  /// Rounds each value × (its scale × perUnit), with the signs of words.hpp.
  void (*toWords)(const Lanes<float>* columns, const RunGrids& grids, const Lanes<float>& perUnit, UnpackedChunk& out);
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
