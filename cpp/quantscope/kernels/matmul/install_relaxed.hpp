#pragma once

namespace quantscope::kernels {

/// Puts the relaxed-SIMD kernels in place of their plain twins. Only the relaxed binary links this.
void installRelaxed();

}  // namespace quantscope::kernels
