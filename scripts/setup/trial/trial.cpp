#include <emscripten/bind.h>
#include <wasm_simd128.h>

namespace {

/// Uses relaxed SIMD, as one of the real binaries does: the link runs the module in Node, which must accept it.
float square(float value) {
  const v128_t lanes = wasm_f32x4_splat(value);
  return wasm_f32x4_extract_lane(wasm_f32x4_relaxed_madd(lanes, lanes, wasm_f32x4_splat(0)), 0);
}

}  // namespace

EMSCRIPTEN_BINDINGS(trial) { emscripten::function("square", &square); }
