#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace quantscope {

/// The number multiplier × 2^−31 × 2^−shift, applied as gemmlowp applies it.
struct FixedMultiplier {
  static constexpr int kMostShift = 31;

  std::int32_t multiplier = 0;  ///< Not negative.
  int shift = 0;                ///< To the right, within ±kMostShift. A left shift comes first, and saturates.

  /// The nearest to a real number from 0 to below 2^30. Below 2^−32 that is 0, as no int32 times it reaches a half.
  static FixedMultiplier of(double real) {
    int exponent = 0;
    auto mantissa = static_cast<std::int64_t>(std::round(std::frexp(real, &exponent) * 0x1p31));
    if (mantissa > std::numeric_limits<std::int32_t>::max()) {
      mantissa /= 2;
      ++exponent;
    }
    if (exponent < -kMostShift) return {};
    return {static_cast<std::int32_t>(mantissa), -exponent};
  }

  /// A doubling high multiply, whose ties go up, then a right shift, whose ties go away from zero.
  [[nodiscard]] constexpr std::int64_t apply(std::int32_t value) const {
    std::int64_t wide = value;
    if (shift < 0) {
      wide = std::clamp<std::int64_t>(wide << -shift, std::numeric_limits<std::int32_t>::min(),
                                      std::numeric_limits<std::int32_t>::max());
    }
    const std::int64_t high = (wide * multiplier + (1 << 30)) >> 31;
    return shift > 0 ? (high + (std::int64_t{1} << (shift - 1)) + (high >> 63)) >> shift : high;
  }
};

}  // namespace quantscope
