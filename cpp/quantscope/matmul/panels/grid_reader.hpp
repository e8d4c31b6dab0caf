#pragma once

#include <vector>

#include "quantscope/matmul/panels/layout.hpp"

namespace quantscope::matmul {

/// Expands the parameters of a panel to f32.
class GridReader {
 public:
  /// For up to `most` groups at a time.
  GridReader(const PanelLayout& layout, std::size_t most);

  /// Of `count` groups from `first` on, which must be whole super-blocks. Valid until the next call.
  kernels::PanelGrids read(const std::uint8_t* panel, std::size_t first, std::size_t count);

 private:
  using Floats = kernels::Lanes<float>;

  const Floats* floats(const std::uint8_t* stored, std::size_t count, Floats* room) const;

  const kernels::ScalingKernels& kernels_;
  const PanelLayout& layout_;
  std::vector<Floats> lanes_;
  Floats* scales_;
  Floats* zeros_;
  Floats* offsets_;
};

}  // namespace quantscope::matmul
