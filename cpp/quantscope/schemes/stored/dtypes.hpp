#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "quantscope/shape.hpp"

// The element types of model files, which are read but never written.
namespace quantscope {

/// Decodes little-endian elements of a safetensors dtype, or blocks of GGUF's MXFP4, to the nearest floats. Types
/// narrower than a byte start in the low bits. `bytes` must hold exactly `values.size()` elements. An F64 beyond the
/// range of f32 is an error, whose index counts from `first`.
void decodeElements(std::string_view dtype, std::span<const std::uint8_t> bytes, Index first, std::span<float> values);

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
