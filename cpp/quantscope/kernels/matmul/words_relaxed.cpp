#include "quantscope/kernels/matmul/levels.hpp"

namespace quantscope::kernels {
namespace {

/// On x86 each is one instruction, where the plain forms take five and three.
struct RelaxedOps {
  static v128_t scale(v128_t levels, v128_t gains) { return wasm_i16x8_relaxed_q15mulr(levels, gains); }
  static v128_t lookUp(v128_t table, v128_t codes) { return wasm_i8x16_relaxed_swizzle(table, codes); }
};

}  // namespace

void fitLevels(const RunGrids& grids, const RunFactors& factors, WordGrids& out) {
  fitWith<RelaxedOps>(grids, factors, out);
}

void unpackLevels(const PackedRun& run, const WordGrids& grids, UnpackedChunk& out) {
  unpackWith<RelaxedOps>(run, grids, out);
}

void rowOfLevels(const PackedRun& run, const WordGrids& grids, const ActivationChunk& row, DotTile& out) {
  rowWith<RelaxedOps>(run, grids, row, out);
}

}  // namespace quantscope::kernels
