#include "quantscope/kernels/matmul/level_loops.hpp"

namespace quantscope::kernels {
namespace {

/// On x86 each is one instruction, where the plain forms take five and three.
struct RelaxedOps {
  static v128_t scale(v128_t levels, v128_t gains) { return wasm_i16x8_relaxed_q15mulr(levels, gains); }
  static v128_t lookUp(v128_t table, v128_t codes) { return wasm_i8x16_relaxed_swizzle(table, codes); }
};

}  // namespace

const LevelKernels LevelKernels::simd = kLevelKernels<RelaxedOps>;

}  // namespace quantscope::kernels
