#include "quantscope/kernels/matmul/install_relaxed.hpp"

#include "quantscope/kernels/matmul/dots.hpp"

namespace quantscope::kernels {

void installRelaxed() { DotKernels::simd.nibbles = kRelaxedNibbles; }

}  // namespace quantscope::kernels
