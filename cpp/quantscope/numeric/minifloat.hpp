#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace quantscope {

/// A float type of 8 bits or fewer: a sign, an exponent with the usual bias, and a mantissa.
struct Minifloat {
  int exponentBits;
  int mantissaBits;
  int largestCode;  ///< Of the largest finite value. Magnitudes above it are NaN, or infinity if the mantissa is 0.

  [[nodiscard]] constexpr int bits() const { return 1 + exponentBits + mantissaBits; }
  [[nodiscard]] constexpr int bias() const { return (1 << (exponentBits - 1)) - 1; }
  [[nodiscard]] constexpr int largestExponent() const { return (largestCode >> mantissaBits) - bias(); }
  [[nodiscard]] constexpr float largest() const { return decode(largestCode); }
  [[nodiscard]] constexpr float smallestNormal() const { return powerOfTwo(1 - bias()); }
  /// Floats next to this one are one subnormal step apart, so adding it rounds a small value to a subnormal code.
  [[nodiscard]] constexpr float subnormalRounder() const { return powerOfTwo(24 - bias() - mantissaBits); }

  [[nodiscard]] constexpr float decode(int code) const {
    const int magnitude = code & ((1 << (bits() - 1)) - 1);
    const int exponent = magnitude >> mantissaBits;
    const int mantissa = magnitude & ((1 << mantissaBits) - 1);
    float value = static_cast<float>(mantissa + (exponent > 0 ? 1 << mantissaBits : 0)) *
                  powerOfTwo(std::max(exponent, 1) - bias() - mantissaBits);
    if (magnitude > largestCode) {
      value = mantissa == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
    }
    return code == magnitude ? value : -value;
  }

  /// Rounds to nearest, ties to even, and saturates. `value` is not NaN.
  [[nodiscard]] int encode(float value) const {
    const float magnitude = std::min(std::abs(value), largest());
    const int sign = std::signbit(value) ? 1 << (bits() - 1) : 0;
    if (magnitude < smallestNormal()) {
      return sign | (std::bit_cast<int>(magnitude + subnormalRounder()) - std::bit_cast<int>(subnormalRounder()));
    }
    const int dropped = 23 - mantissaBits;
    const int rebiased = std::bit_cast<int>(magnitude) - ((127 - bias()) << 23);
    return sign | ((rebiased + (1 << (dropped - 1)) - 1 + ((rebiased >> dropped) & 1)) >> dropped);
  }

 private:
  static constexpr float powerOfTwo(int exponent) { return std::bit_cast<float>((127 + exponent) << 23); }
};

inline constexpr Minifloat kE4M3{4, 3, 0x7E};
inline constexpr Minifloat kE5M2{5, 2, 0x7B};
inline constexpr Minifloat kE2M3{2, 3, 0x1F};
inline constexpr Minifloat kE3M2{3, 2, 0x1F};
inline constexpr Minifloat kE2M1{2, 1, 0x7};

}  // namespace quantscope
