#pragma once

#include <cstdint>

// Each family of kernels is a record of function pointers, declared in FAMILY.hpp. FAMILY_scalar.cpp holds the
// reference. FAMILY_simd.cpp holds its twin and is built for wasm only; FAMILY_relaxed.cpp is linked into the relaxed
// binary only, where its definitions take the place of the twin's weak ones.
namespace quantscope::kernels {

enum class Path : std::uint8_t { scalar, simd };

#ifdef __wasm_simd128__
inline constexpr bool kHasSimd = true;
#else
inline constexpr bool kHasSimd = false;
#endif

/// The path that the whole library takes. A module sets it once, as it loads.
inline Path activePath = kHasSimd ? Path::simd : Path::scalar;

/// The record of a family for the active path. `Family` has the static members `scalar` and `simd`.
template <class Family>
const Family& active() {
  if constexpr (kHasSimd) {
    if (activePath == Path::simd) return Family::simd;
  }
  return Family::scalar;
}

}  // namespace quantscope::kernels
