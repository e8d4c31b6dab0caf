#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "quantscope/kernels/matmul/cells.hpp"

// Exact integer dot products of activations with a panel in Cells::pairs, where a byte is a signed code and a nibble is
// a code + 8, or with its words.
namespace quantscope::kernels {

/// The rows of activations that a tile kernel takes.
inline constexpr std::size_t kTileRows = 4;
/// Every length is a multiple of this many columns.
inline constexpr std::size_t kColumnStep = 16;
/// The largest activation that meets a byte. The sum of two fits in 16 bits, which Strassen's method needs.
inline constexpr int kWordLimit = 16383;
/// The largest activation that meets a nibble.
inline constexpr int kByteLimit = 127;
/// The most columns in one call. 512 × 128 × kWordLimit is below 2^31.
inline constexpr std::size_t kChunkColumns = 512;
inline constexpr std::size_t kChunkSegments = kChunkColumns / kColumnStep;
/// The longest segment of nibbles. 32 × 8 × kByteLimit is below 2^15.
inline constexpr std::size_t kNibbleSegment = 32;

/// One chunk of one row of activations. A segment is a run of columns that is summed in integers, under one scale.
struct alignas(16) ActivationChunk {
  std::int16_t codes[kChunkColumns];
  std::int32_t sums[kChunkSegments];  ///< Of each segment's codes.
  float scales[kChunkSegments];
  std::int32_t starts[kChunkSegments];  ///< For `Product::arrange` to fill.
};

/// A cursor over a tile's codes. The same column of the next row is sizeof(ActivationChunk) bytes on.
inline const std::uint8_t* codeBytes(const ActivationChunk* rows) {
  return reinterpret_cast<const std::uint8_t*>(rows);
}

/// One segment's dot products.
struct alignas(16) DotTile {
  std::int32_t dots[kTileRows][kPanelRows];
};

/// A chunk of a panel as words: each two columns take 32 of them, and words 2r and 2r + 1 are row r's. The relaxed
/// kernels keep bytes here instead.
struct alignas(64) UnpackedChunk {
  std::int16_t words[kChunkColumns * kPanelRows];

  static std::size_t placeOf(std::size_t column, std::size_t lane) {
    return (column / 2 * kPanelRows + lane) * 2 + column % 2;
  }
  std::int16_t& at(std::size_t column, std::size_t lane) { return words[placeOf(column, lane)]; }
  [[nodiscard]] std::int16_t at(std::size_t column, std::size_t lane) const { return words[placeOf(column, lane)]; }
  std::uint8_t* bytes() { return reinterpret_cast<std::uint8_t*>(words); }
};

/// A DotTile for each segment of a chunk.
using ChunkDots = std::array<DotTile, kChunkSegments>;

/// The kernels for one width of code. Each sums every `segment` columns of `length` apart; the last may be short.
struct Product {
  /// Takes kTileRows rows.
  using Tile = void (*)(const ActivationChunk* rows, const std::uint8_t* weights, std::size_t length,
                        std::size_t segment, DotTile* out);

  /// Puts a row's codes in the form that the others read. Null if they read them as they are.
  void (*arrange)(ActivationChunk& row, std::size_t length);
  /// One row against the packed codes of two panels, into the first row of `out[0]` and `out[1]`. Memory is the limit
  /// here, and two distant streams are fetched faster than one.
  void (*row)(const ActivationChunk& row, const std::uint8_t* first, const std::uint8_t* second, std::size_t length,
              std::size_t segment, ChunkDots* out);
  void (*unpack)(const std::uint8_t* codes, std::size_t length, UnpackedChunk& out);
  /// Against unpacked codes, where multiplying is the limit.
  Tile tile;
  /// Against the packed codes, for so few rows that unpacking would only wait for memory. It may be null.
  Tile packedTile;
};

struct DotKernels {
  Product bytes;
  const Product& nibbles;

  static const DotKernels scalar;
  static const DotKernels simd;
};

/// dots_simd.cpp defines it weakly, and dots_relaxed.cpp again.
extern const Product kSimdNibbles;

}  // namespace quantscope::kernels
