#include "quantscope/network/operations.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += term[i];
}

}  // namespace

void copy(const Matrix& from, Matrix& to) {
  to.resize(from.rows(), from.columns());
  std::ranges::copy(from.all(), to.all().begin());
}

void add(const Matrix& term, Matrix& sum) { addRow(term.all(), sum.all()); }

void addBias(std::span<const float> bias, Columns columns, Matrix& x) {
  forEachRun(x, columns, bias.size(), [&](std::span<float> run) { addRow(bias, run); });
}

void normalize(const Model& model, std::span<const float> gains, Columns columns, Matrix& x) {
  const kernels::Reduce& reduce = kernels::active<kernels::Reduce>();
  const auto count = static_cast<double>(gains.size());
  forEachRun(x, columns, gains.size(), [&](std::span<float> run) {
    const auto mean = static_cast<float>(model.centresNorms ? reduce.totals(run).sum / count : 0);
    const auto scale = static_cast<float>(1 / std::sqrt(reduce.moments(run, mean).second / count + model.epsilon));
    for (std::size_t i = 0; i < run.size(); ++i) run[i] = (run[i] - mean) * scale * gains[i];
  });
}

void activate(kernels::Curve curve, bool gated, Matrix& x) {
  const auto apply = kernels::active<kernels::Curves>().apply;
  if (!gated) return apply(curve, x.all());
  const std::size_t half = x.columns() / 2;
  float* out = x.all().data();
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const std::span both = x[row];
    apply(curve, both.first(half));
    for (std::size_t i = 0; i < half; ++i) *out++ = both[i] * both[half + i];
  }
  x.resize(x.rows(), half);
}

void pool(Pooling pooling, std::span<const Window> windows, const Matrix& x, Matrix& out) {
  out.resize(windows.size(), x.columns());
  std::ranges::fill(out.all(), 0.0F);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const auto [first, length] = windows[i];
    const Window taken =
        pooling == Pooling::mean ? windows[i] : Window{pooling == Pooling::last ? first + length - 1 : first, 1};
    for (std::size_t row = 0; row < taken.length; ++row) addRow(x[taken.first + row], out[i]);
    for (float& value : out[i]) value /= static_cast<float>(taken.length);
  }
}

}  // namespace quantscope::network
