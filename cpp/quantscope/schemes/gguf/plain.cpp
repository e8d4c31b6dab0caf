#include "quantscope/schemes/gguf/plain.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/path.hpp"
#include "quantscope/numeric/half.hpp"

namespace quantscope::gguf {

kernels::Grids plainGrids(const Layout& layout, const kernels::Batch& batch) {
  kernels::Grids grids;
  for (std::size_t group = 0; group < batch.levels.groups(); ++group) {
    if (layout.hasOffsets()) {
      grids.offset[group] = std::min(batch.min[group], batch.highestOffset);
      grids.scale[group] = (batch.max[group] - grids.offset[group]) / layout.highest;
    } else if (layout.lowest == -layout.highest) {
      grids.scale[group] = std::abs(batch.peak[group]) / layout.highest;
    } else {
      grids.scale[group] = batch.peak[group] / layout.lowest;  // The peak takes the side that has the longer reach.
    }
  }
  return grids;
}

void encodePlain(const Layout& layout, const float* values, const kernels::Grids& plain, Fields& out) {
  // llama.cpp multiplies by the inverse of the scale before it is rounded to f16. Ties go up, but in q8_0 away from
  // zero, where the float below a half is the bias that carries nothing else over.
  constexpr float kUnderHalf = 0x1.fffffep-2F;
  const bool signedCodes = layout.lowest + layout.zeroPoint < 0;
  kernels::Truncation rule{.offset = plain.offset};
  rule.bias = signedCodes ? kUnderHalf : layout.zeroPoint + 0.5F;
  rule.biasBelowZero = signedCodes ? -kUnderHalf : rule.bias;
  unsigned vanishing = 0;
  for (std::size_t block = 0; block < kBatchBlocks; ++block) {
    const float inverse = plain.scale[block] == 0 ? 0 : 1 / plain.scale[block];
    if (std::isinf(inverse)) {
      vanishing |= 1U << block;
    } else {
      rule.inverse[block] = inverse;
    }
    out.d[block] = toF16(plain.scale[block]);
    if (layout.hasOffsets()) out.m[block] = toF16(plain.offset[block]);
  }
  kernels::active<kernels::GroupKernels>().truncate(layout.levels(), values, rule, out.codes.data());
  // Where the inverse overflows, d is zero and any codes decode alike. llama.cpp on x86 writes zeros.
  for (std::size_t block = 0; vanishing != 0; ++block, vanishing >>= 1) {
    if ((vanishing & 1U) != 0) std::fill_n(&out.codes[block * kBlockValues], kBlockValues, 0);
  }
}

}  // namespace quantscope::gguf
