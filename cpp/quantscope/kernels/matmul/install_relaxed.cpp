#include "quantscope/kernels/matmul/install_relaxed.hpp"

#include "quantscope/kernels/matmul/words.hpp"

namespace quantscope::kernels {

void installRelaxed() {
  DotKernels::simd.nibbles = kRelaxedNibbles;
  WordKernels::simd.row = relaxedRow;
}

}  // namespace quantscope::kernels
