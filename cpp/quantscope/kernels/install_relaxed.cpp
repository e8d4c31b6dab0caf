#include "quantscope/kernels/install_relaxed.hpp"

#include "quantscope/kernels/dots.hpp"

namespace quantscope::kernels {

void installRelaxed() { DotKernels::simd.nibbles = kRelaxedNibbles; }

}  // namespace quantscope::kernels
