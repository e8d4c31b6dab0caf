#include "quantscope/kernels/install_relaxed.hpp"

namespace quantscope::kernels {

void installRelaxed() {}

}  // namespace quantscope::kernels
