#pragma once

#include "quantscope/schemes/gguf/layout.hpp"

// The grids that reach each group's extremes, with no search. For q8_0, q5_0, q5_1, q4_0 and q4_1 they are llama.cpp's.
namespace quantscope::gguf {

/// A batch as the blocks will hold it: eight headers, or one for a super-block.
struct Encoded {
  std::array<Header, kernels::kBatchValues / kBlockValues> headers;
  std::array<std::int8_t, kernels::kBatchValues> codes{};
};

/// In f32. A span too wide for that gives an infinite scale.
kernels::Grids plainGrids(const Layout& layout, const kernels::Batch& batch);

/// The very bytes of llama.cpp's encoder for the five formats above. The grids must fit in f16.
void encodePlain(const Layout& layout, const float* values, const kernels::Grids& plain, Encoded& out);

}  // namespace quantscope::gguf
