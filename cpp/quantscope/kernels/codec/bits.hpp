#pragma once

#include <cstdint>
#include <span>

namespace quantscope::kernels {

/// Codes of 2 to 16 bits, or 32, with the first in the low bits of the first byte. Exactly ⌈count × bits / 8⌉ bytes are
/// touched, and the spare bits of the last are zero.
struct Bits {
  void (*pack)(std::span<const std::int32_t> codes, int bits, std::uint8_t* bytes);
  void (*unpack)(const std::uint8_t* bytes, int bits, bool isSigned, std::span<std::int32_t> codes);

  static const Bits scalar;
  static const Bits simd;
};

}  // namespace quantscope::kernels
