#pragma once

#include <span>

#include "quantscope/kernels/matmul/dots.hpp"

// One level of Strassen's method, for a chunk of bytes or words that is a single segment. Two tiles of activations and
// a panel are each cut into 2 × 2 blocks, and seven products of sums of blocks give what takes the tile kernel eight.
// The sums fit in 16 bits and the 32-bit arithmetic wraps, so the results are exactly the tile kernel's, which is the
// reference.
namespace quantscope::kernels {

inline constexpr std::size_t kStrassenRows = 2 * kTileRows;
inline constexpr std::size_t kStrassenProducts = 7;

/// Two columns of a block of activations: that pair for each of its four rows.
struct alignas(16) StrassenStep {
  std::int16_t pairs[kTileRows][2];
};

/// How many steps a chunk of that many rows and columns takes.
constexpr std::size_t strassenSteps(std::size_t rows, std::size_t length) {
  return kStrassenProducts * (rows / kStrassenRows) * (length / 4);
}

/// The weights' seven sums, one after another. A step has two columns of eight lanes.
struct alignas(64) StrassenWeights {
  std::int16_t words[kStrassenProducts * kChunkColumns / 4 * kPanelRows];
};

struct Strassen {
  /// Writes the seven sums of each kStrassenRows rows, in the order that `multiply` reads them.
  void (*combineRows)(std::span<const ActivationChunk> rows, std::size_t length, StrassenStep* out);
  /// From unpacked words, or else from packed bytes.
  void (*combineWeights)(const std::uint8_t* weights, bool areWords, std::size_t length, StrassenWeights& out);
  /// Takes kStrassenRows rows, and writes two DotTiles.
  void (*multiply)(const StrassenStep* steps, const StrassenWeights& weights, std::size_t length, DotTile* out);

  static const Strassen scalar;  ///< All are null.
  static const Strassen simd;
};

inline const Strassen Strassen::scalar = {};

}  // namespace quantscope::kernels
