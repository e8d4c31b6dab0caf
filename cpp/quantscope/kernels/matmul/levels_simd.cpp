#include "quantscope/kernels/matmul/level_loops.hpp"

namespace quantscope::kernels {
namespace {

struct PlainOps {
  static v128_t scale(v128_t levels, v128_t gains) { return wasm_i16x8_q15mulr_sat(levels, gains); }
  static v128_t lookUp(v128_t table, v128_t codes) { return wasm_i8x16_swizzle(table, codes); }
};

}  // namespace

[[gnu::weak]] const LevelKernels LevelKernels::simd = kLevelKernels<PlainOps>;

}  // namespace quantscope::kernels
