#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantscope/matmul/panels/layout.hpp"
#include "quantscope/stream/packed.hpp"

namespace quantscope::matmul {

/// Parameters for each column, moved from the weights to the activations. With weight = base + scale × code,
/// x · weight = x · base + (x × scale) · code, and the first term is the same for every row of weights.
class ColumnFold {
 public:
  /// Reads the parameters. False if there were others before.
  bool adopt(const PanelLayout& layout, PackedReader& in);
  void observe(std::span<const float> row);

  /// Writes x × scale for the columns from `first` on, and returns their x · base.
  double apply(std::span<const float> x, std::size_t first, float* out) const;
  [[nodiscard]] std::size_t bytes() const { return columns_.size() * sizeof(Column); }

 private:
  struct Column {
    double base;
    float scale;
    float firstValue;
    /// A column of one value has a stand-in scale of 1, which would swamp the real ones. It goes into the base whole.
    bool varies;
  };

  std::vector<Column> columns_;
  bool observed_ = false;
};

}  // namespace quantscope::matmul
