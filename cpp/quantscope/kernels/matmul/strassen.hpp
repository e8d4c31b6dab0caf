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
/// The most rows in one call.
inline constexpr std::size_t kMostStrassenRows = kChunkSegments * kTileRows;

/// Two columns of a block of activations: that pair for each of its four rows.
struct alignas(16) StrassenStep {
  std::int16_t pairs[kTileRows][2];
};

/// How many steps a chunk of that many rows and columns takes.
constexpr std::size_t strassenSteps(std::size_t rows, std::size_t length) {
  return kStrassenProducts * (rows / kStrassenRows) * (length / 4);
}

struct Strassen {
  /// Writes the activations' seven sums, in the order that `multiply` reads them.
  void (*combine)(std::span<const ActivationChunk> rows, std::size_t length, StrassenStep* out);
  /// Writes a DotTile for each kTileRows rows, against unpacked words or else against packed bytes.
  void (*multiply)(const StrassenStep* steps, std::size_t rows, const std::uint8_t* weights, bool areWords,
                   std::size_t length, DotTile* out);

  static const Strassen scalar;  ///< Both are null.
  static const Strassen simd;
};

inline const Strassen Strassen::scalar = {nullptr, nullptr};

}  // namespace quantscope::kernels
