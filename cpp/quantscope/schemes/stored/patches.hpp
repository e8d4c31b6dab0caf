#pragma once

#include <cstdint>
#include <span>

#include "quantscope/shape.hpp"

namespace quantscope {

/// How the scales, zero points or offsets of a packed weight lie over it: row-major, one for each patch, with short
/// patches at the edges.
struct Patches {
  Index columns = 1;  ///< Of the weight.
  Index period = 1;   ///< Patches start afresh after this many rows.
  Index patchRows = 1;
  Index patchColumns = 1;
  /// For each column, which of a row's patches it belongs to. Empty if neighbouring columns share one.
  std::span<const float> groups = {};

  [[nodiscard]] Index across() const { return ceilDiv(columns, patchColumns); }
  /// The first scale of the row that holds this flat position.
  [[nodiscard]] Index firstScaleAt(Index position) const;
  /// Just past that row's last.
  [[nodiscard]] Index endScaleAt(Index position) const { return firstScaleAt(position) + across(); }
};

enum class Operation : std::uint8_t { multiply, divide, add, subtract };

/// Combines the values from flat position `first` on with their patches' scales, which start at
/// `patches.firstScaleAt(first)`.
void applyScales(const Patches& patches, std::span<const float> scales, Index first, std::span<float> values,
                 Operation operation = Operation::multiply);

}  // namespace quantscope
