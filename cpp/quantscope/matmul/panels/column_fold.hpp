#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "quantscope/matmul/panels/layout.hpp"
#include "quantscope/stream/packed.hpp"

namespace quantscope::matmul {

/// Parameters for each column, moved from the weights to the activations. With weight = base + scale × code,
/// x · weight = x · base + (x × scale) · code, and the first term is the same for every row of weights.
class ColumnFold {
 public:
  void adopt(const PanelLayout& layout, const Packed& parameters);
  void observe(std::span<const float> row);

  /// Writes x × scale for the columns from `first` on, and returns their x · base.
  double apply(std::span<const float> x, std::size_t first, float* out) const;
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(Column); }
  /// No less than the greatest scale in use times the length of any row of codes.
  [[nodiscard]] double reach(int bits) const;

 private:
  struct Column {
    double base;
    float scale;
    float onlyValue;  ///< 0 once the column varies, so that no copy of a row stays here.
    /// A column of one value has a stand-in scale of 1, which would swamp the real ones. It goes into the base whole.
    bool varies;
  };

  std::unique_ptr<Column[]> columns_;
  std::size_t count_ = 0;
  bool observed_ = false;
};

}  // namespace quantscope::matmul
