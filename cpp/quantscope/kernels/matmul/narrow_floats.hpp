#pragma once

#include <wasm_simd128.h>

#include "quantscope/kernels/held.hpp"

namespace quantscope::kernels {

/// Widens four finite floats with a short exponent, each at the top of 32 bits. A subnormal is read as if it were
/// normal and then corrected, since arithmetic on subnormal f32 stalls some CPUs.
template <int ExponentBits>
class NarrowFloats {
 public:
  v128_t operator()(v128_t top) const {
    const v128_t normal = wasm_i32x4_add(wasm_v128_and(wasm_u32x4_shr(top, 8 - ExponentBits), magnitude_), bias_);
    const v128_t subnormal = wasm_f32x4_sub(wasm_f32x4_add(normal, normal), smallest_);
    return wasm_v128_or(wasm_i32x4_min(normal, subnormal), wasm_v128_and(top, sign_));
  }

 private:
  static constexpr int kBias = 128 - (1 << (ExponentBits - 1));

  v128_t magnitude_ = held(0x7FFFFFFF >> (8 - ExponentBits));
  v128_t bias_ = held(kBias << 23);
  v128_t smallest_ = held((kBias + 1) << 23);
  v128_t sign_ = held(-0.0F);
};

}  // namespace quantscope::kernels
