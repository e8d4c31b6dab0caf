#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "quantscope/kernels/codec/runs.hpp"
#include "quantscope/numeric/rounding.hpp"

namespace quantscope::kernels {

struct CodeRange {
  std::int32_t low = 0;
  std::int32_t high = 0;
  Rounding rounding = Rounding::even;
};

inline float saturate(float x) {
  return std::clamp(x, -std::numeric_limits<float>::max(), std::numeric_limits<float>::max());
}

/// code = clamp(round((x − offset) / scale) + zeroPoint). Halving every term changes nothing but the overflow.
inline std::int32_t quantizeOne(float x, const Runs& runs, std::size_t group, const CodeRange& range) {
  const float scale = runs.scales[group];
  const float offset = runs.offsets[group];
  const std::int32_t zero = runs.zeroPoints[group];
  const float scaled = std::isinf(x - offset) ? (x * 0.5F - offset * 0.5F) / scale * 2 : (x - offset) / scale;
  const float clamped = std::clamp(scaled, static_cast<float>(range.low - zero), static_cast<float>(range.high - zero));
  return static_cast<std::int32_t>(roundAs(range.rounding, clamped)) + zero;
}

/// value = offset + scale × (code − zeroPoint), saturating.
inline float dequantizeOne(std::int32_t code, const Runs& runs, std::size_t group) {
  const float scale = runs.scales[group];
  const float offset = runs.offsets[group];
  const auto steps = static_cast<float>(code - runs.zeroPoints[group]);
  return saturate(std::isinf(scale * steps) ? (offset * 0.5F + scale * 0.5F * steps) * 2 : offset + scale * steps);
}

/// Evenly spaced codes of at most 16 bits. Scales are positive and finite.
struct Uniform {
  /// The SIMD kernels equal the reference while no offset is beyond this, where x − offset cannot overflow.
  static constexpr float kLargestSimdOffset = 1e30F;

  void (*quantize)(std::span<const float> values, const Runs& runs, const CodeRange& range, std::int32_t* codes);
  /// Rounds to even, and keeps the low byte of each code. It saves 8-bit formats a pass over their codes.
  void (*quantizeToBytes)(std::span<const float> values, const Runs& runs, const CodeRange& range, std::uint8_t* codes);
  void (*dequantize)(std::span<const std::int32_t> codes, const Runs& runs, float* values);

  static const Uniform scalar;
  static const Uniform simd;
};

}  // namespace quantscope::kernels
