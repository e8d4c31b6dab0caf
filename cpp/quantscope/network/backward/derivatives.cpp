#include "quantscope/network/backward/derivatives.hpp"

#include <algorithm>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/network/operations.hpp"

namespace quantscope::network {
namespace {

using namespace kernels;

/// Replaces each x with the curve's slope there, by central differences, which are good to about 1e-4.
void slopesAt(Curve curve, std::span<float> x, std::vector<float>& below) {
  constexpr float kStep = 1.0F / 64;
  /// Every curve is straight from here on, and further out the step would be lost in rounding.
  constexpr float kStraight = 24;
  below.resize(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    below[i] = std::clamp(x[i], -kStraight, kStraight) - kStep;
    x[i] = below[i] + 2 * kStep;
  }
  active<Curves>().apply(curve, below);
  active<Curves>().apply(curve, x);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = (x[i] - below[i]) / (2 * kStep);
}

}  // namespace

void normalizeBackwards(const Model& model, std::span<const float> gains, Columns columns, const Matrix& x,
                        Matrix& gradient) {
  const auto count = static_cast<float>(gains.size());
  std::vector<float> unit(gains.size());
  for (std::size_t row = 0; row < x.rows(); ++row) {
    for (std::size_t first = columns.first; first < columns.first + columns.count; first += gains.size()) {
      const std::span run = x[row].subspan(first, gains.size());
      const std::span g = gradient[row].subspan(first, gains.size());
      const auto [mean, scale] = standardizing(model, run);
      for (std::size_t i = 0; i < run.size(); ++i) unit[i] = (run[i] - mean) * scale;
      active<Vectors>().multiply(gains.data(), g);
      // The result does not change along the input itself, nor with its mean if that is taken off.
      const float along = active<ScalingKernels>().dot(g.data(), unit.data(), g.size()) / count;
      const float level = model.centresNorms ? static_cast<float>(active<Reduce>().totals(g).sum) / count : 0;
      for (std::size_t i = 0; i < g.size(); ++i) g[i] = (g[i] - level - along * unit[i]) * scale;
    }
  }
}

void activateBackwards(Curve curve, bool gated, Matrix& x, Matrix& gradient) {
  const auto multiply = active<Vectors>().multiply;
  std::vector<float> scratch;
  std::vector<float> gates;
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const std::span curved = x[row].first(gradient.columns());
    const std::span linear = x[row].subspan(gradient.columns());
    if (gated) gates.assign(curved.begin(), curved.end());
    slopesAt(curve, curved, scratch);
    multiply(gradient[row].data(), curved);
    if (!gated) continue;
    multiply(linear.data(), curved);
    active<Curves>().apply(curve, gates);
    std::ranges::copy(gates, linear.begin());
    multiply(gradient[row].data(), linear);
  }
  gradient.assign(x.view());
}

void poolBackwards(Pooling pooling, std::span<const Window> windows, const Matrix& pooledGradient, Matrix& gradient) {
  gradient.clear(windows.back().end(), pooledGradient.columns());
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const Window taken = pooledRows(pooling, windows[i]);
    for (std::size_t row = taken.first; row < taken.end(); ++row) {
      active<Vectors>().addScaled(1 / static_cast<float>(taken.length), pooledGradient[i].data(), gradient[row]);
    }
  }
}

}  // namespace quantscope::network
