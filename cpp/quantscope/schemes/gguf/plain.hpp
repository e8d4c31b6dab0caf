#pragma once

#include "quantscope/schemes/gguf/layout.hpp"

// The grids that reach each group's extremes, with no search. For q8_0, q5_0, q5_1, q4_0 and q4_1 they are llama.cpp's.
namespace quantscope::gguf {

/// In f32. A span too wide for that gives an infinite scale.
kernels::Grids plainGrids(const Layout& layout, const kernels::Batch& batch);

/// The very bytes of llama.cpp's encoder for the five formats above. The grids must fit in f16.
void encodePlain(const Layout& layout, const float* values, const kernels::Grids& plain, Fields& out);

}  // namespace quantscope::gguf
