#include "quantscope/network/operations.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope::network {
namespace {

template <class Use>
void forEachRun(const Matrix& x, Columns columns, std::size_t length, Use use) {
  for (std::size_t row = 0; row < x.rows(); ++row) {
    for (std::size_t first = 0; first < columns.count; first += length) use(columns.of(x[row]).subspan(first, length));
  }
}

void addRow(std::span<const float> term, std::span<float> sum) {
  kernels::active<kernels::Vectors>().addScaled(1, term.data(), sum);
}

}  // namespace

void addBias(std::span<const float> bias, Columns columns, Matrix& x) {
  forEachRun(x, columns, bias.size(), [&](std::span<float> run) { addRow(bias, run); });
}

Standardizing standardizing(const Model& model, std::span<const float> run) {
  const kernels::Reduce& reduce = kernels::active<kernels::Reduce>();
  const auto count = static_cast<double>(run.size());
  const auto mean = static_cast<float>(model.centresNorms ? reduce.totals(run).sum / count : 0);
  return {mean, static_cast<float>(1 / std::sqrt(reduce.moments(run, mean).second / count + model.epsilon))};
}

void normalize(const Model& model, std::span<const float> gains, Columns columns, Matrix& x) {
  forEachRun(x, columns, gains.size(), [&](std::span<float> run) {
    const auto [mean, scale] = standardizing(model, run);
    for (std::size_t i = 0; i < run.size(); ++i) run[i] = (run[i] - mean) * scale * gains[i];
  });
}

void activate(kernels::Curve curve, bool gated, Matrix& x) {
  const auto apply = kernels::active<kernels::Curves>().apply;
  if (!gated) return apply(curve, x.all());
  const std::size_t half = x.columns() / 2;
  const auto multiply = kernels::active<kernels::Vectors>().multiply;
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const std::span both = x[row];
    apply(curve, both.first(half));
    multiply(both.data(), both.last(half));
    std::ranges::copy(both.last(half), &x.all()[row * half]);
  }
  x.resize(x.rows(), half);
}

Window pooledRows(Pooling pooling, Window window) {
  return pooling == Pooling::mean ? window : Window{pooling == Pooling::last ? window.end() - 1 : window.first, 1};
}

void pool(Pooling pooling, std::span<const Window> windows, const Matrix& x, Matrix& out) {
  out.clear(windows.size(), x.columns());
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const Window taken = pooledRows(pooling, windows[i]);
    for (std::size_t row = 0; row < taken.length; ++row) addRow(x[taken.first + row], out[i]);
    for (float& value : out[i]) value /= static_cast<float>(taken.length);
  }
}

}  // namespace quantscope::network
