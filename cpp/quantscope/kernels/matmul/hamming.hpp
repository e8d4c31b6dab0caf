#pragma once

#include <cstddef>
#include <cstdint>

namespace quantscope::kernels {

/// A panel of bits has a multiple of this many lines.
inline constexpr std::size_t kHammingLines = 8;

/// A line is 16 bytes: the same byte of each of a panel's 16 rows, so that no sum crosses lanes.
struct Hamming {
  /// Writes for each row how many of its bits differ between two panels, negated so that the nearest is the highest.
  void (*distances)(const std::uint8_t* a, const std::uint8_t* b, std::size_t lines, float* out);

  static const Hamming scalar;
  static const Hamming simd;
};

}  // namespace quantscope::kernels
