#pragma once

#include <span>

#include "quantscope/shape.hpp"

namespace quantscope {

/// How an FP8 weight's companion scales lie over it: row-major, one for each patch, with short patches at the edges.
struct Patches {
  Index columns = 1;  ///< Of the weight.
  Index period = 1;   ///< Patches start afresh after this many rows.
  Index patchRows = 1;
  Index patchColumns = 1;

  [[nodiscard]] Index across() const { return ceilDiv(columns, patchColumns); }
  /// The first scale of the row that holds this flat position.
  [[nodiscard]] Index firstScaleAt(Index position) const;
};

/// Multiplies the values from flat position `first` on. `scales` starts at `patches.firstScaleAt(first)`.
void applyScales(const Patches& patches, std::span<const float> scales, Index first, std::span<float> values);

}  // namespace quantscope
