#include "quantscope/network/linear.hpp"

#include <algorithm>

#include "quantscope/kernels/matmul/strassen.hpp"
#include "quantscope/matmul/panels/panel_part.hpp"

namespace quantscope::network {

using kernels::kPanelRows;

void multiply(const Matrix& x, const Matrix& weights, Matrix& out, std::size_t first, Matrix& scratch) {
  matmul::PanelLayout layout = matmul::panelLayout(parseScheme("fp32"), x.columns()).value();
  layout.roundsFloats = true;
  scratch.resize(toSize(ceilDiv(weights.rows(), kPanelRows)), layout.bytes / sizeof(float));
  std::vector<matmul::Panel> panels;
  for (std::size_t row = 0; row < weights.rows(); row += kPanelRows) {
    const std::span panel = scratch[row / kPanelRows];
    const std::size_t lanes = std::min(kPanelRows, weights.rows() - row);
    std::ranges::fill(lanes < kPanelRows ? panel : panel.subspan(x.columns() * kPanelRows), 0.0F);
    const float* from = weights[row].data();
    for (std::size_t column = 0, columns = x.columns(); column < columns; ++column) {
      for (std::size_t lane = 0; lane < lanes; ++lane)
        panel[column * kPanelRows + lane] = from[lane * columns + column];
    }
    panels.push_back({reinterpret_cast<matmul::Panel::Line*>(panel.data())});
  }
  const matmul::ColumnFold none;
  const matmul::PanelPart part(layout, none, panels, weights.rows());
  for (std::size_t row = 0; row < x.rows(); row += kernels::kMostStrassenRows) {
    const std::size_t count = std::min(kernels::kMostStrassenRows, x.rows() - row);
    part.multiply({x[row].data(), count, x.columns()}, {&out[row][first], out.columns()}, nullptr);
  }
}

}  // namespace quantscope::network
