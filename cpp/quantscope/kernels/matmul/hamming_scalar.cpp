#include <bit>

#include "quantscope/kernels/matmul/cells.hpp"
#include "quantscope/kernels/matmul/hamming.hpp"

namespace quantscope::kernels {
namespace {

void distances(const std::uint8_t* a, const std::uint8_t* b, std::size_t lines, float* out) {
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
    std::int32_t total = 0;
#pragma GCC unroll 1
    for (std::size_t at = lane; at < lines * kPanelRows; at += kPanelRows) {
      total -= std::popcount(static_cast<unsigned>(a[at] ^ b[at]));
    }
    out[lane] = static_cast<float>(total);
  }
}

}  // namespace

const Hamming Hamming::scalar = {kernels::distances};

}  // namespace quantscope::kernels
