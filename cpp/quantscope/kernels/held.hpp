#pragma once

#include <wasm_simd128.h>

#include <bit>
#include <cstdint>

namespace quantscope::kernels {

/// A 32-bit or 64-bit constant in every lane, to be taken before a loop and held in a register. The compiler moves a
/// constant that it can see to each of its uses, where V8 builds it anew with three instructions.
template <class T>
v128_t held(T value) {
  if constexpr (sizeof(T) == 8) {
    const volatile auto bits = std::bit_cast<std::uint64_t>(value);
    return wasm_u64x2_splat(bits);
  } else {
    const volatile auto bits = std::bit_cast<std::uint32_t>(value);
    return wasm_u32x4_splat(bits);
  }
}

}  // namespace quantscope::kernels
