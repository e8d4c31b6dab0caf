#include "quantscope/matmul/dense/panels.hpp"

#include <algorithm>
#include <cstring>

#include "quantscope/matmul/panels/panel_part.hpp"

namespace quantscope {

using kernels::kPanelRows;

/// The weights are made into words again for each block of rows.
constexpr std::size_t kBlockRows = 512;

void Panels::resize(std::size_t rows, std::size_t columns) {
  layout_ = matmul::panelLayout(parseScheme("fp32"), columns).value();
  layout_.guards = precision_ == Precision::results;
  layout_.bytes += layout_.runs() * sizeof(kernels::RunFactors);
  values_.resize(toSize(ceilDiv(rows, kPanelRows)), layout_.bytes / sizeof(float));
  for (std::size_t panel = 0; panel < values_.rows(); ++panel) {
    const bool isShort = (panel + 1) * kPanelRows > rows;
    std::ranges::fill(values_[panel].subspan(isShort ? 0 : columns * kPanelRows), 0.0F);
  }
}

Panels& Panels::assign(View weights) {
  resize(weights.rows, weights.columns);
  for (std::size_t row = 0; row < weights.rows; row += kPanelRows) {
    const View from = weights.someRows(row, std::min(kPanelRows, weights.rows - row));
    transpose(from, {&at(row, 0), from.columns, from.rows, kPanelRows});
  }
  return *this;
}

Panels& Panels::assignTransposed(View weights) {
  resize(weights.columns, weights.rows);
  const std::size_t whole = weights.columns / kPanelRows * kPanelRows;
  for (std::size_t column = 0; column < weights.rows; ++column) {
    const std::span from = weights[column];
    for (std::size_t row = 0; row < whole; row += kPanelRows) {
      std::memcpy(&at(row, column), &from[row], kPanelRows * sizeof(float));
    }
    for (std::size_t row = whole; row < from.size(); ++row) at(row, column) = from[row];
  }
  return *this;
}

void Panels::read(std::size_t first, View out) const {
  for (std::size_t row = 0; row < out.rows; row += kPanelRows) {
    const View to = out.someRows(row, std::min(kPanelRows, out.rows - row));
    transpose({&at(first + row, 0), to.columns, to.rows, kPanelRows}, to);
  }
}

void Panels::multiply(View x, View out) const {
  std::vector<matmul::Panel> panels(values_.rows());
  for (std::size_t i = 0; i < panels.size(); ++i)
    panels[i] = {reinterpret_cast<matmul::Panel::Line*>(values_[i].data())};
  const matmul::ColumnFold none;
  const matmul::PanelPart part(layout_, none, panels, out.columns);
  for (std::size_t row = 0; row < x.rows; row += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, x.rows - row);
    part.multiply({x[row].data(), count, x.stride}, {out[row].data(), out.stride}, nullptr);
  }
}

void Panels::addProduct(float factor, View x, View sum) {
  for (std::size_t row = 0; row < x.rows; row += kBlockRows) {
    product_.resize(std::min(kBlockRows, x.rows - row), sum.columns);
    multiply(x.someRows(row, product_.rows()), product_.view());
    addScaled(factor, product_.view(), sum.someRows(row, product_.rows()));
  }
}

}  // namespace quantscope
