#include "quantscope/matmul/panels/column_fold.hpp"

#include <cmath>

namespace quantscope::matmul {

void ColumnFold::adopt(const PanelLayout& layout, const Packed& parameters) {
  columns_ = std::make_unique_for_overwrite<Column[]>(layout.columns);
  count_ = layout.columns;
  for (std::size_t i = 0; i < layout.columns; ++i) {
    const double scale = parameters.scales[i];
    double base = 0;
    if (layout.mode == Mode::affine) base = (static_cast<double>(layout.bias) - parameters.zeroPoints[i]) * scale;
    if (layout.mode == Mode::minmax) base = parameters.offsets[i] - layout.lowest() * scale;
    columns_[i] = {base, parameters.scales[i], 0, false};
  }
}

void ColumnFold::observe(std::span<const float> row) {
  for (std::size_t i = 0; i < count_; ++i) {
    Column& column = columns_[i];
    column.varies = column.varies || (observed_ && row[i] != column.onlyValue);
    column.onlyValue = column.varies ? 0 : row[i];
  }
  observed_ = true;
}

double ColumnFold::reach(int bits) const {
  double scale = 0;
  for (const Column& column : std::span(columns_.get(), count_))
    scale = column.varies && column.scale > scale ? column.scale : scale;
  return scale * std::sqrt(count_) * (1U << (bits - 1));
}

double ColumnFold::apply(std::span<const float> x, std::size_t first, float* out) const {
  double constant = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Column& column = columns_[first + i];
    out[i] = column.varies ? x[i] * column.scale : 0;
    constant += x[i] * (column.varies ? column.base : column.onlyValue);
  }
  return constant;
}

}  // namespace quantscope::matmul
