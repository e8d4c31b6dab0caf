#pragma once

#include <cstdint>
#include <span>

#include "quantscope/schemes/scheme.hpp"

namespace quantscope {

/// The storage order of `tile=RxC`: each matrix is padded to whole tiles, which are row-major, as is each tile.
/// A slab must start at a multiple of periodOf(tile).
class Tiling {
 public:
  Tiling(const Patch& tile, const Shape& shape);

  /// How many codes are stored before those of the slab that starts there. The tensor's end gives the total.
  [[nodiscard]] Index storedBefore(Index position) const;

  /// Padding takes the entry of `zeros` that belongs to the nearest value in its tile.
  void arrange(Index first, std::span<const std::int32_t> codes, std::span<const std::int32_t> zeros,
               std::span<std::int32_t> stored) const;
  void gather(Index first, std::span<const std::int32_t> stored, std::span<std::int32_t> codes) const;

 private:
  /// One row of one tile: `real` of its codes stand for the values from `source` on.
  struct TileRow {
    std::size_t source;
    std::size_t real;
    std::size_t width;  ///< How many columns of the tile lie within the matrix.
  };
  [[nodiscard]] TileRow tileRow(Index first, Index storedPosition) const;

  Patch tile_;
  Index rows_;
  Index columns_;
  Index size_;
  Index bands_;
  Index across_;
  Index stored_;
};

}  // namespace quantscope
