#pragma once

#include <wasm_simd128.h>

#include "quantscope/kernels/held.hpp"

namespace quantscope::kernels {

/// Widens four finite floats with a short exponent, each at the top of 32 bits. A subnormal is read as if it were
/// normal and then corrected, since arithmetic on subnormal f32 stalls some CPUs.
class NarrowFloats {
 public:
  explicit NarrowFloats(int exponentBits)
      : shift_(8 - exponentBits),
        magnitude_(held(0x7FFFFFFF >> shift_)),
        bias_(held((128 - (1 << (exponentBits - 1))) << 23)),
        smallest_(held((129 - (1 << (exponentBits - 1))) << 23)) {}

  v128_t operator()(v128_t top) const {
    const v128_t normal = wasm_i32x4_add(wasm_v128_and(wasm_u32x4_shr(top, shift_), magnitude_), bias_);
    const v128_t subnormal = wasm_f32x4_sub(wasm_f32x4_add(normal, normal), smallest_);
    return wasm_v128_or(wasm_i32x4_min(normal, subnormal), wasm_v128_and(top, sign_));
  }

 private:
  int shift_;
  v128_t magnitude_;
  v128_t bias_;
  v128_t smallest_;
  v128_t sign_ = held(-0.0F);
};

}  // namespace quantscope::kernels
