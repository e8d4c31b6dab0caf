#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "quantscope/kernels/codec/uniform.hpp"
#include "quantscope/numeric/minifloat.hpp"

namespace quantscope::kernels {

/// The 15 points halfway between the ascending levels of a 4-bit codebook.
using Midpoints = std::array<float, 15>;

inline std::int32_t nearestLevel(float x, const Midpoints& midpoints) {
  std::int32_t code = 0;
  for (const float midpoint : midpoints) code += x > midpoint ? 1 : 0;
  return code;
}

inline float scaleLevel(float level, float scale) {
  return std::isfinite(level) ? saturate(level * saturate(scale)) : level;
}

/// Between f32 and the narrower float types. A group's divisor is its scale × `factor`, which is positive.
struct Convert {
  /// `bytes` holds one little-endian value for each of `values`, at any alignment.
  void (*decodeF16)(const std::uint8_t* bytes, std::span<float> values);
  void (*decodeBf16)(const std::uint8_t* bytes, std::span<float> values);
  /// The values are within the type's range.
  void (*encodeF16)(std::span<const float> values, std::int32_t* codes);
  void (*encodeBf16)(std::span<const float> values, std::int32_t* codes);
  void (*encodeMinifloat)(std::span<const float> values, const Runs& runs, float factor, const Minifloat& type,
                          std::int32_t* codes);
  void (*encodeCodebook)(std::span<const float> values, const Runs& runs, const Midpoints& midpoints,
                         std::int32_t* codes);
  /// value = table[code] × (scale × factor), saturating unless the table's entry is itself not finite.
  void (*lookUp)(std::span<const std::int32_t> codes, const Runs& runs, float factor, const float* table,
                 float* values);

  static const Convert scalar;
  static const Convert simd;
};

}  // namespace quantscope::kernels
