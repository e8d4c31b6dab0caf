#include "quantscope/matmul/panels/column_fold.hpp"

namespace quantscope::matmul {

bool ColumnFold::adopt(const PanelLayout& layout, PackedReader& in) {
  const std::size_t count = layout.columns;
  const float* scales = in.scales(count).data();
  const std::int32_t* zeroPoints = layout.mode == Mode::affine ? in.zeroPoints(count).data() : nullptr;
  const float* offsets = layout.mode == Mode::minmax ? in.offsets(count).data() : nullptr;
  columns_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double scale = scales[i];
    double base = 0;
    if (zeroPoints != nullptr) base = (static_cast<double>(layout.bias) - zeroPoints[i]) * scale;
    if (offsets != nullptr) base = offsets[i] - layout.lowest() * scale;
    if (!observed_) columns_[i] = {base, scales[i], 0, false};
    if (columns_[i].base != base || columns_[i].scale != scale) return false;
  }
  return true;
}

void ColumnFold::observe(std::span<const float> row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (!observed_) columns_[i].firstValue = row[i];
    if (!columns_[i].varies) columns_[i].varies = row[i] != columns_[i].firstValue;
  }
  observed_ = true;
}

double ColumnFold::apply(std::span<const float> x, std::size_t first, float* out) const {
  double constant = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Column& column = columns_[first + i];
    out[i] = column.varies ? x[i] * column.scale : 0;
    constant += x[i] * (column.varies ? column.base : column.firstValue);
  }
  return constant;
}

}  // namespace quantscope::matmul
