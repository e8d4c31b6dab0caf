#include "quantscope/network/backward/output_moments.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/matmul/dense/panels.hpp"
#include "quantscope/rounding/outputs.hpp"

namespace quantscope::network {

OutputMoments outputMoments(View gradients, std::span<const float> rowPowers, std::span<const float> powers,
                            std::span<const Window> windows) {
  constexpr std::size_t kBlock = rounding::Outputs::kBlockRows;
  std::vector<float> perToken(powers.size());
  std::ranges::transform(powers, perToken.begin(),
                         [](float power) { return std::isnormal(power) ? 1 / std::sqrt(power) : 0; });
  OutputMoments sums(gradients.columns / kBlock * kBlock * kBlock);
  Matrix series;
  Matrix product;
  product.resize(kBlock, kBlock);
  Panels panels(Panels::Precision::lengths);
  for (const auto [start, length] : windows) {
    for (std::size_t first = 0; first + kBlock <= gradients.columns; first += kBlock) {
      series.assignTransposed(gradients.someRows(start, length).someColumns(first, kBlock));
      for (std::size_t i = 0; i < kBlock; ++i)
        kernels::active<kernels::Vectors>().multiply(&perToken[start], series[i]);
      panels.assign(series.view()).multiply(series.view(), product.view());
      for (std::size_t i = 0; i < kBlock * kBlock; ++i) {
        const double size =
            std::sqrt(static_cast<double>(rowPowers[first + i / kBlock]) * rowPowers[first + i % kBlock]);
        sums[first * kBlock + i] += std::nearbyint(product.all()[i] * size * 0x1p32) * 0x1p-32;
      }
    }
  }
  return sums;
}

}  // namespace quantscope::network
